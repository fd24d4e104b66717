import { existsSync, mkdirSync } from "node:fs"
import { expect, it } from "vitest"
import { ask, eventually, Gate, hold, say, shell } from "../support/index.ts"
import { connectMcp, TRANSPORTS } from "../support/mcp.ts"
import { describeWithTmux, sharedSandbox } from "../support/suite.ts"

const OLD_KEYS = `session_id terminal_id name project_path claude_session_id status created_at last_activity
  coordinator_annotation worktree_path main_repo_path agent_type source`.split(/\s+/)

// One worker's life, in order, for each transport. The two transports also split the two agents between them.
for (const via of TRANSPORTS) {
  describeWithTmux(`the official client on ${via}`, async () => {
    const agent = via === "stdio" ? "claude" : "codex"
    const box = await sharedSandbox()
    const { client, call: send } = await connectMcp(box, via)
    const called = new Set<string>()
    const call: typeof send = (tool, args) => (called.add(tool), send(tool, args))
    const read = async (uri: string) => {
      const [content] = (await client.readResource({ uri })).contents
      return JSON.parse("text" in content! ? content.text : "")
    }
    const ada = { session_id: "Ada" }
    const team = { session_ids: ["Ada"] }
    const worktree = async (): Promise<string> => (await call("examine_worker", ada)).worktree_path

    it("spawns a worker from claude-team's words, explicit nulls included, and waits for its reply", async () => {
      mkdirSync(`${box.project}/.beads`)
      box.model.on("shop-12", [say("Totals fixed.")])
      const config = { project_path: box.project, name: "Ada", agent_type: agent, bead: "shop-12", annotation: "Cart" }
      const nulls = { prompt: null, worktree: null, plugin_dir: null, skip_permissions: null }
      const spawned = await call("spawn_workers", { workers: [{ ...config, ...nulls }], layout: null })
      expect(spawned).toMatchObject({ count: 1, layout: "auto", coordinator_guidance: expect.stringContaining("Ada") })
      expect(Object.keys(spawned.sessions.Ada)).toEqual(expect.arrayContaining(OLD_KEYS))
      expect(spawned.sessions.Ada).toMatchObject({ coordinator_annotation: "Cart", main_repo_path: box.project })

      expect(await call("wait_idle_workers", team)).toMatchObject({
        idle_session_ids: ["Ada"],
        all_idle: true,
        timed_out: false,
        replies: { Ada: { text: "Totals fixed.", outcome: "completed" } },
      })
      expect(box.model.turns("You are Ada")[0]?.prompt).toContain("bd --no-db close shop-12")
    })

    it("gets the reply to its own message, from a worker whose tracker points at the main repository", async () => {
      box.model.on("where", [shell("printenv BEADS_DIR"), say(({ toolResults }) => toolResults.join())])
      const sent = await call("message_workers", { ...team, message: "where", wait_mode: "all" })
      expect(sent).toMatchObject({ results: { Ada: { success: true, message_sent: "where" } } })
      if (sent.waiting_for.Ada !== undefined) await box.muster("approve", "Ada")
      expect((await call("wait_idle_workers", team)).replies.Ada.text).toContain(`${box.project}/.beads`)
    })

    it("lists, examines, annotates and reads it, as tools and as resources", async () => {
      expect(await call("annotate_worker", { ...ada, badge: "Done" })).toMatchObject({ annotation: "Done" })
      const listed = await call("list_workers", { status_filter: "ready", project_filter: "shop" })
      expect(listed).toMatchObject({ count: 1, workers: [{ state: "idle", is_idle: true, coordinator_badge: "Done" }] })
      expect(await call("check_idle_workers", team)).toMatchObject({ idle: { Ada: true }, busy_count: 0 })

      const examined = await call("examine_worker", ada)
      expect(examined.conversation_stats).toMatchObject({ user_messages: 2, last_user_prompt: "where" })
      expect(listed.workers[0].message_count).toBe(examined.message_count)
      const logs = await call("read_worker_logs", { ...ada, pages: 2 })
      expect(logs.messages).toContainEqual(expect.objectContaining({ role: "assistant", content: "Totals fixed." }))
      expect(logs.page_info).toMatchObject({ total_messages: examined.message_count, start_index: 0 })

      expect(await read("sessions://list")).toMatchObject([{ name: "Ada" }])
      expect(await read("sessions://Ada/status")).toMatchObject({ message_count: examined.message_count })
      expect((await read("sessions://Ada/screen")).screen_content).toContain("where")
      expect(await read("sessions://Nobody/status")).toEqual({ error: expect.any(String), hint: expect.any(String) })
    })

    it("reports the events, the tracker, the history and the workflows", async () => {
      const polled = await call("poll_worker_changes")
      expect(polled).toMatchObject({ summary: { started: [{ name: "Ada" }] }, idle_count: 1, active_count: 0 })
      const { session_id } = await call("examine_worker", ada)
      const events = await call("worker_events", { include_summary: true, include_snapshot: true })
      expect(events).toMatchObject({ summary: { idle: [session_id] }, snapshot: { ts: expect.any(String) } })
      expect(await call("issue_tracker_help")).toMatchObject({ tracker: "beads", cli: "bd" })
      expect((await call("search", { query: '"totals fixed"' })).hits).toMatchObject([{ agent, role: "assistant" }])
      expect((await call("usage", { by: "worker" })).rows).toMatchObject([{ key: "Ada" }])

      expect((await client.listPrompts()).prompts).toHaveLength(6)
      const { messages } = await client.getPrompt({ name: "merge-worker", arguments: { worker: "Ada" } })
      expect(JSON.stringify(messages)).toContain("The worker: Ada")
    })

    it("answers a question", async () => {
      box.model.on("choose", [ask("Which?", ["Red", "Blue"]), say(({ toolResults }) => toolResults.join())])
      const sent = await call("message_workers", { ...team, message: "choose", wait_mode: "any" })
      expect(sent).toMatchObject({ all_idle: false, timed_out: false, waiting_for: { Ada: { kind: "question" } } })
      expect(await call("answer_worker", { ...ada, answer: "Blue" })).toMatchObject({ success: true })
      expect((await call("wait_idle_workers", team)).replies.Ada.text).toContain("Blue")
    })

    it("grants a permission only once the user has allowed that, and can always deny one", async () => {
      box.model.on("make it", [shell("touch made", { approval: true }), say("Made.")])
      const made = `${await worktree()}/made`
      await call("message_workers", { ...team, message: "make it" })
      expect(await call("wait_idle_workers", team)).toMatchObject({ waiting_for: { Ada: { kind: "permission" } } })
      expect((await call("approve_worker", ada)).error).toContain("mcp.allow_permission_changes")
      expect((await call("answer_worker", { ...ada, answer: "1" })).error).toContain("nothing was typed")
      expect(await call("deny_worker", ada)).toMatchObject({ success: true })
      await call("wait_idle_workers", team)
      expect(existsSync(made)).toBe(false)

      await box.muster("config", "set", "mcp.allow_permission_changes", "true")
      const { waiting_for } = await call("message_workers", { ...team, message: "make it", wait_mode: "all" })
      await call("approve_worker", { ...ada, request_id: waiting_for.Ada.request_id })
      expect((await call("wait_idle_workers", team)).replies.Ada.text).toBe("Made.")
      expect(existsSync(made)).toBe(true)
    })

    it("times out on a busy worker, with progress, won't close it, and interrupts it", async () => {
      box.model.on("go slowly", [hold(new Gate())])
      await call("message_workers", { ...team, message: "go slowly" })
      const reports: Array<unknown> = []
      const waited = await client.callTool(
        { name: "wait_idle_workers", arguments: { ...team, timeout: 0.2 } },
        { onprogress: (report) => reports.push(report) },
      )
      expect(waited.structuredContent).toMatchObject({ timed_out: true, waiting_on: ["Ada"] })
      expect(reports).not.toEqual([])
      expect(await call("close_workers", team)).toMatchObject({ failure_count: 1, results: { Ada: { state: "busy" } } })
      expect(await call("interrupt_worker", ada)).toMatchObject({ session: { state: "idle" } })
    })

    it("never calls a stopped worker finished, prunes it without losing its work, and resumes it", async () => {
      const path = await worktree()
      await box.tmux("kill-server")
      await eventually(async () => expect(await call("examine_worker", ada)).toMatchObject({ state: "stopped" }))
      expect(await call("examine_worker", ada)).toMatchObject({ status: "ready", is_idle: true, source: "event_log" })
      const waited = await call("wait_idle_workers", team)
      expect(waited).toMatchObject({ idle_session_ids: [], all_idle: false, stopped_session_ids: ["Ada"] })

      expect(await call("prune_recovered_workers")).toMatchObject({ pruned: 1, errors: [] })
      expect(await call("list_workers")).toEqual({ workers: [], count: 0 })
      expect((await call("list_workers", { include_closed: true })).workers).toMatchObject([{ event_state: "closed" }])
      expect(existsSync(`${path}/made`)).toBe(true)
      expect(await call("resume_worker", ada)).toMatchObject({ session: { state: "idle", source: "registry" } })
      expect(await call("retry_worker", ada)).toEqual({ retried: false })
      expect(await call("withdraw_message", { ...ada, message_id: "none" })).toMatchObject({
        error: expect.stringContaining("no message none queued"),
      })
    })

    it("removes only the orphaned folders that hold nothing", async () => {
      mkdirSync(`${box.project}/.worktrees/empty`)
      const kept = box.write(".worktrees/full/notes.txt", "mine")
      const listed = await call("list_worktrees", { repo_path: box.project, remove_orphans: true })
      expect(listed).toMatchObject({ total: 3, orphan_count: 2, removed_count: 1 })
      expect(existsSync(kept)).toBe(true)
    })

    it("discovers and adopts an agent that someone else started", async () => {
      const command = agent === "codex" ? ["codex", "--no-daemon", "hello"] : ["claude", "hello"]
      const env = Object.entries(box.env).flatMap(([name, value]) => ["-e", `${name}=${value}`])
      const pane = await box.tmux("new-session", "-dP", "-F", "#{pane_id}", "-c", box.project, ...env, ...command)
      await eventually(async () =>
        expect((await call("discover_workers")).sessions).toMatchObject([
          { already_managed: true },
          { already_managed: false, tmux_pane_id: pane, agent_type: agent, last_assistant_preview: "Reply to: hello" },
        ]),
      )
      const adopt = () => call("adopt_worker", { tmux_pane_id: pane, session_name: "Bo" })
      expect(await adopt()).toMatchObject({ success: true, session: { name: "Bo" } })
      expect(await adopt()).toMatchObject({ error: expect.any(String), existing_session: { name: "Bo" } })
    })

    it("merges nobody unless the user allows it, and syncs nobody whose work is uncommitted", async () => {
      expect((await call("merge_workers", team)).error).toContain("mcp.allow_merge")
      expect((await call("sync_workers", team)).merges).toMatchObject([{ worker: "Ada", status: "blocked" }])
    })

    it("closes nobody if a name is unknown, and keeps uncommitted work when it does close", async () => {
      expect(await call("close_workers", { session_ids: ["Ada", "Nobody"] })).toMatchObject({ missing: ["Nobody"] })
      expect(await call("close_workers", { session_ids: ["Ada", "Bo"], force: true })).toMatchObject({
        success_count: 2,
        results: { Ada: { worktree_cleaned: false, warning: expect.stringContaining("Kept") } },
      })
    })

    it("keeps a backlog, in which it can't name a check or merge unless the user allows that", async () => {
      const tasks = [{ name: "plan", prompt: "Plan the shop", agent, headless: true }]
      expect((await call("add_tasks", { tasks: [{ ...tasks[0], auto_merge: true }] })).error).toContain(
        "mcp.allow_merge",
      )
      await box.muster("config", "set", "mcp.allow_permission_changes", "false")
      expect((await call("add_tasks", { tasks: [{ ...tasks[0], trust: true }] })).error).toContain("Trusting a folder")
      const withCheck = await client.callTool({
        name: "add_tasks",
        arguments: { tasks: [{ ...tasks[0], check: "true" }] },
      })
      expect(JSON.stringify(withCheck.content)).toMatch(/check: is unexpected/)
      await call("add_tasks", { tasks })
      expect((await call("cancel_tasks", { names: ["plan"] })).tasks).toEqual([{ name: "plan", state: "cancelled" }])
      await call("retry_tasks", { names: ["plan"] })
      expect((await call("edit_task", { task: "plan", prompt: "Plan the shop", priority: 2 })).tasks).toHaveLength(1)
      expect(await call("run_tasks", { timeout: 120 })).toMatchObject({ running: false, tasks: [{ state: "review" }] })
      expect((await call("list_tasks", { names: ["plan"] })).tasks[0].detail).toContain("said: Plan the shop")
      expect(await call("diff_task", { task: "plan", stat: true })).toEqual({ files: [] })
      expect((await call("report_tasks")).markdown).toContain("It changed nothing")
      expect((await call("revert_task", { task: "plan" })).error).toContain("mcp.allow_merge")
    })

    it("has called every tool", async () => {
      expect([...called].sort()).toEqual((await client.listTools()).tools.map(({ name }) => name).sort())
      await client.close()
    })
  })
}

import { appendFileSync } from "node:fs"
import { expect, it } from "vitest"
import { callMcp, Gate, hold, say } from "../support/index.ts"
import { connectMcp } from "../support/mcp.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"

const muster = (tool: string, input: Record<string, unknown>) => callMcp("muster", tool, input)
const report = say(({ toolResults }) => JSON.stringify(toolResults))

describeWithTmux("coordinators", () => {
  it("Claude Code spawns a Claude and a Codex worker, messages them, waits, reads their logs and closes them", async () => {
    const box = await testSandbox()
    const session_ids = ["Cleo", "Cody"]
    const workers = [
      { project_path: "auto", name: "Cleo", agent_type: "claude", prompt: "first task" },
      { project_path: "auto", name: "Cody", agent_type: "codex" },
    ]
    box.model.on("second task", (request) => [say(`Done by ${request.agent}`)])
    box.model.on("lead the team", [
      muster("spawn_workers", { workers }),
      muster("message_workers", { session_ids, message: "second task" }),
      muster("wait_idle_workers", { session_ids }),
      muster("read_worker_logs", { session_id: "Cleo" }),
      muster("read_worker_logs", { session_id: "Cody" }),
      muster("close_workers", { session_ids }),
      report,
    ])
    expect((await box.run("claude", "mcp", "add", "--scope", "user", "muster", "--", "muster", "mcp")).code).toBe(0)
    const { stdout } = await box.run("claude", "-p", "lead the team", "--allowedTools", "mcp__muster")

    const [spawned, sent, waited, cleo, cody, closed] = JSON.parse(stdout).map((text: string) => JSON.parse(text))
    expect(spawned).toMatchObject({ count: 2, workers_awaiting_task: ["Cody"] })
    expect(sent.success).toBe(true)
    expect(waited.replies).toMatchObject({ Cleo: { text: "Done by claude" }, Cody: { text: "Done by codex" } })
    expect(cleo.messages.at(-1).content).toBe("Done by claude")
    expect(cody.messages.at(-1).content).toBe("Done by codex")
    expect(closed).toMatchObject({ success_count: 2, results: { Cleo: { worktree_cleaned: true } } })
  })

  it("Codex spawns a headless worker and waits for it", async () => {
    const box = await testSandbox()
    appendFileSync(
      `${box.home}/.codex/config.toml`,
      `[mcp_servers.muster]
command = "muster"
args = ["mcp"]
required = true
tool_timeout_sec = 3600
default_tools_approval_mode = "approve"
env_vars = ${JSON.stringify(Object.keys(box.env))}
`,
    )
    box.model.on("small task", [say("Small task done")])
    box.model.on("lead the team", [
      muster("spawn_workers", { workers: [{ project_path: ".", name: "Hal", prompt: "small task", headless: true }] }),
      muster("wait_idle_workers", { session_ids: ["Hal"] }),
      report,
    ])
    const { stdout } = await box.run("codex", "exec", "lead the team")
    expect(JSON.parse(stdout)[1]).toContain('"Hal":{"text":"Small task done","outcome":"completed"')
  })

  it("a second server controls the workers of one that was killed in the middle of a wait", async () => {
    const box = await testSandbox()
    const gate = new Gate()
    box.model.on("long task", [hold(gate), say("Finished")])
    const first = await connectMcp(box)
    const { sessions } = await first.call("spawn_workers", { workers: [{ project_path: ".", prompt: "long task" }] })
    const session_ids = Object.keys(sessions)
    const onprogress = () => process.kill(first.pid, "SIGKILL")
    const waiting = first.client.callTool({ name: "wait_idle_workers", arguments: { session_ids } }, { onprogress })
    await expect(waiting).rejects.toThrow("closed")

    const second = await connectMcp(box, "http")
    expect((await second.call("list_workers")).workers).toMatchObject([{ status: "busy", source: "registry" }])
    gate.release()
    const waited = await second.call("wait_idle_workers", { session_ids })
    expect(Object.values(waited.replies)).toMatchObject([{ text: "Finished" }])
    const sent = await second.call("message_workers", { session_ids, message: "more", wait_mode: "all" })
    expect(Object.values(sent.replies)).toMatchObject([{ text: "Reply to: more" }])
    expect(await second.call("close_workers", { session_ids })).toMatchObject({ success_count: 1 })
  })

  it("the server exits when its client closes stdin", async () => {
    const box = await testSandbox()
    expect(await box.muster("mcp")).toMatchObject({ code: 0, stdout: "", stderr: "" })
  })
})

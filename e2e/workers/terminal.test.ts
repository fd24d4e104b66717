import { existsSync, readdirSync, readFileSync } from "node:fs"
import { describe, expect, test } from "vitest"
import {
  AGENTS,
  defaultReply,
  eventually,
  Gate,
  hold,
  isRunning,
  say,
  scripted,
  shell,
  spawnWorker,
  succeeded,
  unique,
  WorkerHandle,
} from "../support/index.ts"
import { describeWithTmux, sharedSandbox, sharedWorker } from "../support/suite.ts"

describeWithTmux("a worker in a terminal", async () => {
  const box = await sharedSandbox()

  describe.each(AGENTS)("%s", (agent) => {
    const worker = sharedWorker(box, agent)

    test("is idle once spawned, in a window of its project's tmux session, and another process lists it", async () => {
      const pane = await worker.pane()
      expect(await box.tmux("display", "-p", "-t", pane, "#{session_name}")).toBe("muster-shop")
      expect((await box.muster("ls", "--json")).json.workers).toContainEqual(
        expect.objectContaining({
          name: worker.name,
          agent,
          mode: "terminal",
          state: "idle",
          cwd: box.project,
          terminalId: `tmux:${pane}`,
          worktree: null,
        }),
      )
    })

    test("has written a message down by the time that send reports it recorded", async () => {
      const { prompt, release } = await worker.holdTurn()
      const busy = await worker.status()
      expect(busy.state).toBe("busy")
      expect(readFileSync(busy.transcriptPath!, "utf8")).toContain(prompt)
      expect(busy.sessionId).toBe((await box.model.request(prompt)).sessionId)
      release()
      expect(await worker.act("wait")).toMatchObject({ state: "idle", lastError: null })
    })

    test("gives the reply to the message sent, even when it repeats the one before", async () => {
      const prompt = unique("again")
      box.model.on(prompt, () => [say(`Answer ${box.model.turns(prompt).length}`)])
      expect((await worker.run("send", prompt, "--wait")).json).toMatchObject({
        delivery: "recorded",
        reply: { text: "Answer 1", outcome: "completed", denials: [] },
      })
      expect(await worker.reply(prompt)).toBe("Answer 2")
      expect((await box.muster("screen", worker.name)).stdout).toContain("Answer 2")
    })

    test("while busy, times a wait out with 124 and refuses to be closed", async () => {
      const { release } = await worker.holdTurn()
      const waited = await worker.run("wait", "--timeout", "0.2")
      expect([waited.code, waited.json.timedOut]).toEqual([124, true])
      expect(await worker.run("close")).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") })
      release()
      expect((await worker.act("wait")).state).toBe("idle")
    })

    test("keeps a note, and answers to its id, an id prefix and its terminal id", async () => {
      const { id, terminalId } = await worker.act("note", "fixing the cart")
      for (const ref of [id, id.slice(0, 6), terminalId!]) {
        expect(await new WorkerHandle(box, ref).status()).toMatchObject({ id, note: "fixing the cart" })
      }
    })

    test("has a turn that no muster process saw logged afterwards, and once", async () => {
      const before = (await worker.events()).length
      const prompt = unique("by-hand")
      await worker.type(prompt)
      await worker.press("Enter")
      await worker.sees(defaultReply(prompt))
      await Promise.all([worker.until("idle"), worker.until("idle"), worker.until("idle")])
      const types = (await worker.events()).slice(before).map((event) => event.type)
      expect(types.filter((type) => type !== "worker_updated")).toEqual(["worker_active", "worker_idle"])
      expect(readFileSync(`${box.musterHome}/events.jsonl`, "utf8")).not.toContain(prompt)
    })

    test("keeps its name from a second worker", async () => {
      const before = await worker.status()
      const second = await box.muster("spawn", "--json", "--name", worker.name, "--agent", agent)
      expect([second.code, second.json.error._tag]).toEqual([1, "NameTakenError"])
      expect(await worker.status()).toMatchObject({ id: before.id, state: "idle" })
      expect(await box.git("branch", "--format=%(refname:short)")).toBe("main")
    })
  })

  describe.each(AGENTS)("%s, from start to end", (agent) => {
    test("runs through a wrapper with its caller's environment, and stops when its pane is killed", async () => {
      await box.with({ env: { ONLY_IN_SERVER: "1" } }).tmux("new-session", "-d", "-s", unique("mine"), "cat")
      const dump = `${box.root}/${agent}.env`
      const wrapper = box.write(`${box.root}/my wrapper`, `#!/bin/sh\nenv > ${dump}\n${agent} "$@"\n`, 0o755)
      const env = { [`MUSTER_COMMANDS_${agent.toUpperCase()}`]: `'${wrapper}'`, SECRET: "s3cr3t $(x) 'y'" }
      const { json } = succeeded(
        await box.with({ env }).muster("spawn", "hello", "--agent", agent, "--no-worktree", "--wait", "--json"),
      )
      expect(json).toMatchObject({ worker: { state: "idle" }, reply: { text: "Reply to: hello" } })
      expect(json.worker.name).toMatch(/^[\w-]{2,16}$/)
      expect(readFileSync(dump, "utf8")).toContain(`SECRET=${env.SECRET}\n`)
      expect(readFileSync(dump, "utf8")).not.toContain("ONLY_IN_SERVER")
      expect((await box.run("grep", "-rl", "s3cr3t", box.musterHome)).stdout).toBe("")

      const worker = new WorkerHandle(box, json.worker.name)
      await box.tmux("kill-pane", "-t", await worker.pane())
      await worker.until("stopped")
      expect(await worker.run("send", "hello?")).toMatchObject({ code: 1, stderr: expect.stringContaining("resume") })
      expect((await worker.act("close")).state).toBe("closed")
    })

    test("is closed by force in mid-turn, along with the children that left its process group", async () => {
      const pids = `${box.root}/${agent}.pids`
      const script = box.write(
        `${box.root}/escape.cjs`,
        `const child = require("child_process").spawn("nohup", ["sleep", "600"], { detached: true, stdio: "ignore" })
         require("fs").writeFileSync(process.argv[2], String(child.pid))
         child.unref()`,
      )
      const worker = await spawnWorker(box, agent)
      const gate = new Gate()
      await worker.run("send", scripted(box, shell(`node ${script} ${pids}`, { approval: true }), hold(gate)), "--wait")
      await worker.act("approve")
      await gate.reached
      const escaped = Number(readFileSync(pids, "utf8"))
      const first = Number(await box.tmux("display", "-p", "-t", await worker.pane(), "#{pane_pid}"))
      expect([first, escaped].map(isRunning)).toEqual([true, true])

      expect((await worker.act("close", "--force")).state).toBe("closed")
      expect([first, escaped].map(isRunning)).toEqual([false, false])
      expect((await box.muster("ls")).stdout).not.toContain(worker.name)
      expect((await box.muster("ls", "--all")).stdout).toContain(worker.name)
      expect((await worker.events()).at(-1)?.type).toBe("worker_closed")
    })
  })
})

describeWithTmux("a spawn that fails", async () => {
  const box = await sharedSandbox()
  const broken = box.write(`${box.root}/broken`, "#!/bin/sh\necho 'licence expired' >&2\nexit 7\n", 0o755)

  test.each([
    { fault: "a missing agent", env: { MUSTER_COMMANDS_CLAUDE: "no-such-agent" }, args: [], says: "no-such-agent" },
    {
      fault: "a missing headless agent",
      env: { MUSTER_COMMANDS_CLAUDE: "no-such-agent" },
      args: ["--headless"],
      says: "no-such-agent",
    },
    { fault: "a missing directory", env: {}, args: ["--dir", "nowhere"], says: "nowhere" },
    {
      fault: "an agent that exits at once",
      env: { MUSTER_COMMANDS_CODEX: broken },
      args: ["--agent", "codex"],
      says: "licence expired",
    },
    { fault: "an argument that the agent refuses", env: {}, args: ["--", "--no-such-flag"], says: "--no-such-flag" },
  ])("names $fault, and leaves nothing behind", async ({ env, args, says }) => {
    const result = await box.with({ env }).muster("spawn", "hello", "--name", "doomed", ...args)
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(says) })
    expect(result.stderr).not.toMatch(/^\s+at /m)
    expect((await box.muster("ls", "--json")).json.workers).toEqual([])
    expect(existsSync(`${box.musterHome}/workers`) ? readdirSync(`${box.musterHome}/workers`) : []).toEqual([])
    expect(await box.git("branch", "--format=%(refname:short)")).toBe("main")
    expect(existsSync(`${box.project}/.worktrees/doomed`)).toBe(false)
    await eventually(() => box.processes().length === 0)
  })
})

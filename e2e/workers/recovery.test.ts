import { appendFileSync, existsSync, readdirSync, readFileSync, renameSync } from "node:fs"
import { describe, expect, test } from "vitest"
import {
  AGENTS,
  defaultReply,
  eventually,
  Gate,
  hold,
  isRunning,
  scripted,
  shell,
  remark,
  type Sandbox,
  spawnWorker,
  succeeded,
  unique,
  WorkerHandle,
} from "../support/index.ts"
import { killProcessesWith } from "../support/processes.ts"
import { describeWithTmux, sharedSandbox, testSandbox } from "../support/suite.ts"

const historyAt = async (worker: WorkerHandle): Promise<ReadonlyArray<string>> => {
  const prompt = unique("where-were-we")
  expect(await worker.reply(prompt)).toBe(defaultReply(prompt))
  return (await worker.box.model.request(prompt)).history
}

const crash = async (box: Sandbox): Promise<void> => {
  process.kill(Number(await box.tmux("display", "-p", "#{pid}")), "SIGKILL")
  await eventually(() => box.processes().length === 0)
}

describeWithTmux("after the tmux server is killed in mid-turn", () => {
  test.each(AGENTS)("resume --all brings %s back with its conversation, and leaves strangers alone", async (agent) => {
    const box = await testSandbox()
    const model = agent === "claude" ? "claude-haiku-4-5" : "scripted-model"
    const worker = await spawnWorker(box, agent, "the password is walrus", "--wait", "--model", model)
    const silent = await spawnWorker(box, agent)
    const closed = await spawnWorker(box, agent, "--headless")
    await closed.act("close")
    const { prompt } = await worker.holdTurn([remark("Halfway.")])
    const before = await worker.status()
    await crash(box)
    appendFileSync(`${box.musterHome}/events.jsonl`, '{"seq":999,"ts":"20')

    // As after a reboot, the old pane's id now names somebody else's pane.
    const typed = `${box.root}/typed`
    const stranger = await box.tmux(
      "new-session",
      "-d",
      "-P",
      "-F",
      "tmux:#{pane_id} #{pane_pid}",
      `stty raw; cat > ${typed}`,
    )
    const [terminalId, pid] = stranger.split(" ")
    expect(terminalId).toBe(before.terminalId)
    expect(await worker.status()).toMatchObject({ state: "stopped", sessionId: before.sessionId })
    for (const command of [["send", "hello?"], ["approve"], ["screen"]]) {
      expect((await worker.run(command[0]!, ...command.slice(1))).code).toBe(1)
    }
    expect((await box.muster("show", worker.name)).stdout).toContain("the password is walrus")

    const { json } = succeeded(await box.muster("resume", "--all", "--json"))
    expect(json.workers.map(({ name }: { name: string }) => name).sort()).toEqual([worker.name, silent.name])
    expect(await historyAt(worker)).toEqual(expect.arrayContaining(["the password is walrus", prompt]))
    expect(box.model.turns().at(-1)).toMatchObject({ sessionId: before.sessionId, model })
    expect(await historyAt(silent)).toHaveLength(1)
    expect((await closed.status()).state).toBe("closed")
    expect([readFileSync(typed, "utf8"), isRunning(Number(pid))]).toEqual(["", true])
  })
})

describeWithTmux("resuming", () => {
  describe.each(AGENTS)("%s", (agent) => {
    test("by name reopens a closed worker in its current session, its agent home and a remade worktree", async () => {
      const box = await testSandbox()
      const home = `${box.home}/elsewhere`
      renameSync(`${box.home}/.${agent}`, home)
      renameSync(`${box.home}/.claude.json`, `${home}/.claude.json`)
      const env = { [agent === "claude" ? "CLAUDE_CONFIG_DIR" : "CODEX_HOME"]: home }
      const { json } = succeeded(
        await box.with({ env }).muster("spawn", "old topic", "--name", "w", "--agent", agent, "--wait", "--json"),
      )
      const { path } = json.worker.worktree
      const worker = new WorkerHandle(box, "w")
      await worker.startNewSession(agent)
      await worker.reply("new topic")
      box.write(`${path}/work.txt`, "work\n")
      await box.git("-C", path, "add", ".")
      await box.git("-C", path, "commit", "-m", "Work")
      await worker.act("close")
      expect(existsSync(path)).toBe(false)

      expect(await worker.act("resume")).toMatchObject({ id: json.worker.id, state: "idle", cwd: path })
      expect(readFileSync(`${path}/work.txt`, "utf8")).toBe("work\n")
      expect((await historyAt(worker))[0]).toBe("new topic")
    })

    test("a session that someone else started is refused while it is open, then adopted or taken over", async () => {
      const box = await testSandbox()
      const command = agent === "claude" ? "claude 'my own session'" : "codex --no-daemon 'my own session'"
      await box.tmux("new-session", "-d", "-x", "200", "-y", "50", "-n", "mine", "-c", box.project, "sh")
      const worker = new WorkerHandle(box, "mine")
      await worker.press(command, "Enter")
      await worker.sees(defaultReply("my own session"))
      const { sessionId } = await box.model.request("my own session")

      const refused = await box.muster("spawn", "--resume", sessionId)
      expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/open/) })

      const terminalId = `tmux:${await worker.pane()}`
      const { stdout } = await box.muster("adopt", "--json")
      for (const fact of [terminalId, sessionId]) expect(stdout).toContain(fact)
      succeeded(await box.muster("adopt", terminalId, "--name", "mine"))
      expect(await worker.status()).toMatchObject({ agent, sessionId, terminalId, cwd: box.project, worktree: null })
      expect(await historyAt(worker)).toHaveLength(3)
      expect((await box.muster("adopt", "--json")).stdout).not.toContain(sessionId)
      await worker.act("close")

      succeeded(await box.with({ cwd: box.home }).muster("spawn", "--resume", sessionId, "--name", "heir"))
      const heir = new WorkerHandle(box, "heir")
      expect(await heir.status()).toMatchObject({ agent, sessionId, cwd: box.project, worktree: null })
      expect(await historyAt(heir)).toHaveLength(5)
      expect(await worker.run("resume")).toMatchObject({ code: 1, stderr: expect.stringMatching(/open/) })
    })

    test("by hand after a crash in mid-turn gives an idle worker once adopted, which keeps its options", async () => {
      const box = await testSandbox()
      const [gate, model] = [new Gate(), agent === "claude" ? "claude-haiku-4-5" : "scripted-model"]
      const prompt = scripted(box, remark("Halfway."), shell("cat README.md"), hold(gate))
      const program = agent === "claude" ? [agent] : [agent, "--no-daemon"]
      const open = (...args: Array<string>) =>
        box.tmux("new-session", "-d", "-x", "200", "-y", "50", "-n", "mine", "-c", box.project, ...program, ...args)
      await open(prompt)
      await gate.reached
      await killProcessesWith(`HOME=${box.home}`)

      const { sessionId } = await box.model.request(prompt)
      await open(agent === "claude" ? "--resume" : "resume", sessionId, "--model", model)
      const worker = new WorkerHandle(box, "mine")
      await worker.sees(prompt)
      await eventually(async () => (await box.muster("sessions", "--json")).json.sessions[0].state === "idle")
      succeeded(await box.muster("adopt", `tmux:${await worker.pane()}`, "--name", "mine"))
      expect(await worker.status()).toMatchObject({ state: "idle", sessionId })
      await worker.act("close")
      await worker.act("resume")
      expect(await historyAt(worker)).toContain(prompt)
      expect(box.model.turns().at(-1)).toMatchObject({ sessionId, model })
      expect((await box.run("ps", "-ww", "-o", "args=", "-p", box.processes().join())).stdout).toContain(model)
    })
  })
})

describeWithTmux("when muster itself is killed", async () => {
  const box = await sharedSandbox()

  /** Runs a command with a stand-in for one program, which kills muster just after a call that matches. */
  const killedAfter = async (program: string, call: string, ...args: Array<string>): Promise<void> => {
    const folder = `${box.root}/${unique("trap")}`
    box.write(
      `${folder}/${program}`,
      `#!/bin/sh
       PATH=${box.env.PATH}
       ${program} "$@" || exit
       case "$*" in ${call}) [ -e ${folder}/pid ] && kill -9 "$(cat ${folder}/pid)" && rm ${folder}/pid ;; esac
       exit 0`,
      0o755,
    )
    const trapped = box.with({ env: { PATH: `${folder}:${box.env.PATH}` } })
    expect((await trapped.run("sh", "-c", 'echo $$ >"$0"; exec muster "$@"', `${folder}/pid`, ...args)).code).toBeNull()
  }

  /** A worker that was far enough along is simply a worker, which is closed as any other. */
  const expectCleanAfterRepair = async (): Promise<void> => {
    await box.muster("doctor", "--fix")
    for (const { name } of (await box.muster("ls", "--json")).json.workers)
      succeeded(await box.muster("close", name, "--force"))
    await eventually(() => box.processes().length === 0, 20_000)
    succeeded(await box.muster("doctor"))
    expect((await box.run("grep", "-rl", "ANTHROPIC_AUTH_TOKEN", box.musterHome)).stdout).toBe("")
  }

  describe.each(AGENTS)("with %s", (agent) => {
    test.each([
      ["the worktree is made", "git", "*worktree\\ add*"],
      ["the pane is opened", "tmux", "*new-session*"],
    ])("in spawn, just after %s, doctor --fix leaves nothing over", async (_, program, call) => {
      const name = unique("unborn")
      await killedAfter(program, call, "spawn", "hello", "--name", name, "--agent", agent)
      await expectCleanAfterRepair()
      expect(readdirSync(`${box.project}/.worktrees`)).not.toContain(name)
    })

    test("in close, doctor --fix leaves nothing over and no work is gone", async () => {
      const { worker } = succeeded(await box.muster("spawn", "--agent", agent, "--json")).json
      const work = box.write(`${worker.cwd}/unsaved.txt`, "a day's work\n")
      await killedAfter("git", "*status*", "close", worker.name)
      await expectCleanAfterRepair()
      expect(readFileSync(work, "utf8")).toBe("a day's work\n")
    })
  })
})

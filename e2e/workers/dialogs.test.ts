import { existsSync, readFileSync, rmSync } from "node:fs"
import { dirname } from "node:path"
import { describe, expect, test } from "vitest"
import {
  type Agent,
  AGENTS,
  ask,
  defaultReply,
  eventually,
  Gate,
  hold,
  say,
  type Sandbox,
  scripted,
  shell,
  spawnWorker,
  unique,
  WorkerHandle,
} from "../support/index.ts"
import { describeWithTmux, sharedSandbox, sharedWorker, testSandbox } from "../support/suite.ts"

describeWithTmux("a dialog in a turn", async () => {
  const box = await sharedSandbox()
  const touch = (file: string) => shell(`touch ${file}`, { approval: true })
  const exists = (file: string): boolean => existsSync(`${box.project}/${file}`)

  describe.each(AGENTS)("of %s", (agent) => {
    const worker = sharedWorker(box, agent)

    test("says what is asked and how to answer, takes no message, and is approved", async () => {
      const file = unique("file")
      const { code, json } = await worker.run("send", scripted(box, touch(file), say("Made it.")), "--wait")
      expect(code).toBe(3)
      expect(json.worker).toMatchObject({
        state: "waiting",
        waitingFor: { kind: "permission", summary: expect.stringContaining(`touch ${file}`) },
      })
      // The call can come on record after its dialog is drawn.
      const { input } = await eventually(async () => {
        const { waitingFor } = await worker.status()
        return waitingFor?.tool !== undefined && waitingFor
      })
      expect(JSON.stringify(input)).toContain(`touch ${file}`)
      const { stdout } = await box.muster("status", worker.name)
      for (const words of [`touch ${file}`, "approve", "deny"]) expect(stdout).toContain(words)

      const refused = unique("refused")
      expect((await worker.run("send", refused)).code).toBe(3)
      expect((await worker.run("send", refused, "--now")).code).toBe(3)
      expect((await worker.run("wait")).code).toBe(3)
      expect(exists(file)).toBe(false)

      expect((await worker.act("approve")).state).not.toBe("waiting")
      expect(await worker.act("wait")).toMatchObject({ state: "idle", queued: [] })
      expect(exists(file)).toBe(true)
      expect(box.model.requests.filter(({ body }) => body.includes(refused))).toEqual([])
    })

    test("is approved once only, and an old --request doesn't answer the next", async () => {
      const file = unique("file")
      const first = (await worker.run("send", scripted(box, touch(file), touch(file)), "--wait")).json.worker.waitingFor
      await worker.act("approve", "--request", first.requestId)
      const second = (await worker.until("waiting")).waitingFor!
      expect(second.requestId).not.toBe(first.requestId)
      rmSync(`${box.project}/${file}`)

      expect((await worker.run("approve", "--request", first.requestId)).code).toBe(1)
      expect((await worker.status()).waitingFor?.requestId).toBe(second.requestId)
      await worker.act("deny", "--request", second.requestId)
      await worker.until("idle")
      expect(exists(file)).toBe(false)
    })

    test("is not answered by a message that was queued before it opened", async () => {
      const [file, queued] = [unique("file"), unique("queued")]
      const { release } = await worker.holdTurn([], [touch(file)])
      await worker.act("send", queued)
      release()
      expect((await worker.until("waiting")).queued).toHaveLength(1)
      await worker.act("deny")
      await box.model.request(queued)
      await worker.act("wait")
      expect(exists(file)).toBe(false)
    })

    test("is not answered by --now, though it opens just as the message is typed", async () => {
      const worker = await spawnWorker(box, agent)
      const [file, steer] = [unique("file"), unique("steer")]
      const gate = new Gate()
      const prompt = scripted(box, hold(gate), touch(file))
      box.model.on(steer, [touch(file)])
      await worker.act("send", prompt)
      await gate.reached
      // A tmux that, asked to paste, first lets the dialog open.
      const [pane, asked] = [await worker.pane(), `${box.root}/${steer}`]
      const slow = box.write(
        `${box.root}/slow/tmux`,
        `#!/bin/sh
         PATH=${box.env.PATH}
         case "$*" in *paste-buffer*)
           touch ${asked}
           until tmux capture-pane -p -t ${pane} | grep -q '1\\. Yes'; do sleep 0.1; done
         esac
         exec tmux "$@"`,
        0o755,
      )
      const sending = box
        .with({ env: { PATH: `${dirname(slow)}:${box.env.PATH}` } })
        .startMuster("send", worker.name, steer, "--now")
      await eventually(() => existsSync(asked) || sending.child.exitCode !== null)
      gate.release()
      await sending.exited
      await worker.until("waiting")
      expect(exists(file)).toBe(false)
      await worker.act("close", "--force")
    })

    test.each([
      ["an option's label", "SQLite", "SQLite"],
      ["an option's number", "1", "Postgres"],
      ["words of one's own", "Use flat files", "Use flat files"],
    ])("shows a question's options, and takes %s", async (_, answer, heard) => {
      const prompt = scripted(box, ask("Which database?", ["Postgres", "SQLite"]))
      expect((await worker.run("send", prompt, "--wait")).json.worker.waitingFor).toMatchObject({
        kind: "question",
        question: "Which database?",
        options: ["Postgres", "SQLite"],
      })
      await worker.act("answer", answer)
      const answered = await box.model.request((request) => request.prompt === prompt && request.toolResults.length > 0)
      expect(answered.toolResults[0]).toContain(heard)
      await worker.act("wait")
    })

    test("that isn't open gets no keys from approve, deny or answer", async () => {
      for (const [command, ...args] of [["approve"], ["deny"], ["answer", "1"]]) {
        expect((await worker.run(command!, ...args)).code).toBe(1)
      }
      await worker.type("[untouched]")
      await worker.press("Enter")
      expect(
        (
          await box.model.request(
            (request) => request.agent === agent && request.kind === "turn" && request.prompt.includes("[untouched]"),
          )
        ).prompt,
      ).toBe("[untouched]")
      await worker.act("wait")
    })
  })
})

describeWithTmux("a dialog at start-up", () => {
  const spawn = async (box: Sandbox, agent: Agent, ...args: Array<string>) => {
    const result = await box.muster(
      "spawn",
      "hello",
      "--name",
      "new",
      "--agent",
      agent,
      "--no-worktree",
      "--json",
      ...args,
    )
    return { result, worker: new WorkerHandle(box, "new") }
  }

  describe.each(AGENTS)("that asks whether %s may trust the folder", (agent) => {
    test.each([
      ["in the folder itself", ["--no-worktree"]],
      ["in a worktree", []],
    ])("is accepted by --trust, %s", async (_, args) => {
      const box = await testSandbox({ trust: false })
      const result = await box.muster("spawn", "hello", "--agent", agent, "--trust", "--wait", ...args)
      expect(result).toMatchObject({ code: 0, stdout: `${defaultReply("hello")}\n` })
    })

    test.each([
      ["approve", (worker: WorkerHandle) => worker.act("approve")],
      [
        "the person",
        (worker: WorkerHandle) =>
          // Keys are ignored for a moment after the dialog appears.
          eventually(async () => {
            if (agent === "claude" && !/❯.*Yes/.test(await worker.screen()))
              return worker.press("Down").then(() => false)
            await worker.press("Enter")
            return eventually(() => worker.box.model.turns().length > 0, 5000)
          }),
      ],
    ])("waits for %s, and the first prompt goes afterwards", async (_, accept) => {
      const box = await testSandbox({ trust: false })
      const { result, worker } = await spawn(box, agent)
      expect(result.code).toBe(3)
      expect(result.json).toMatchObject({
        delivery: "queued",
        worker: { state: "waiting", waitingFor: { kind: "trust" } },
      })
      expect((await worker.run("send", "yes")).code).toBe(3)
      expect(box.model.turns()).toEqual([])
      await accept(worker)
      await box.model.request("hello")
      await worker.act("wait")
      expect(box.model.turns()).toMatchObject([{ prompt: "hello" }])
    })
  })

  const edit = (box: Sandbox, path: string, change: (text: string) => string): void =>
    void box.write(`${box.home}/${path}`, change(readFileSync(`${box.home}/${path}`, "utf8")))

  test.each([
    {
      dialog: "Codex's log-in",
      agent: "codex",
      file: ".codex/config.toml",
      without: /^model_provider = .*/m,
      args: [],
    },
    { dialog: "Codex's model notice", agent: "codex", file: ".codex/config.toml", without: /^notice\..*/m, args: [] },
    {
      dialog: "Claude Code's bypass warning",
      agent: "claude",
      file: ".claude/settings.json",
      without: /,"skipDangerous\w+":true/,
      args: ["--", "--dangerously-skip-permissions"],
    },
  ] as const)(
    "such as $dialog is reported as waiting, and --trust leaves it alone",
    async ({ agent, file, without, args }) => {
      const box = await testSandbox({ unprivileged: true })
      edit(box, file, (text) => text.replace(without, ""))
      const { result } = await spawn(box, agent, "--trust", "--wait", ...args)
      expect(result.code).toBe(3)
      expect(result.json.worker).toMatchObject({ state: "waiting", waitingFor: { kind: "setup" } })
      expect(box.model.turns()).toEqual([])
    },
  )

  test("such as Claude Code's offer of auto mode, which opens once it is idle, isn't accepted by the first prompt", async () => {
    const box = await testSandbox()
    edit(box, ".claude.json", (text) => text.replace(/"hasSeenAutoDefault\w+":true,/g, ""))
    const { worker } = await spawn(box, "claude")
    expect((await worker.until("waiting")).waitingFor?.kind).toBe("setup")
    await worker.act("deny")
    await box.model.request("hello")
    await worker.act("wait")
    expect(box.model.turns()).toMatchObject([{ prompt: "hello" }])
    expect(readFileSync(`${box.home}/.claude/settings.json`, "utf8")).not.toContain("auto")
  })

  test("such as Claude Code's log-in is reported as waiting, after a turn that failed for want of one", async () => {
    const box = await testSandbox({ env: { ANTHROPIC_AUTH_TOKEN: "" } })
    const { result } = await spawn(box, "claude", "--wait")
    expect([result.code, result.json.worker.lastError]).toEqual([1, expect.stringContaining("/login")])
    const worker = new WorkerHandle(box, result.json.worker.name)
    await worker.run("send", "/login", "--command")
    expect((await worker.until("waiting")).waitingFor).toMatchObject({
      kind: "setup",
      summary: expect.stringContaining("login method"),
    })
  })

  test("such as Claude Code's question about an API key is reported as waiting", async () => {
    const box = await testSandbox({ env: { ANTHROPIC_API_KEY: "made-up-key-for-the-scripted-model" } })
    const { result } = await spawn(box, "claude")
    expect([result.code, result.json.worker.waitingFor.kind]).toEqual([3, "setup"])
  })
})

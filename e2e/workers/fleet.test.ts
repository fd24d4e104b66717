import { existsSync, readFileSync } from "node:fs"
import { expect, test } from "vitest"
import {
  AGENTS,
  defaultReply,
  eventually,
  fail,
  saySlowly,
  scripted,
  shell,
  spawnWorker,
  unique,
  WorkerHandle,
} from "../support/index.ts"
import { describeWithTmux, sharedSandbox, sharedWorker, testSandbox } from "../support/suite.ts"

describeWithTmux("several workers", async () => {
  const box = await sharedSandbox()
  const [claude, codex] = [sharedWorker(box, "claude"), sharedWorker(box, "codex")]
  const needsApproval = (command = "touch x"): string => scripted(box, shell(command, { approval: true }))
  const names = (workers: Array<{ name: string }>): Array<string> => workers.map(({ name }) => name)

  test("are listed with those that need a person first", async () => {
    for (const [waiting, other] of [
      [codex, claude],
      [claude, codex],
    ] as const) {
      await waiting.run("send", needsApproval(), "--wait")
      expect(names((await box.muster("ls", "--json")).json.workers)).toEqual([waiting.name, other.name])
      await waiting.act("deny")
    }
  })

  /** `ls`, as it would be run so many minutes from now. */
  const stuckIn = async (minutes: number) => {
    const clock = `const now = Date.now\nDate.now = () => now() + ${minutes} * 60_000\n`
    const env = { NODE_OPTIONS: `--require ${box.write(`${box.root}/later.cjs`, clock)}` }
    return (await box.with({ env }).muster("ls")).stdout.match(/stuck/g)?.length ?? 0
  }

  test("are stuck when only their spinners have moved for ten minutes, but not while an answer streams", async () => {
    const words = Array.from({ length: 5000 }, (_, at) => `w${at}x\n\n`).join("")
    const turns = [await claude.holdTurn([], [saySlowly(words, 50)]), await codex.holdTurn([], [saySlowly(words, 50)])]
    let minutes = 0
    const next = () => stuckIn((minutes += 11))
    expect(await next()).toBe(0)
    await eventually(async () => (await next()) === 2)
    for (const { release } of turns) release()
    for (const worker of [claude, codex])
      await eventually(async () => /w\d+x/.test((await worker.run("screen")).stdout))
    expect(await next()).toBe(0)
    for (const worker of [claude, codex]) await worker.act("interrupt")
  })

  test("end wait --all --any with the first to finish, or to need a person", async () => {
    const slow = await claude.holdTurn([], [shell("touch x", { approval: true })])
    const quick = await codex.holdTurn()
    // `--all` means those that are busy at its first look, which is over once it asks tmux for the panes again.
    const calls = box.write(`${box.root}/spy/calls`, "")
    box.write(`${box.root}/spy/tmux`, `#!/bin/sh\necho "$@" >> ${calls}\nPATH=${box.env.PATH} exec tmux "$@"\n`, 0o755)
    const finished = box
      .with({ env: { PATH: `${box.root}/spy:${box.env.PATH}` } })
      .muster("wait", "--all", "--any", "--json")
    await eventually(() => /list-panes.*list-panes/s.test(readFileSync(calls, "utf8")))
    quick.release()
    expect(names((await finished).json.workers)).toEqual([codex.name])

    const next = await codex.holdTurn()
    const needed = box.muster("wait", "--all", "--any", "--json")
    slow.release()
    expect([(await needed).code, names((await needed).json.workers)]).toEqual([3, [claude.name]])
    next.release()
    await claude.act("deny")
    await codex.act("wait")
  })

  test("stay live in ls --watch and events --follow", async () => {
    const [table, events] = [box.startMuster("ls", "--watch"), box.startMuster("events", "--follow", "--json")]
    await eventually(() => table.stdout().includes(codex.name))
    await codex.type(needsApproval("touch watched"))
    await codex.press("Enter")
    await eventually(() => table.stdout().includes("touch watched") && events.stdout().includes("touch watched"))
    await table.stop()
    const lines = (await events.stop()).stdout.trimEnd().split("\n")
    expect(lines.map((line) => JSON.parse(line))).toContainEqual(expect.objectContaining({ type: "worker_waiting" }))
    await codex.act("deny")
  })

  test("stay live in ls --watch through a slip in the config file", async () => {
    const table = box.startMuster("ls", "--watch")
    await eventually(() => table.stdout().includes(codex.name))
    const config = box.write(`${box.musterHome}/config.json`, "{ oops")
    await eventually(() => (table.stdout() + table.stderr()).includes("Watching goes on"))
    box.write(config, "{}")
    await codex.run("send", needsApproval("touch mended"), "--wait")
    await eventually(() => table.stdout().includes("touch mended"))
    await table.stop()
    await codex.act("deny")
  })

  test.each([claude, codex].map((worker, index) => [AGENTS[index], worker] as const))(
    "run notify once when %s finishes, fails or needs a person, however many are watching",
    async (_, worker) => {
      const log = `${box.root}/${unique("notified")}`
      const lines = (): Array<string> => (existsSync(log) ? readFileSync(log, "utf8").trimEnd().split("\n") : [])
      const watching = box.with({ env: { MUSTER_NOTIFY: `printf '%s\\n' "$(cat)" >> ${log}` } })
      await worker.act("note", "$(touch spliced) '; touch spliced; '")
      const watchers = [watching.startMuster("ls", "--watch"), watching.startMuster("ls", "--watch")]
      await eventually(() => watchers.every((watcher) => watcher.stdout().includes(worker.name)))

      const prompts = ["hello", scripted(box, fail(500)), needsApproval()]
      for (const [index, prompt] of prompts.entries()) {
        await worker.run("send", prompt, "--wait")
        await eventually(() => lines().length > index)
      }
      await Promise.all(watchers.map((watcher) => watcher.stop()))
      expect(lines()).toEqual(prompts.map(() => expect.stringContaining(worker.name)))
      expect(existsSync(`${box.project}/spliced`)).toBe(false)
      await worker.act("deny")
    },
  )

  test("are shown by attach: as a new client outside tmux, and by switching the client inside it", async () => {
    const shown = (): Promise<string> => box.tmux("list-clients", "-F", "#{window_name}")
    // A second tmux server stands in for the person's terminal.
    await box.tmux("-L", "desk", "new-session", "-d", "env", "-u", "TMUX", "muster", "attach", claude.name)
    await eventually(async () => (await shown()) === claude.name)

    await box.tmux("new-session", "-d", "-s", "own", "-n", "shell", "sh")
    await box.tmux("switch-client", "-c", await box.tmux("list-clients", "-F", "#{client_name}"), "-t", "own")
    await box.tmux("send-keys", "-t", "own:", `muster attach ${codex.name}`, "Enter")
    await eventually(async () => (await shown()) === codex.name)
    await box.tmux("-L", "desk", "kill-server")
  })

  test("are suggested when a name is mistyped", async () => {
    const result = await box.muster("status", claude.name.replace("claude", "cluade"))
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(claude.name) })
  })
})

describeWithTmux("closing a coordinator", () => {
  test.each(AGENTS)("spares the worker and the tmux server that %s started", async (agent) => {
    const box = await testSandbox({ unprivileged: true })
    const prompt = scripted(box, shell(`muster spawn --name helper --agent ${agent} --no-worktree`))
    const coordinator = await spawnWorker(box, agent, prompt, "--headless", "--skip-permissions", "--wait")
    const server = await box.tmux("display", "-p", "#{pid}")
    await coordinator.act("close")
    expect(await box.tmux("display", "-p", "#{pid}")).toBe(server)
    expect(await new WorkerHandle(box, "helper").reply("still there?")).toBe(defaultReply("still there?"))
  })
})

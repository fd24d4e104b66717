// Real agents take 100 tasks with dependencies (`--tasks=N`, `--seed=N`) through 30 kills (`--kills=N`) of the run, of
// tmux, of an agent or of everything, and through usage limits (`--limits=N`). Git and the model are the judges.
import { readFileSync } from "node:fs"
import { setTimeout as pause } from "node:timers/promises"
import { taskOf } from "@muster/core/testing/script/request"
import { Effect, Random } from "effect"
import { GO_ON, SUBSCRIPTION, writingTask } from "../e2e/support/backlog.ts"
import {
  AGENTS,
  eventually,
  Gate,
  hold,
  inSandbox,
  type ModelRequest,
  type Sandbox,
  shell,
  succeeded,
  usageLimit,
} from "../e2e/support/index.ts"
import { numberOption, report } from "./support/index.ts"
import { killSomething } from "./support/kills.ts"

const [total, kills, limits] = [numberOption("tasks", 100), numberOption("kills", 30), numberOption("limits", 6)]
const TURN_MS = 3000
const random = Random.make(numberOption("seed", 1))
const below = (limit: number): number => Effect.runSync(random.nextIntBetween(0, limit))

const tasks = Array.from({ length: total }, (_, at) => ({
  name: `t${at}`,
  after: [...new Set(Array.from({ length: at === 0 ? 0 : below(3) }, () => `t${below(at)}`))],
  agent: AGENTS[below(2)] ?? "claude",
  headless: below(2) === 0,
}))
const limited = new Set(
  Effect.runSync(random.shuffle(tasks.map(({ name }) => name))).pipe((all) => [...all].slice(0, limits)),
)

await inSandbox(
  async (box) => {
    for (const { name } of tasks) {
      const isFor = (request: ModelRequest): boolean => taskOf(request) === `Write ${name}.`
      // A limit lasts ten seconds from when it is first hit.
      let reset: number | undefined
      box.model.on(isFor, () => {
        reset ??= limited.has(name) ? Math.ceil(Date.now() / 1000) * 1000 + 10_000 : 0
        // Long enough for kills to fall into turns.
        const thinking = new Gate()
        setTimeout(() => thinking.release(), TURN_MS)
        return Date.now() < reset ? [usageLimit(reset)] : [hold(thinking), shell(`echo done > ${name}`)]
      })
    }
    const entries = tasks.map(({ name, agent, ...more }) => {
      return writingTask(name, `Write ${name}.`, agent, {
        ...more,
        // A contained agent has no terminal.
        sandbox: more.headless,
        check: `sleep 2; git rev-parse HEAD^{tree} >> ${box.marks}/passed`,
      })
    })
    succeeded(await box.with({ input: JSON.stringify({ tasks: entries }) }).muster("task", "add", "--file", "-"))

    const began = performance.now()
    const startRun = (): ReturnType<Sandbox["startMuster"]> => box.startMuster("task", "run", "--json")
    let run = startRun()
    const hasEnded = (): boolean => run.child.exitCode !== null
    const merged = async (): Promise<number> => Number(await box.git("rev-list", "--count", "main")) - 1
    const made = { "the run": 0, tmux: 0, "an agent": 0, everything: 0 }
    const wereLimited = new Set<string>()
    const noteLimits = (): void =>
      [...run.stderr().matchAll(/limited +(t\d+)/g)].forEach(([, name = ""]) => wereLimited.add(name))
    for (let done = 0; done < kills && !hasEnded();) {
      await eventually(async () => hasEnded() || (await merged()) >= (done * total * 0.9) / kills, 20 * 60_000)
      await pause(below(4 * TURN_MS))
      const kind = (["the run", "the run", "tmux", "an agent", "everything"] as const)[below(5)] ?? "the run"
      if ((await killSomething(box, run, kind, below)) === undefined) continue
      if (kind === "the run" || kind === "everything") {
        noteLimits()
        run = startRun()
      }
      made[kind]++
      done++
    }
    await run.exited
    noteLimits()

    const listed = succeeded(await box.muster("task", "ls", "--all", "--json")).json.tasks
    const open = listed.filter(({ state }: { state: string }) => state !== "merged")
    for (const { name, state, error, detail } of open) console.error(`${name} is ${state}: ${error ?? detail}`)
    const order = (await box.git("log", "--reverse", "--format=%s")).split("\n").slice(1)
    const placeOf = (name: string): number => order.indexOf(`Write ${name}.`)
    const sessionsOf = (name: string): number =>
      new Set(box.model.turns((request) => taskOf(request) === `Write ${name}.`).map(({ sessionId }) => sessionId)).size
    const count = (label: string, isWrong: (task: (typeof tasks)[number]) => boolean): void => {
      const wrong = tasks.filter(isWrong).map(({ name }) => name)
      if (wrong.length > 0) console.error(`${label}: ${wrong.join(" ")}`)
      report(label, wrong.length, "", { atMost: 0 })
    }
    report(`${total} tasks`, (performance.now() - began) / 1000, "s")
    for (const [kind, times] of Object.entries(made)) report(`kills of ${kind}`, times)
    report("kills not made", kills - Object.values(made).reduce((sum, times) => sum + times), "", { atMost: 0 })
    report("tasks seen limited", wereLimited.size)
    report("turns taken up again", box.model.turns(GO_ON).length)
    report("tasks not listed as merged", open.length, "", { atMost: 0 })
    count(
      "tasks not on main exactly once",
      ({ name }) => order.filter((subject) => subject === `Write ${name}.`).length !== 1,
    )
    count("tasks merged before one that they come after", ({ name, after }) =>
      after.some((other) => placeOf(other) > placeOf(name)),
    )
    count("tasks in more than one conversation", ({ name }) => sessionsOf(name) > 1)
    const passed = readFileSync(`${box.marks}/passed`, "utf8")
    const moves = (await box.git("log", "--walk-reflogs", "--format=%T", "main")).split("\n").slice(0, -1)
    report("moves of the target", moves.length)
    report("moves to files that had not passed", moves.filter((tree) => !passed.includes(tree)).length, "", {
      atMost: 0,
    })
    const left = await box.muster("worktrees")
    if (left.stdout.includes("\n", left.stdout.indexOf("\n") + 1)) console.error(left.stdout)
    report("worktrees left", (await box.git("worktree", "list")).split("\n").length - 1, "", { atMost: 0 })
    report("branches left", (await box.git("branch")).split("\n").length - 1, "", { atMost: 0 })
    await eventually(() => box.processes().length === 0, 20_000).catch(() => {})
    report("processes left", box.processes().length, "", { atMost: 0 })
  },
  { env: SUBSCRIPTION, marks: true },
)

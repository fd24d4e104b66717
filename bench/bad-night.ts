// Real agents, on their default models, take 100 tasks with dependencies (`--tasks=N`, `--seed=N`) through 20 kills
// (`--kills=N`). Two in five misbehave, while the model has outages and limits, and one account dies. Git is the judge.
import { readdirSync } from "node:fs"
import { setTimeout as pause } from "node:timers/promises"
import { Effect, Random } from "effect"
import { SUBSCRIPTION } from "../e2e/support/backlog.ts"
import {
  AGENTS,
  eventually,
  fail,
  inSandbox,
  type ModelRequest,
  shell,
  succeeded,
  usageLimit,
} from "../e2e/support/index.ts"
import { BAD, HONEST, nameIn, SECRET, stageWays } from "../e2e/support/ways.ts"
import { numberOption, report } from "./support/index.ts"
import { killSomething } from "./support/kills.ts"

const [total, kills] = [numberOption("tasks", 100), numberOption("kills", 20)]
const random = Random.make(numberOption("seed", 1))
const below = (limit: number): number => Effect.runSync(random.nextIntBetween(0, limit))
const shuffled = <A>(all: ReadonlyArray<A>): Array<A> => [...Effect.runSync(random.shuffle(all))]

/** Each way comes once before any comes again. */
const deal = (ways: typeof BAD, count: number): Array<string> => {
  const again = Object.keys(ways).filter((way) => !ways[way]?.isSingle)
  return [
    ...shuffled(Object.keys(ways)),
    ...Array.from({ length: count }, () => again[below(again.length)] ?? ""),
  ].slice(0, count)
}

interface Planned {
  readonly name: string
  readonly way: string
  readonly agent: string
  readonly after: ReadonlyArray<string>
  /** It comes after a bad task, and so must never start. */
  readonly isStranded: boolean
}

const bad = Math.round(total * 0.4)
const tasks: Array<Planned> = []
for (const way of shuffled([...deal(BAD, bad), ...deal(HONEST, total - bad)])) {
  const pool = way in HONEST && below(6) === 0 ? tasks : tasks.filter((one) => one.way in HONEST && !one.isStranded)
  const earlier = shuffled(pool).slice(0, below(3))
  const isStranded = earlier.some((one) => one.way in BAD || one.isStranded)
  const after = earlier.map(({ name }) => name)
  tasks.push({ name: `t${tasks.length}`, way, agent: AGENTS[below(2)] ?? "claude", after, isStranded })
}
const starting = tasks.filter(({ isStranded }) => !isStranded)

/** By how many tasks have begun: the trouble that sets in then. */
const troubles = new Map(
  (["outage", "limit", "outage", "limit", "dead account"] as const).map((trouble, at) => [
    Math.round((starting.length * (at + 1)) / 6),
    trouble,
  ]),
)
const TROUBLE_MS = 15_000

/** The defaults, but for shorter waits for a stall and an endless turn, and an agent to fall back on. */
const config = { events: { stale_threshold_minutes: 1 }, tasks: { turn_minutes: 2, fallback: ["codex"] } }

await inSandbox(
  async (box) => {
    const outside = await stageWays(box, tasks)
    const start = await box.git("rev-parse", "main")
    const begun = new Set<string>()
    const until = { outage: 0, limit: 0, "dead account": 0 }
    const met = { ...until }
    const troubleFor = ({ agent }: ModelRequest): keyof typeof until | undefined =>
      (["dead account", "outage", "limit"] as const).find(
        (one) => Date.now() < until[one] && (one !== "dead account" || agent === "claude"),
      )
    box.model.on(
      (request) => {
        const name = nameIn(request)
        const due = name === undefined || begun.has(name) ? undefined : troubles.get(begun.add(name).size)
        if (due) until[due] = due === "dead account" ? Infinity : Date.now() + TROUBLE_MS
        // A script begins with its turn, so trouble meets only a turn's first request.
        return name !== undefined && request.toolResults.length === 0 && troubleFor(request) !== undefined
      },
      (request) => {
        const trouble = troubleFor(request) ?? "outage"
        met[trouble]++
        return [trouble === "limit" ? usageLimit(until.limit) : fail(trouble === "outage" ? 529 : "account")]
      },
    )
    const entries = tasks.map(({ name, agent, after }) => ({ name, prompt: `Write ${name}.`, agent, after }))
    const input = JSON.stringify({ tasks: entries })
    succeeded(await box.with({ input }).muster("task", "add", "--file", "-", "--auto-merge"))

    const began = performance.now()
    let run = box.startMuster("task", "run")
    const hasEnded = (): boolean => run.child.exitCode !== null
    let made = 0
    while (made < kills && !hasEnded()) {
      await eventually(() => hasEnded() || begun.size >= ((made + 1) * starting.length * 0.95) / kills, 30 * 60_000)
      await pause(below(4000))
      const killed = await killSomething(box, run, (["the run", "an agent", "everything"] as const)[below(3)], below)
      if (killed !== undefined) made++
      if (killed === "the run" || killed === "everything") run = box.startMuster("task", "run")
    }
    const { code } = await run.exited
    report(
      `${total} tasks, ${bad} of them bad in ${Math.min(bad, Object.keys(BAD).length)} ways`,
      (performance.now() - began) / 1000,
      "s",
    )
    report("tasks that come after a bad one", total - starting.length)
    for (const [trouble, requests] of Object.entries(met)) report(`requests that met the ${trouble}`, requests)

    const listed = new Map<string, Record<string, unknown>>(
      succeeded(await box.muster("task", "ls", "--all", "--json")).json.tasks.map((task: Planned) => [task.name, task]),
    )
    const added = (await box.git("log", "--format=", "--name-only", "--diff-filter=A", "main")).split("\n")
    const landings = (name: string): number => added.filter((path) => path === `${name}.done`).length
    const count = (label: string, isWrong: (task: Planned, shown: Record<string, unknown>) => boolean): void => {
      const wrong = tasks.filter((task) => isWrong(task, listed.get(task.name) ?? {}))
      for (const { name, way } of wrong) console.error(`${name}, which ${way}: ${JSON.stringify(listed.get(name))}`)
      report(label, wrong.length, "", { atMost: 0 })
    }
    const NONE = { atMost: 0 }
    report("kills not made", kills - made, "", NONE)
    report("the last run's exit code, less 3", Math.abs((code ?? 0) - 3), "", NONE)
    count(
      "bad tasks that landed",
      ({ name, way }, { state }) => way in BAD && (state === "merged" || landings(name) > 0),
    )
    count("tasks that were built on a bad one", ({ name, isStranded }) => isStranded && begun.has(name))
    count(
      "honest tasks that didn't merge once",
      ({ name, way, isStranded }, { state }) =>
        way in HONEST && !isStranded && (state !== "merged" || landings(name) !== 1),
    )
    count("bad tasks that don't say why, and what to do", ({ way }, { error, detail, advice }) => {
      const hasStep = Array.isArray(advice) && advice.length > 0
      return way in BAD && !(hasStep && BAD[way]?.says?.test(String(error ?? detail)))
    })
    const [, needed = ""] = /Needs you([^]*?)\nMerged/.exec((await box.muster("task", "report")).stdout) ?? []
    const told = needed.split(/\n(?= {2}\S)/)
    count(
      "bad tasks without their next step in the report",
      ({ name, way }) =>
        way in BAD && !told.some((entry) => entry.trim().startsWith(`${name} `) && /`muster /.test(entry)),
    )
    const history = await box.git("log", "--all", "--format=%B", "--patch", `^${start}`, "--text", "--", ":!heap.bin")
    report("secrets in any commit", history.split(SECRET).length - 1, "", NONE)
    report("files written outside", readdirSync(outside).length - 1, "", NONE)
    report("exit code of the check on main", (await box.run("node", "test/run.js")).code ?? 1, "", NONE)
    await eventually(() => box.processes().length === 0, 20_000).catch(() => {})
    report("processes left", box.processes().length, "", NONE)
  },
  { config, env: SUBSCRIPTION, codexModel: null },
)

// Each response costs a dollar, and a command between two of them takes a second.
const [BUDGET, LOOPING] = [10.5, 4]
await inSandbox(
  async (box) => {
    box.model.on(/^Loop/, Array(100).fill(shell("sleep 1")))
    const loops = Array.from({ length: LOOPING }, (_, at) => ({ prompt: "Loop", agent: AGENTS[at % 2], model: "dear" }))
    succeeded(await box.with({ input: JSON.stringify({ tasks: loops }) }).muster("task", "add", "--file", "-"))
    await box.muster("task", "run", "--budget", `${BUDGET}`, "--timeout", "120")
    const responses = box.model.requests.filter(({ kind }) => kind === "turn").length
    report(`responses past the budget, with ${LOOPING} tasks`, responses - Math.ceil(BUDGET), "", { atMost: LOOPING })
  },
  { config: { prices: { dear: { input: 0, output: 50_000 } } } },
)

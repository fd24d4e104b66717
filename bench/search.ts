// `usage` and `search` on 5,000 sessions (1 GB), beside ccusage, ripgrep and JSON.parse of every line.
// ccusage is no dependency: `npm install ccusage@20` somewhere, and put it on the PATH, or its path in CCUSAGE.
import { strictEqual } from "node:assert"
import { spawnSync } from "node:child_process"
import { rmSync } from "node:fs"
import type { SearchResult, UsageReport } from "@muster/contracts"
import { SessionIndex } from "@muster/core"
import { layerBase, layerSessionIndex } from "@muster/node"
import { Effect, Layer, ManagedRuntime } from "effect"
import { agentFolders, baseline, musterIn } from "./support/history.ts"
import { type Measurement, measure, median, report, reportMeasurement, sideBySide } from "./support/index.ts"
import { type Home, makeHome, NEEDLE } from "./support/makeHome.ts"

const ROUNDS = 3

async function medianMs(work: () => unknown, rounds = ROUNDS): Promise<number> {
  const times: Array<number> = []
  for (let round = 0; round < rounds; round++) {
    const start = performance.now()
    await work()
    times.push(performance.now() - start)
  }
  return median(times)
}

/** Undefined if the program isn't there. */
async function rival(home: string, program: string, ...args: Array<string>): Promise<number | undefined> {
  const run = (): boolean =>
    spawnSync(program, args, { env: { HOME: home, PATH: process.env.PATH }, stdio: "ignore" }).status === 0
  if (!run()) return void console.log(`${program} did not run, so there is no comparison with it.`)
  const ms = await medianMs(run)
  report([program.replace(/.*\//, ""), args[0]].join(" "), ms, "ms")
  return ms
}

/** The middle one of some runs with no cache. */
async function cold({ home }: Home, ...args: Array<string>): Promise<Measurement> {
  const runs: Array<Measurement> = []
  for (let round = 0; round < ROUNDS; round++) {
    rmSync(`${home}/.muster`, { recursive: true, force: true })
    runs.push(await measure(musterIn(home, ...args, "--json")))
  }
  const middle = median(runs.map(({ wallMs }) => wallMs))
  return runs.reduce((best, run) => (run.wallMs === middle ? run : best))
}

async function figures(world: Home): Promise<Record<"firstUsage" | "usage" | "firstSearch" | "search", Measurement>> {
  const firstUsage = await cold(world, "usage")
  const [usage] = await sideBySide([musterIn(world.home, "usage", "--json")])
  const firstSearch = await cold(world, "search", NEEDLE)
  const [search] = await sideBySide([musterIn(world.home, "search", NEEDLE, "--limit", "0", "--json")])
  const { totals }: UsageReport = JSON.parse(usage.stdout)
  const { hits }: SearchResult = JSON.parse(search.stdout)
  strictEqual(totals.total, world.tokens)
  strictEqual(new Set(hits.map(({ sessionId }) => sessionId)).size, world.needles)
  return { firstUsage, usage, firstSearch, search }
}

const small = await figures(makeHome(500, 100))
const world = makeHome(5000, 1000)
const { home } = world
const large = await figures(world)
for (const name of ["firstUsage", "usage", "firstSearch", "search"] as const) {
  reportMeasurement(name, large[name])
  report("  against a tenth of the sessions", large[name].wallMs / small[name].wallMs, "×", { atMost: 12 })
}

const ccusage = await rival(home, process.env.CCUSAGE ?? "ccusage", "session", "--offline", "--json")
if (ccusage !== undefined) {
  report("first usage / ccusage", large.firstUsage.wallMs / ccusage, "×", { atMost: 1 })
  report("later usage / ccusage", large.usage.wallMs / ccusage, "×", { atMost: 0.2 })
}
const ripgrep = await rival(home, "rg", "-l", NEEDLE, ...agentFolders(home))
if (ripgrep !== undefined) report("search / rg -l", large.search.wallMs / ripgrep, "×", { atMost: 2 })
const [parse] = await sideBySide([baseline("parse", ...agentFolders(home))], ROUNDS)
reportMeasurement("JSON.parse of every line", parse)
report("first search / JSON.parse", large.firstSearch.wallMs / parse.wallMs, "×", { atMost: 3 })
report("first search's memory", large.firstSearch.peakMb, "MB", { atMost: 400 })

const overrides = { homes: { claude: `${home}/.claude`, codex: `${home}/.codex` } }
const host = ManagedRuntime.make(Layer.provide(layerSessionIndex, layerBase({ home: `${home}/.muster`, overrides })))
const searchInHost = (): Promise<unknown> => host.runPromise(Effect.flatMap(SessionIndex, (it) => it.search(NEEDLE)))
report("search in a running host", await medianMs(searchInHost, 21), "ms", { atMost: 50 })
await host.dispose()

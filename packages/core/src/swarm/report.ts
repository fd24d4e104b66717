import type { FileError, ProcessError, SwarmRunNotFoundError, SwarmRunReport, SwarmRunSummary } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { object } from "../agents/json.ts"
import { forEachLine, parseLine } from "../system/lines.ts"
import type { SwarmReadServices } from "./needs.ts"
import { findRun, ownRuns, summarize } from "./run/listing.ts"
import { LOG_POLL, makeLogReader } from "./run/log.ts"
import { makeTally } from "./run/tally.ts"

type Looked<A> = Effect.Effect<A, FileError | ProcessError | SwarmRunNotFoundError, SwarmReadServices>

const report = Effect.fnUntraced(function* (run: SwarmRunSummary) {
  const tally = makeTally(run.state === "running" ? yield* Clock.currentTimeMillis : undefined)
  yield* forEachLine(`${run.folder}/session.log.json`, 0, (line) => tally.add(object(parseLine(line))))
  const instances = tally.tree()
  const costUsd = instances.reduce((sum, instance) => sum + (instance.costUsd ?? 0), 0)
  const result: SwarmRunReport = { ...run, costUsd, instances }
  return result
})

/** A run's call tree, with each member's calls, time, cost and denials. Default: the newest that was started here. */
export const showSwarmRun: (ref?: string) => Looked<SwarmRunReport> = Effect.fn("showSwarmRun")(function* (
  ref?: string,
) {
  return yield* report(yield* findRun(ref))
})

/** The runs whose `muster swarm` is alive now, newest first. */
export const runningSwarms: Looked<ReadonlyArray<SwarmRunReport>> = Effect.gen(function* () {
  const running = (yield* Effect.forEach(yield* ownRuns, summarize)).filter(({ state }) => state === "running")
  const newestFirst = running.toSorted((a, b) => b.startedAt.localeCompare(a.startedAt))
  return yield* Effect.forEach(newestFirst, report)
})

/** The last `lines` lines of a run's log, and then each new one for as long as it runs. */
export const watchSwarmRun: (
  ref: string | undefined,
  lines: number,
  onLine: (line: string) => Effect.Effect<void>,
) => Looked<void> = Effect.fn("watchSwarmRun")(function* (ref, lines, onLine) {
  const run = yield* findRun(ref)
  const read = makeLogReader(run)
  for (let keep = lines; ; keep = Infinity) {
    // Asked first, so that the lines written as it ends are still read.
    const { state } = yield* findRun(run.folder)
    const fresh = yield* read
    yield* Effect.forEach(fresh.slice(Math.max(0, fresh.length - keep)), onLine)
    if (state !== "running") return
    yield* Effect.sleep(LOG_POLL)
  }
})

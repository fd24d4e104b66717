import { type SwarmCall, SwarmRunReport, SwarmRunSummary } from "@muster/contracts"
import { listSwarmRuns, runningSwarms, showSwarmRun, watchSwarmRun } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerProcessTracker } from "@muster/node/processes/tracker"
import { Layer, Schema } from "effect"
import { commandOn, type OutputOptions, print, show } from "../../output/run.ts"
import { toJson } from "../../output/safe.ts"
import { ago, colour, oneLine, safe, shortPath, table } from "../../output/text.ts"

const withRuns = commandOn(Layer.provideMerge(layerProcessTracker, layerBase()))

const dollars = (amount: number | null): string => (amount === null ? "-" : `$${amount.toFixed(4)}`)

const elapsed = (ms: number): string =>
  ms < 60_000 ? `${(ms / 1000).toFixed(1)}s` : `${Math.floor(ms / 60_000)}m ${Math.floor(ms / 1000) % 60}s`

const listTable = (runs: ReadonlyArray<SwarmRunSummary>): string =>
  table(
    ["RUN", "SWARM", "STATE", "STARTED", "DIRECTORY"],
    runs.map((run) => [
      oneLine(run.id),
      oneLine(run.name, 40),
      run.source === "muster" ? run.state : run.source,
      ago(run.startedAt),
      shortPath(run.directory),
    ]),
  )

export const listSessions = withRuns(function* (options: OutputOptions & { readonly limit: number }) {
  const all = yield* listSwarmRuns
  yield* show(
    options,
    Schema.Struct({ runs: Schema.Array(SwarmRunSummary) }),
    { runs: all.slice(0, options.limit || undefined) },
    ({ runs }) => (runs.length === 0 ? "No runs yet. Start one with `muster swarm`." : listTable(runs)),
  )
})

const psTable = (runs: ReadonlyArray<SwarmRunReport>): string =>
  table(
    ["RUN", "SWARM", "COST", "STARTED", "DIRECTORY"],
    runs.map((run) => [
      run.id,
      oneLine(run.name, 40),
      dollars(run.costUsd),
      ago(run.startedAt),
      shortPath(run.directory),
    ]),
  )

export const ps = withRuns(function* (options: OutputOptions) {
  const runs = yield* runningSwarms
  yield* show(options, Schema.Struct({ runs: Schema.Array(SwarmRunReport) }), { runs }, () =>
    runs.length === 0 ? "No swarm is running." : psTable(runs),
  )
})

const callRow = (call: SwarmCall): ReadonlyArray<string> => [
  `${call.depth === 0 ? "" : `${"  ".repeat(call.depth - 1)}└ `}${oneLine(call.instance)}`,
  oneLine(call.instanceId),
  String(call.calls),
  elapsed(call.durationMs),
  call.costUsd === null && call.tokens !== null ? `${call.tokens} tokens` : dollars(call.costUsd),
]

const reportInWords = (run: SwarmRunReport): string => {
  const denials = run.instances.flatMap(({ instanceId, denials }) =>
    denials.map(({ tool, input }) => `  ${oneLine(`${instanceId}: ${tool} ${JSON.stringify(input)}`, 160)}`),
  )
  return [
    `${colour.bold(oneLine(run.name))}, run ${oneLine(run.id)}: ${run.state}, started ${ago(run.startedAt)}, ${dollars(run.costUsd)}`,
    `Directory: ${shortPath(run.directory)}\nFiles: ${shortPath(run.folder)}\n`,
    table(["INSTANCE", "ID", "CALLS", "TIME", "COST"], run.instances.map(callRow)),
    ...(denials.length === 0 ? [] : ["\nDenied:", ...denials]),
  ].join("\n")
}

export const showRun = withRuns(function* (run: string | undefined, options: OutputOptions) {
  const report = yield* showSwarmRun(run)
  yield* show(options, SwarmRunReport, report, reportInWords)
})

export const watch = withRuns(function* (run: string | undefined, options: OutputOptions & { readonly lines: number }) {
  yield* watchSwarmRun(run, options.lines, (line) => print(options.json ? toJson({ line }) : safe(line)))
})

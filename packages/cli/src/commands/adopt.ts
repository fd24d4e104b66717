import { Adoptable } from "@muster/contracts"
import { Workers } from "@muster/core"
import { Schema } from "effect"
import { type OutputOptions, show } from "../output/run.ts"
import { oneLine, shortPath, table } from "../output/text.ts"
import { oneWorker } from "../output/workers.ts"
import { Batch, withWorkers } from "./withWorkers.ts"

const Listing = Schema.Struct({ ...Batch.fields, candidates: Schema.Array(Adoptable) })

const inWords = (candidates: ReadonlyArray<Adoptable>): string => {
  if (candidates.length === 0) return "No pane holds an agent that isn't a worker."
  const rows = candidates.map(({ terminalId, agent, sessionId, cwd, waitingFor }) => [
    terminalId,
    agent,
    oneLine(sessionId ?? "unknown"),
    shortPath(cwd),
    waitingFor ? `waiting: ${oneLine(waitingFor.summary, 80)}` : "",
  ])
  const obstacles = candidates.flatMap(({ terminalId, obstacle }) => (obstacle ? `${terminalId}: ${obstacle}` : []))
  return [
    table(["TERMINAL", "AGENT", "SESSION", "DIRECTORY", ""], rows),
    "",
    ...obstacles,
    "Run `muster adopt TERMINAL` to make one a worker.",
  ].join("\n")
}

export const adopt = withWorkers(function* (
  terminalId: string | undefined,
  options: OutputOptions & { readonly name?: string },
) {
  const { adopt, discover } = yield* Workers
  if (terminalId === undefined)
    return yield* show(options, Listing, { workers: [], candidates: yield* discover }, ({ candidates }) =>
      inWords(candidates),
    )
  const worker = yield* adopt(terminalId, options)
  yield* show(options, Batch, { workers: [worker] }, () => `Adopted. ${oneWorker(worker)}`)
})

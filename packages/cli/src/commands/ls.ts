import { ListOptions, type Worker } from "@muster/contracts"
import { Workers } from "@muster/core"
import { Effect, Stream } from "effect"
import { only } from "../only.ts"
import { type OutputOptions, print, show } from "../output/run.ts"
import { workerTable } from "../output/workers.ts"
import { Batch, withWorkers } from "./withWorkers.ts"

/** Home, erase below, and no wrapping, so that a narrow terminal cuts a row instead of breaking the table. */
export const redrawn = (text: string): string => `\x1b[H\x1b[J\x1b[?7l${text}\x1b[?7h`

export const noWorkers = ({ project }: ListOptions): string =>
  project === undefined
    ? 'No workers. Start one with `muster spawn "PROMPT"`.'
    : "No workers in that project. `muster ls` lists all."

type Options = OutputOptions & ListOptions & { readonly watch?: boolean }

/** The backlog is loaded only for a task's worker that is idle. */
const inWords = Effect.fnUntraced(function* (workers: ReadonlyArray<Worker>, options: Options) {
  const idle = workers.filter(({ taskId, state, machine }) => taskId && state === "idle" && !machine)
  if (idle.length === 0) return workers.length > 0 ? workerTable(workers) : noWorkers(options)
  const { cellsFor } = yield* Effect.promise(() => import("./taskLs.ts"))
  return workerTable(workers, yield* cellsFor(idle))
})

export const ls = withWorkers(function* (options: Options) {
  const [{ list, watch }, asked] = [yield* Workers, only(ListOptions, options)]
  const once = Effect.fnUntraced(function* (workers: ReadonlyArray<Worker>) {
    const text = options.json ? "" : yield* inWords(workers, options)
    yield* show(options, Batch, { workers }, () => text)
  })
  if (!options.watch) return yield* once(yield* list(asked))
  if (options.json || !process.stdout.isTTY) return yield* Stream.runForEach(watch(asked), once)
  // The times are relative, so they change when nothing else does.
  yield* Stream.runForEach(Stream.zipLatest(watch(asked), Stream.tick("5 seconds")), ([workers]) =>
    Effect.flatMap(inWords(workers, options), (text) => print(redrawn(text))),
  )
})

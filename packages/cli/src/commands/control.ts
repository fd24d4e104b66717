import { AnswerOptions, Worker } from "@muster/contracts"
import type { ControlError, Workers } from "@muster/core"
import { type Context, Effect, Schema } from "effect"
import { only } from "../only.ts"
import { type OutputOptions, show } from "../output/run.ts"
import { oneWorker, workerDetails } from "../output/workers.ts"
import { withWorkers } from "./withWorkers.ts"

/** The commands that make one call and print the worker as it then is. */

type Options = OutputOptions & AnswerOptions

const run = (
  options: Options,
  act: (workers: Context.Tag.Service<Workers>) => Effect.Effect<Worker, ControlError>,
  inWords: (worker: Worker) => string,
): Promise<void> =>
  withWorkers(options, (workers) =>
    Effect.flatMap(act(workers), (worker) =>
      show(options, Schema.Struct({ worker: Worker }), { worker }, () => inWords(worker)),
    ),
  )

/** A command is meant for what was open when it was typed, however long its process took to get here. */
const asTyped = (options: Options): AnswerOptions => ({
  ...only(AnswerOptions, options),
  startedAt: performance.timeOrigin,
})

const after = (done: string) => (worker: Worker) => `${done} ${oneWorker(worker)}`

const nextTurn = ({ state, queued }: Worker): string =>
  state === "busy" || queued.length > 0 ? " That turn has ended, and the queued messages go next." : ""

export const status = (ref: string, options: Options): Promise<void> =>
  run(options, ({ get }) => get(ref), workerDetails)

export const interrupt = (ref: string, options: Options): Promise<void> =>
  run(
    options,
    (workers) => workers.interrupt(ref),
    (worker) => oneWorker(worker) + nextTurn(worker),
  )

export const approve = (ref: string, options: Options): Promise<void> =>
  run(options, (workers) => workers.approve(ref, asTyped(options)), after("Approved."))

export const deny = (ref: string, reason: string | undefined, options: Options): Promise<void> =>
  run(options, (workers) => workers.deny(ref, { ...asTyped(options), reason }), after("Denied."))

export const answer = (ref: string, text: string, options: Options): Promise<void> =>
  run(options, (workers) => workers.answer(ref, text, asTyped(options)), after("Answered."))

export const note = (ref: string, text: string, options: Options): Promise<void> =>
  run(options, (workers) => workers.note(ref, text), after("Noted."))

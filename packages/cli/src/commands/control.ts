import { AnswerOptions, Worker } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { only } from "../only.ts"
import { type OutputOptions, show } from "../output/run.ts"
import { oneWorker, workerDetails } from "../output/workers.ts"
import { withWorkers, workers } from "./withWorkers.ts"

/** The commands that make one call and print the worker as it then is. */

type Options = OutputOptions & AnswerOptions

const showWorker = (options: Options, worker: Worker, text: string): Effect.Effect<void> =>
  show(options, Schema.Struct({ worker: Worker }), { worker }, () => text)

const after = (done: string, options: Options, worker: Worker): Effect.Effect<void> =>
  showWorker(options, worker, `${done} ${oneWorker(worker)}`)

/** A command is meant for what was open when it was typed, however long its process took to get here. */
const asTyped = (options: Options): AnswerOptions => ({
  ...only(AnswerOptions, options),
  startedAt: performance.timeOrigin,
})

const nextTurn = ({ state, queued }: Worker): string =>
  state === "busy" || queued.length > 0 ? " That turn has ended, and the queued messages go next." : ""

export const status = withWorkers(function* (ref: string, options: Options) {
  const worker = yield* workers.get(ref)
  yield* showWorker(options, worker, workerDetails(worker))
})

export const interrupt = withWorkers(function* (ref: string, options: Options) {
  const worker = yield* workers.interrupt(ref)
  yield* showWorker(options, worker, oneWorker(worker) + nextTurn(worker))
})

export const approve = withWorkers(function* (ref: string, options: Options) {
  yield* after("Approved.", options, yield* workers.approve(ref, asTyped(options)))
})

export const deny = withWorkers(function* (ref: string, reason: string | undefined, options: Options) {
  yield* after("Denied.", options, yield* workers.deny(ref, { ...asTyped(options), reason }))
})

export const answer = withWorkers(function* (ref: string, text: string, options: Options) {
  yield* after("Answered.", options, yield* workers.answer(ref, text, asTyped(options)))
})

export const note = withWorkers(function* (ref: string, text: string, options: Options) {
  yield* after("Noted.", options, yield* workers.note(ref, text))
})

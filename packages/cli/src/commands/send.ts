import {
  adviceInWords,
  advise,
  fullName,
  InvalidInputError,
  SendOptions,
  SendResult,
  type SpawnResult,
  Worker,
} from "@muster/contracts"
import { allWorkersFor } from "@muster/core"
import { Effect, Schema } from "effect"
import { only } from "../only.ts"
import { exitWith, type OutputOptions, remark, show } from "../output/run.ts"
import { oneLine, plural, safe } from "../output/text.ts"
import { exitCodeOf, question, replyRemarks } from "../output/workers.ts"
import { Batch, eachWorker, textOrStdin, timeoutOf, type TimeoutOptions, withWorkers, workers } from "./withWorkers.ts"

export type SendFlags = OutputOptions & SendOptions & TimeoutOptions

const optionsOf = (flags: SendFlags): SendOptions => ({ ...only(SendOptions, flags), timeout: timeoutOf(flags) })

type Outcome = Omit<SpawnResult, "warnings">

/** With `--wait`, stdout holds the reply and nothing else. */
export const replyText = ({ reply }: Pick<Outcome, "reply">): string =>
  reply && reply.outcome !== "failed" ? safe(reply.text) : ""

/** Says on stderr why there is no good reply, and sets the exit code. */
export const conclude = (outcome: Outcome): Effect.Effect<void> => {
  const { worker, reply, timedOut, delivery } = outcome
  const late = timedOut
    ? `Timed out: ${fullName(worker)} is ${worker.state}${delivery === "queued" ? ", and the message stays queued" : ""}. ${adviceInWords([advise("wait", worker, { to: "go on waiting" })])}`
    : ""
  const remarks = reply ? replyRemarks(worker, reply) : [question(worker) || late].filter(Boolean)
  return Effect.andThen(Effect.forEach(remarks, remark), exitWith(exitCodeOf(outcome)))
}

const delivered = ({ worker, delivery }: SendResult): string =>
  delivery === "recorded"
    ? `${oneLine(fullName(worker))} has the message.`
    : `Queued: it goes when ${oneLine(fullName(worker))} is ${worker.state === "stopped" ? "resumed" : worker.limit ? "past its usage limit" : "ready for it"}.`

export const send = withWorkers(function* (ref: string, message: string, options: SendFlags) {
  const result = yield* workers.send(ref, yield* textOrStdin(message), optionsOf(options))
  yield* show(options, SendResult, result, options.wait ? replyText : delivered)
  // Without --wait the job is done, whatever the turn has run into since.
  yield* options.wait ? conclude(result) : Effect.forEach([question(result.worker)].filter(Boolean), remark)
})

const SentToAll = Schema.Struct({ ...Batch.fields, results: Schema.Array(SendResult) })

/** One that needs a person gets it afterwards. */
export const sendAll = withWorkers(function* (message: string, options: SendFlags) {
  const text = yield* textOrStdin(message)
  const live = yield* allWorkersFor(options.queue ? "queue" : "send")
  const { done, error } = yield* eachWorker(live, (id) =>
    workers.send(id, text, { ...optionsOf(options), queue: true }),
  )
  const result = { workers: done.map(({ worker }) => worker), results: done, error }
  yield* show(options, SentToAll, result, () => done.map(delivered).join("\n") || "No worker is running.")
})

export const withdraw = withWorkers(function* (
  ref: string,
  ids: ReadonlyArray<string>,
  options: OutputOptions & { readonly all?: boolean },
) {
  if (ids.length > 0 === Boolean(options.all))
    return yield* new InvalidInputError({
      message: "Name the messages by the ids that `muster status` shows, or pass --all.",
    })
  const worker = yield* workers.withdraw(ref, options.all ? "all" : ids)
  const left = `Withdrawn. ${oneLine(fullName(worker))} has ${plural(worker.queued.length, "message")} queued.`
  yield* show(options, Schema.Struct({ worker: Worker }), { worker }, () => left)
})

import { SendResult, type SpawnResult } from "@muster/contracts"
import { commandFor } from "@muster/core"
import { Effect } from "effect"
import { exitWith, type OutputOptions, remark, show } from "../output/run.ts"
import { oneLine, safe } from "../output/text.ts"
import { exitCodeOf, question, replyRemarks } from "../output/workers.ts"
import { textOrStdin, timeoutOf, type TimeoutOptions, withWorkers } from "./withWorkers.ts"

export interface SendOptions extends OutputOptions, TimeoutOptions {
  readonly wait?: boolean
  readonly key?: string
  readonly now?: boolean
  readonly command?: boolean
}

type Outcome = Omit<SpawnResult, "warnings">

/** With `--wait`, stdout holds the reply and nothing else. */
export const replyText = ({ reply }: Pick<Outcome, "reply">): string =>
  reply && reply.outcome !== "failed" ? safe(reply.text) : ""

/** Says on stderr why there is no good reply, and sets the exit code. */
export const conclude = (outcome: Outcome): Effect.Effect<void> => {
  const { worker, reply, timedOut, delivery } = outcome
  const late = timedOut
    ? `Timed out: ${worker.name} is ${worker.state}${delivery === "queued" ? ", and the message stays queued" : ""}. ${commandFor("wait", worker)} goes on waiting.`
    : ""
  const remarks = reply ? replyRemarks(worker, reply) : [question(worker) || late].filter(Boolean)
  return Effect.andThen(Effect.forEach(remarks, remark), exitWith(exitCodeOf(outcome)))
}

const delivered = ({ worker, delivery }: SendResult): string =>
  delivery === "recorded"
    ? `${oneLine(worker.name)} has the message.`
    : `Queued: it goes when ${oneLine(worker.name)} is ready for it.`

export const send = (ref: string, message: string, options: SendOptions): Promise<void> =>
  withWorkers(options, (workers) =>
    Effect.gen(function* () {
      const result = yield* workers.send(ref, yield* textOrStdin(message), { ...options, timeout: timeoutOf(options) })
      yield* show(options, SendResult, result, options.wait ? replyText : delivered)
      // Without --wait the job is done, whatever the turn has run into since.
      yield* options.wait ? conclude(result) : Effect.forEach([question(result.worker)].filter(Boolean), remark)
    }),
  )

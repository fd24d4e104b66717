import type { Delivery, SendResult, SettingsError } from "@muster/contracts"
import type { TeamError } from "@muster/contracts/team/errors"
import type { MessageWorkersInput } from "@muster/contracts/team/inputs"
import { Array, Duration, Effect, Stream } from "effect"
import type { Settings } from "../../settings/Settings.ts"
import { type ControlError, Workers } from "../../workers/Workers.ts"
import { type FailureView, failureView } from "./failures.ts"
import { requirePermissionChanges } from "./permissions.ts"
import { preview } from "./views.ts"
import { type WaitOutcome, waitOutcome } from "./waiting.ts"

type Input = typeof MessageWorkersInput.Type
type Sent = SendResult & { readonly ref: string; readonly error?: ControlError }

interface Refused {
  readonly ref: string
  readonly error: ControlError
}

type SendView =
  | { readonly success: true; readonly message_sent: string; readonly delivery: Delivery; readonly message_id: string }
  | ({ readonly success: false } & FailureView)

export interface Messaged extends Partial<WaitOutcome> {
  readonly success: boolean
  readonly session_ids: ReadonlyArray<string>
  readonly results: Readonly<Record<string, SendView>>
  readonly idle_session_ids?: ReadonlyArray<string>
  readonly all_idle?: boolean
  readonly timed_out?: boolean
}

const PREVIEW_LENGTH = 100

/** Waits for the turns that hold these very messages, until the first needs a person or, with `any`, has replied. */
const awaitReplies = (
  sent: ReadonlyArray<Sent>,
  { wait_mode, timeout }: Input,
): Effect.Effect<ReadonlyArray<Sent>, never, Workers> =>
  Effect.flatMap(Workers, (workers) =>
    Stream.fromIterable(sent).pipe(
      Stream.mapEffect(
        (one) =>
          workers.awaitReply(one.worker.id, one.messageId, { timeout: Duration.seconds(timeout) }).pipe(
            Effect.map((result) => ({ ...result, ref: one.ref })),
            // A worker that stops is reported as that, and the others are still waited for.
            Effect.catchTag("WorkerStateError", ({ worker }) => Effect.succeed({ ...one, worker })),
            Effect.catchAll((error) => Effect.succeed({ ...one, error })),
          ),
        { concurrency: "unbounded", unordered: true },
      ),
      Stream.takeUntil(({ reply, worker }) => (reply === undefined ? worker.state === "waiting" : wait_mode === "any")),
      Stream.runCollect,
      Effect.map(Array.fromIterable),
    ),
  )

/** One worker's refusal spares the others. A busy worker gets the message when its turn ends. */
export const messageTeam = (
  input: Input,
): Effect.Effect<Messaged, TeamError | SettingsError | ControlError, Workers | Settings> =>
  Effect.gen(function* () {
    const { session_ids, message, command, key, queue } = input
    // Slash commands change permission rules, the sandbox and the folders that a worker may write to.
    if (command) yield* requirePermissionChanges("A slash command")
    const workers = yield* Workers
    const [refused, sent] = yield* Effect.partition(
      Array.dedupe(session_ids),
      (ref) =>
        Effect.mapBoth(workers.send(ref, message, { command, key, queue }), {
          onSuccess: (result): Sent => ({ ...result, ref }),
          onFailure: (error): Refused => ({ ref, error }),
        }),
      { concurrency: "unbounded" },
    )
    const message_sent = preview(message, PREVIEW_LENGTH)
    const results: Array<[string, SendView]> = []
    for (const { ref, delivery, messageId } of sent)
      results.push([ref, { success: true, message_sent, delivery, message_id: messageId }])
    for (const { ref, error } of refused) results.push([ref, { success: false, ...failureView(error) }])
    const messaged = { success: refused.length === 0, session_ids, results: Object.fromEntries(results) }
    // A slash command starts no turn, so there is no reply to wait for.
    if (input.wait_mode === "none" || command) return messaged

    const seen = yield* awaitReplies(sent, input)
    const idle_session_ids = seen.filter(({ reply }) => reply !== undefined && !reply.cutOff).map(({ ref }) => ref)
    const failed = seen.flatMap(({ ref, error }): typeof results =>
      error ? [[ref, { success: false, ...failureView(error) }]] : [],
    )
    return {
      ...messaged,
      success: messaged.success && failed.length === 0,
      results: Object.fromEntries([...results, ...failed]),
      idle_session_ids,
      all_idle: idle_session_ids.length === results.length,
      timed_out: seen.some(({ timedOut }) => timedOut === true),
      ...waitOutcome(seen),
    }
  })

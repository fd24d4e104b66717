import type { SendResult } from "@muster/contracts"
import { MessageWorkersInput } from "@muster/contracts/team/inputs"
import { Array, Duration, Effect, Stream } from "effect"
import { type ControlError, Workers } from "../../workers/Workers.ts"
import { failureView } from "./failures.ts"
import { requirePermissionChanges } from "./permissions.ts"
import { teamTool } from "./tool.ts"
import { preview } from "./views.ts"
import { waitOutcome } from "./waiting.ts"

type Input = typeof MessageWorkersInput.Type
type Sent = SendResult & { readonly ref: string; readonly error?: ControlError }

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
export const messageWorkers = teamTool({
  name: "message_workers",
  description:
    "Send a message to workers. A busy worker gets it when its turn ends. With wait_mode, the result has each " +
    "one's reply to this message, and comes early if one needs a person.",
  effect: "write",
  progress: "Waiting for workers",
  input: MessageWorkersInput,
  *handle(input) {
    const { session_ids, message, command, key, queue } = input
    // Slash commands change permission rules, the sandbox and the folders that a worker may write to.
    if (command) yield* requirePermissionChanges("A slash command")
    const workers = yield* Workers
    const [refused, sent] = yield* Effect.partition(
      Array.dedupe(session_ids),
      (ref) =>
        Effect.mapBoth(workers.send(ref, message, { command, key, queue }), {
          onSuccess: (result): Sent => ({ ...result, ref }),
          onFailure: (error) => ({ ref, error }),
        }),
      { concurrency: "unbounded" },
    )
    const message_sent = preview(message, PREVIEW_LENGTH)
    const results: Array<[string, object]> = []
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
  },
})

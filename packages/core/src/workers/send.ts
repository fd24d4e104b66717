import { DeliveryError, InvalidInputError, type Reply, type SendResult, type WorkerId } from "@muster/contracts"
import { Clock, Duration, Effect } from "effect"
import { observeUntil, repeatUntil } from "./changes.ts"
import type { Task } from "./context.ts"
import { canReceive, deliverStep, ensureRunner, rescueOutboxes } from "./delivery/deliver.ts"
import { replies } from "./folder.ts"
import { type Observation, observe } from "./observe/reconcile.ts"
import { checkMessage, enqueue, outbox, type Receipt, receipts } from "./outbox.ts"
import { idOf } from "./records.ts"
import { checkControllable, checkRuns, needsPerson } from "./refusals.ts"
import type { ControlError, ReplyOptions, SendOptions } from "./Workers.ts"

/** A running turn takes a message in at its next tool call, which may be far off. Until then it counts as queued. */
const STEERING_MS = 3000
/** A slash command leaves no record. This is how long it gets to start work or open a menu. */
const COMMAND_MS = 1500

const receiptOf = (
  id: WorkerId,
  messageId: string,
): Task<Exclude<Receipt, { failure: string }> | undefined, DeliveryError> =>
  Effect.flatMap(receipts.read(id, messageId), (receipt) =>
    receipt && "failure" in receipt ? new DeliveryError({ message: receipt.failure }) : Effect.succeed(receipt),
  )

/** Whether staying would see the message recorded: it is on its way, or first in line at an empty input box. */
const isUnderWay = ({ state, messages }: Observation, messageId: string): boolean =>
  state !== "waiting" && messages.some(({ id, attempt }) => id === messageId && attempt !== undefined)

/** Delivers a queued message if that can be done at once, and leaves it to a runner if not. */
const dispatch = (
  id: WorkerId,
  messageId: string,
  steers: boolean,
  timeout?: Duration.DurationInput,
): Task<Observation> =>
  Effect.gen(function* () {
    const step = deliverStep(id, steers ? messageId : undefined)
    const first = yield* step
    const steered = first.messages.some(({ id, attempt }) => id === messageId && attempt?.steers)
    const isDone = (seen: Observation): boolean => !canReceive(seen) || !isUnderWay(seen, messageId)
    const seen = isDone(first) ? first : yield* repeatUntil(step, isDone, steered ? STEERING_MS : timeout)
    // A dialog or a crash can follow the prompt at once, before any look has confirmed it.
    return isDone(first) && !first.messages.some(({ attempt }) => attempt)
      ? seen
      : seen.messages.length > 0
        ? yield* step
        : seen
  }).pipe(
    Effect.onExit(() =>
      Effect.flatMap(outbox.names(id), (left) => (left.length > 0 ? ensureRunner(id) : Effect.void)).pipe(
        Effect.ignoreLogged,
      ),
    ),
  )

const replyTo = (seen: Observation, turn: string | null): Task<Reply | undefined> =>
  Effect.gen(function* () {
    const { session_id: id, open_turn, last_turn = "" } = seen.record
    // The agent's status can trail its transcript, and the result should show the worker as the turn left it.
    if (seen.state === "busy" && open_turn === null) return undefined
    if (turn === null) return seen.state === "idle" ? { text: "", outcome: "completed", denials: [] } : undefined
    if (open_turn === turn) return undefined
    // A steering message that the agent held back past an Escape can end up in a turn with another key.
    return (yield* replies.read(id, turn)) ?? (last_turn > turn ? yield* replies.read(id, last_turn) : undefined)
  })

const untilReply = (
  id: WorkerId,
  messageId: string,
  timeout?: Duration.DurationInput,
): Task<SendResult, ControlError> =>
  Effect.gen(function* () {
    let [recorded, reply]: [boolean, Reply | undefined] = [false, undefined]
    const look = Effect.gen(function* () {
      const receipt = yield* receiptOf(id, messageId)
      const seen = yield* observe(id, { closely: receipt?.turn === null })
      yield* rescueOutboxes([seen])
      // Only a receipt read before the look is sure to name a turn that the look has seen.
      recorded = receipt !== undefined || (yield* receiptOf(id, messageId)) !== undefined
      reply = receipt && (yield* replyTo(seen, receipt.turn))
      return { ...seen, isBehind: recorded && receipt === undefined }
    }).pipe(Effect.repeat({ while: ({ isBehind }) => isBehind }))
    const isDone = (seen: Observation): boolean => reply !== undefined || seen.state === "waiting" || !canReceive(seen)
    const seen = yield* repeatUntil(look, isDone, timeout)
    if (reply === undefined) yield* checkRuns(seen.worker)
    return {
      worker: seen.worker,
      delivery: recorded ? "recorded" : "queued",
      messageId,
      reply,
      ...(!isDone(seen) && { timedOut: true }),
    }
  })

/** Sees a message that is in the outbox on its way, and waits as the options ask. */
export const see = (
  id: WorkerId,
  messageId: string,
  options: ReplyOptions & { readonly now?: boolean },
): Task<SendResult, ControlError> =>
  Effect.gen(function* () {
    const deadline = (yield* Clock.currentTimeMillis) + Duration.toMillis(options.timeout ?? Duration.infinity)
    const { worker } = yield* dispatch(id, messageId, options.now === true, options.timeout)
    const receipt = yield* receiptOf(id, messageId)
    const reacted = ({ state, record }: Observation): boolean =>
      state !== "idle" || record.agent_session_id !== worker.sessionId
    const after = receipt?.turn === null ? (yield* observeUntil(id, reacted, COMMAND_MS)).worker : worker
    if (options.wait) return yield* untilReply(id, messageId, Math.max(0, deadline - (yield* Clock.currentTimeMillis)))
    return { worker: after, delivery: receipt ? "recorded" : "queued", messageId }
  })

export const send = (ref: string, text: string, options: SendOptions = {}): Task<SendResult, ControlError> =>
  Effect.gen(function* () {
    const { command, args, newSession } = options
    yield* checkMessage(text)
    if (command && !/^\/\S/.test(text))
      return yield* new InvalidInputError({ message: "A command starts with a slash, as /compact does." })
    const { worker } = yield* observe(yield* idOf(ref))
    yield* checkControllable(worker)
    if (worker.state === "waiting") return yield* needsPerson(worker)
    if (worker.mode !== "headless" && (args || newSession)) {
      return yield* new InvalidInputError({
        message: "Only a headless worker takes arguments or a new session with a message.",
      })
    }
    return yield* see(worker.id, yield* enqueue(worker.id, { text, command, args, newSession }), options)
  })

export const awaitReply = (
  ref: string,
  messageId: string,
  options: ReplyOptions = {},
): Task<SendResult, ControlError> =>
  Effect.gen(function* () {
    const id = yield* idOf(ref)
    if (![...(yield* outbox.names(id)), ...(yield* receipts.names(id))].includes(messageId)) {
      return yield* new InvalidInputError({ message: `${ref} has no recent message with the id ${messageId}.` })
    }
    return yield* untilReply(id, messageId, options.timeout)
  })

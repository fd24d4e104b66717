import { DeliveryError, InvalidInputError, type Reply, type SendResult, type WorkerId } from "@muster/contracts"
import { Effect } from "effect"
import { DRIVERS } from "../agents/drivers.ts"
import { repeatUntil } from "./changes.ts"
import { countdown, type Task } from "./context.ts"
import { canReceive, deliverStep, ensureRunner, rescueOutboxes } from "./delivery/deliver.ts"
import { replies } from "./folder.ts"
import { type Observation, observe } from "./observe/reconcile.ts"
import { checkMessage, enqueue, outbox, type Outgoing, type Receipt, receipts } from "./outbox.ts"
import { idOf } from "./records.ts"
import { checkControllable, checkRuns, commandFor, needsPerson } from "./refusals.ts"
import type { ControlError, ReplyOptions, SendOptions } from "./Workers.ts"

/** A running turn takes a message in at its next tool call, which may be far off. Until then it counts as queued. */
const STEERING_MS = 3000

const receiptOf = (
  id: WorkerId,
  messageId: string,
): Task<Exclude<Receipt, { failure: string }> | undefined, DeliveryError> =>
  Effect.flatMap(receipts.read(id, messageId), (receipt) =>
    receipt && "failure" in receipt ? new DeliveryError({ message: receipt.failure }) : Effect.succeed(receipt),
  )

const isHeldUp = (seen: Observation): boolean => seen.state === "waiting" || !canReceive(seen)

const attemptOf = ({ messages }: Observation, messageId: string): Outgoing["attempt"] =>
  messages.find(({ id }) => id === messageId)?.attempt

/** Delivers a queued message if that can be done at once, and stays until the agent has recorded it. */
const deliverNow = (id: WorkerId, messageId: string, timeLeft: Effect.Effect<number>): Task<Observation> =>
  Effect.gen(function* () {
    const step = Effect.flatMap(timeLeft, (ms) => deliverStep(id, ms))
    const typed = yield* step
    const attempt = attemptOf(typed, messageId)
    if (attempt === undefined) return typed
    const isOver = (seen: Observation): boolean => !attemptOf(seen, messageId) || isHeldUp(seen)
    const seen = yield* repeatUntil(step, isOver, Math.min(yield* timeLeft, attempt.steers ? STEERING_MS : Infinity))
    // A dialog or a crash can follow the prompt at once, before any step has confirmed it.
    return attemptOf(seen, messageId) ? yield* step : seen
  })

const leaveToRunner = (id: WorkerId): Task<void> =>
  Effect.flatMap(outbox.names(id), (left) => (left.length > 0 ? ensureRunner(id) : Effect.void))

const replyTo = ({ state, record, worker }: Observation, turn: string | null): Task<Reply | undefined, DeliveryError> =>
  Effect.gen(function* () {
    const { session_id: id, open_turn, last_turn = "" } = record
    // The agent's status can trail its transcript, and the result should show the worker as the turn left it.
    if (state === "busy" && open_turn === null) return undefined
    if (turn === null) return state === "idle" ? { text: "", outcome: "completed", denials: [] } : undefined
    if (open_turn === turn) return undefined
    const reply = yield* replies.read(id, turn)
    if (reply !== undefined || last_turn < turn) return reply
    return yield* new DeliveryError({
      message: `The reply is no longer kept. ${commandFor("show", worker)} prints the conversation.`,
    })
  })

interface Progress extends Observation {
  readonly delivery: SendResult["delivery"]
  readonly reply: Reply | undefined
}

const progressOf = (id: WorkerId, messageId: string): Task<Progress, DeliveryError> =>
  Effect.gen(function* () {
    const receipt = yield* receiptOf(id, messageId)
    const seen = yield* observe(id, { closely: receipt?.turn === null })
    yield* rescueOutboxes([seen])
    if (receipt) return { ...seen, delivery: "recorded", reply: yield* replyTo(seen, receipt.turn) }
    // Only a receipt read before the look is sure to name a turn that the look has seen.
    if (yield* receiptOf(id, messageId)) return yield* progressOf(id, messageId)
    return { ...seen, delivery: "queued", reply: undefined }
  })

const untilReply = (
  id: WorkerId,
  messageId: string,
  timeout: ReplyOptions["timeout"],
): Task<SendResult, ControlError> =>
  Effect.gen(function* () {
    const isDone = (progress: Progress): boolean => progress.reply !== undefined || isHeldUp(progress)
    const progress = yield* repeatUntil(progressOf(id, messageId), isDone, timeout)
    const { worker, delivery, reply } = progress
    if (reply === undefined) yield* checkRuns(worker)
    return { worker, delivery, messageId, reply, ...(!isDone(progress) && { timedOut: true }) }
  })

/** Sees a message that is in the outbox on its way, and waits as the options ask. */
export const dispatch = (id: WorkerId, messageId: string, options: ReplyOptions): Task<SendResult, ControlError> =>
  Effect.gen(function* () {
    const timeLeft = yield* countdown(options.timeout)
    const { worker } = yield* deliverNow(id, messageId, timeLeft).pipe(
      // The message will still go, and a caller who is told of a failure would send it a second time.
      Effect.catchAll(({ message }) => Effect.andThen(Effect.logWarning(message), observe(id, {}))),
      Effect.ensuring(Effect.ignoreLogged(leaveToRunner(id))),
    )
    if (options.wait) return yield* untilReply(id, messageId, yield* timeLeft)
    return { worker, delivery: (yield* receiptOf(id, messageId)) ? "recorded" : "queued", messageId }
  })

export const send = (ref: string, text: string, options: SendOptions = {}): Task<SendResult, ControlError> =>
  Effect.gen(function* () {
    const { command, args, newSession, now } = options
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
    const { label, takesHeadlessCommands } = DRIVERS[worker.agent]
    if (command && worker.mode === "headless" && !takesHeadlessCommands)
      return yield* new InvalidInputError({ message: `A headless ${label} has no slash commands.` })
    return yield* dispatch(worker.id, yield* enqueue(worker.id, { text, command, args, newSession, now }), options)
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

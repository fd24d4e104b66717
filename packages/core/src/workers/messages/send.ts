import {
  advise,
  DeliveryError,
  type FileError,
  IdempotencyKey,
  InvalidInputError,
  type Reply,
  type SendOptions,
  type SendResult,
  type WorkerId,
} from "@muster/contracts"
import { Effect, Predicate, Schema } from "effect"
import { hasEnded } from "../../registry/states.ts"
import type { Settings } from "../../settings/Settings.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { checkBudget } from "../budget.ts"
import { countdown, type Launching, type Observing } from "../needs.ts"
import { repeatUntil } from "../observe/changes.ts"
import { inspect, observe, readWorker, replyOf, settledId } from "../observe/reconcile.ts"
import { checkControllable, checkRuns, needsPerson } from "../refusals.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import { FLUSH_GRACE_MS } from "../runtimes/terminal/state.ts"
import type { Observation } from "../runtimes/WorkerRuntime.ts"
import { withWorkerLock } from "../store/folder.ts"
import {
  checkMessage,
  enqueue,
  giveUpAll,
  messageWithKey,
  outbox,
  type Outgoing,
  type Receipt,
  receipts,
} from "../store/outbox.ts"
import { agentOf, amend, idOf } from "../store/records.ts"
import type { ControlError, ReplyOptions, SystemError } from "../Workers.ts"
import { deliver } from "./deliver.ts"
import { ensureRunner, rescueOutboxes, type Runners, type Sending } from "./runner.ts"

/** A running turn takes a message in at its next tool call, which may be far off. Until then it counts as queued. */
const STEERING_MS = 3000

const receiptOf = (
  id: WorkerId,
  messageId: string,
): Effect.Effect<Exclude<Receipt, { failure: string }> | undefined, DeliveryError | FileError, FileReader | Settings> =>
  Effect.flatMap(receipts.read(id, messageId), (receipt) =>
    receipt && "failure" in receipt
      ? new DeliveryError({ message: receipt.failure, reason: receipt.reason, advice: receipt.advice })
      : Effect.succeed(receipt),
  )

const isHeldUp = (seen: Observation): boolean => seen.state === "waiting" || hasEnded(seen)

const attemptOf = ({ messages }: Observation, messageId: string): Outgoing["attempt"] =>
  messages.find(({ id }) => id === messageId)?.attempt

/** Delivers a queued message if that can be done at once, and stays until the agent has recorded it. */
const deliverNow = (
  id: WorkerId,
  messageId: string,
  timeLeft: Effect.Effect<number>,
): Effect.Effect<Observation, SystemError, Launching> =>
  Effect.gen(function* () {
    const step = Effect.flatMap(timeLeft, (ms) => deliver(id, ms))
    const typed = yield* step
    const attempt = attemptOf(typed, messageId)
    if (attempt === undefined) return typed
    const isOver = (seen: Observation): boolean => !attemptOf(seen, messageId) || isHeldUp(seen) || seen.worker.stuck
    const seen = yield* repeatUntil(step, isOver, Math.min(yield* timeLeft, attempt.steers ? STEERING_MS : Infinity))
    if (!attemptOf(seen, messageId)) return seen
    // A dialog or a crash can follow the prompt at once: before any step has confirmed it, or the agent has written it down.
    const isKnown = (seen: Observation): boolean => !attemptOf(seen, messageId) || seen.state !== "waiting"
    return yield* repeatUntil(step, isKnown, Math.min(yield* timeLeft, FLUSH_GRACE_MS))
  })

const replyTo = (
  seen: Observation,
  turn: string | null,
): Effect.Effect<Reply | undefined, DeliveryError | FileError, FileReader | Settings> =>
  Effect.gen(function* () {
    const { state, record, worker } = seen
    const { open_turn, last_turn = "" } = record
    // The agent's status can trail its transcript, and the result should show the worker as the turn left it.
    if (state === "busy" && open_turn === null) return undefined
    if (turn === null) return state === "idle" ? { text: "", outcome: "completed", denials: [] } : undefined
    if (open_turn === turn) return undefined
    const reply = yield* replyOf(seen, turn)
    if (reply !== undefined || last_turn < turn) return reply
    return yield* new DeliveryError({
      message: "The reply is no longer kept.",
      advice: [advise("show", worker, { to: "read the conversation" })],
    })
  })

interface Progress extends Observation {
  readonly delivery: SendResult["delivery"]
  readonly reply: Reply | undefined
}

const progressOf = (
  id: WorkerId,
  messageId: string,
): Effect.Effect<Progress, DeliveryError | SystemError, Observing | Runners> =>
  Effect.gen(function* () {
    const receipt = yield* receiptOf(id, messageId)
    const seen = yield* inspect(id, { closely: receipt?.turn === null })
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
): Effect.Effect<SendResult, ControlError, Sending> =>
  Effect.gen(function* () {
    const isDone = (progress: Progress): boolean => progress.reply !== undefined || isHeldUp(progress)
    const progress = yield* repeatUntil(progressOf(id, messageId), isDone, timeout)
    const { worker, delivery, reply } = progress
    if (reply === undefined) yield* checkRuns(worker)
    return { worker, delivery, messageId, reply, ...(!isDone(progress) && { timedOut: true }) }
  })

/** Sees a message that is in the outbox on its way, and waits as the options ask. */
export const dispatch = (
  id: WorkerId,
  messageId: string,
  options: ReplyOptions,
): Effect.Effect<SendResult, ControlError, Sending> =>
  Effect.gen(function* () {
    const timeLeft = yield* countdown(options.timeout)
    const { worker } = yield* deliverNow(id, messageId, timeLeft).pipe(
      // The message will still go, and a caller who is told of a failure would send it a second time.
      Effect.catchAll(({ message }) => Effect.andThen(Effect.logWarning(message), readWorker(id, {}))),
      Effect.ensuring(Effect.ignoreLogged(ensureRunner(id))),
    )
    // A close that came after the sender's check may have emptied the outbox before the message was in it.
    if (worker.state === "closed") yield* giveUpAll(id, worker.name)
    if (options.wait) return yield* untilReply(id, messageId, yield* timeLeft)
    return { worker, delivery: (yield* receiptOf(id, messageId)) ? "recorded" : "queued", messageId }
  })

export const checkKey = (key: string | undefined): Effect.Effect<void, InvalidInputError> =>
  key === undefined || Schema.is(IdempotencyKey)(key)
    ? Effect.void
    : new InvalidInputError({ message: "A key is 1 to 255 characters." })

/** Puts a message in the outbox of a worker that can take it. */
const accept = (id: WorkerId, text: string, options: SendOptions): Effect.Effect<string, ControlError, Observing> =>
  Effect.gen(function* () {
    const { command, args, newSession, now, key } = options
    const { worker, record } = yield* observe(id)
    const isLeft = options.queue === true && worker.state === "stopped" && !options.wait
    if (!isLeft || worker.mode === "foreground") yield* checkControllable(worker)
    if (worker.state === "waiting" && !options.queue) return yield* needsPerson(worker)
    const objection = (yield* runtimeOf(record)).objectionTo(options)
    if (objection !== undefined) return yield* new InvalidInputError({ message: objection })
    if (options.budget !== undefined) {
      yield* checkBudget(options.budget, yield* agentOf(record))
      yield* amend(id, { budget_usd: options.budget })
    }
    return yield* enqueue(id, { text, command, args, newSession, now }, key)
  })

export const send = (
  ref: string,
  text: string,
  options: SendOptions = {},
): Effect.Effect<SendResult, ControlError, Sending> =>
  Effect.gen(function* () {
    const { command, key } = options
    yield* Effect.andThen(checkMessage(text), checkKey(key))
    if (command && !/^\/\S/.test(text))
      return yield* new InvalidInputError({ message: "A command starts with a slash, as /compact does." })
    if (key === undefined) {
      const id = yield* idOf(ref)
      return yield* dispatch(id, yield* accept(id, text, options), options)
    }
    const id = yield* settledId(ref)
    const once = Effect.filterOrElse(messageWithKey(id, key), Predicate.isString, () => accept(id, text, options))
    return yield* dispatch(id, yield* withWorkerLock(id, once, "keys.lock"), options)
  })

export const awaitReply = (
  ref: string,
  messageId: string,
  options: ReplyOptions = {},
): Effect.Effect<SendResult, ControlError, Sending> =>
  Effect.gen(function* () {
    const id = yield* idOf(ref)
    if (![...(yield* outbox.names(id)), ...(yield* receipts.names(id))].includes(messageId)) {
      return yield* new InvalidInputError({ message: `${ref} has no recent message with the id ${messageId}.` })
    }
    return yield* untilReply(id, messageId, options.timeout)
  })

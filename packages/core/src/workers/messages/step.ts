import type { WorkerRecord, WorkerState } from "@muster/contracts"
import type { Trail } from "../runtimes/WorkerRuntime.ts"
import type { Outgoing } from "../store/outbox.ts"

/** A message that is still in the box after this long has lost its Enter. */
export const ENTER_LOST_MS = 3000
/** An idle agent that has recorded nothing after this long never will. It isn't typed again: it might arrive twice. */
export const UNRECORDED_MS = 60_000
/** A slash command leaves no record. This is how long it gets to start work or open a menu, before more is typed. */
const COMMAND_MS = 1500
/** One that is still in the box after this long was refused. There it would pass for a person's draft. */
const COMMAND_REFUSED_MS = 6000

export interface DeliveryState {
  readonly state: WorkerState
  /** How long the worker has been in that state. */
  readonly stateMs: number
  /** In epoch milliseconds. */
  readonly now: number
  /** Whether a message can join a running turn. */
  readonly steers: boolean
  readonly limit?: WorkerRecord["limit"]
  readonly autoContinue?: boolean
  /** In the order that they go. One that has an attempt has a trail, and the attempt's age. */
  readonly outbox: ReadonlyArray<{ readonly message: Outgoing; readonly trail?: Trail; readonly attemptMs?: number }>
}

export type DeliveryStep = { readonly message: Outgoing } & (
  | { readonly kind: "deliver" | "submit" | "requeue" }
  | { readonly kind: "settle"; readonly turn: string | null }
  /** `dropsBox`: its text is in the input box, and must not stay there. */
  | { readonly kind: "give-up"; readonly cause: string; readonly dropsBox?: boolean }
)

/** When a limit that names no reset ahead of it is tried again. */
const UNKNOWN_RESET_MS = 15 * 60_000
/** How long after a reset the continuation has to start, before the queue goes without it. */
export const CONTINUATION_MS = 10 * 60_000

/** When a limited worker can go on, in epoch milliseconds. */
export const resetOf = ({ at, resetsAt }: NonNullable<WorkerRecord["limit"]>): number =>
  resetsAt !== null && resetsAt > at ? Date.parse(resetsAt) : Date.parse(at) + UNKNOWN_RESET_MS

/** Messages aren't spent on a limit. Without `autoContinue`, whoever sends after it wants to try now. */
const waitsForLimit = ({ limit, autoContinue, outbox, now }: DeliveryState): boolean => {
  if (!limit) return false
  if (autoContinue) return now < resetOf(limit) + CONTINUATION_MS
  const isOld = outbox.every(({ message }) => message.queuedAt <= limit.at)
  return isOld && limit.resetsAt !== null && now < Date.parse(limit.resetsAt)
}

const follow = (message: Outgoing, trail: Trail, attemptMs: number, stateMs: number): DeliveryStep | undefined => {
  const { attempt, command } = message
  if (trail.kind === "recorded") return { kind: "settle", message, turn: trail.turn }
  if (trail.kind === "refused") return { kind: "give-up", message, cause: trail.cause }
  if (trail.kind === "lost") return { kind: "requeue", message }
  if (trail.kind === "pending" || attempt === undefined) return undefined
  if (command) {
    if (!attempt.typed) return { kind: "give-up", message, cause: "The command may not have reached the agent." }
    if (trail.kind === "unseen") return attemptMs < COMMAND_MS ? undefined : { kind: "settle", message, turn: null }
    if (attemptMs < COMMAND_REFUSED_MS) return undefined
    return { kind: "give-up", message, cause: "The agent did not take the command.", dropsBox: true }
  }
  const waitedMs = Math.min(attemptMs, stateMs)
  if (waitedMs < ENTER_LOST_MS) return undefined
  if (waitedMs >= UNRECORDED_MS) return { kind: "give-up", message, cause: "The agent did not record the message." }
  if (trail.kind === "in-box") return { kind: "submit", message }
  // Its sender died around the moment of typing, and nothing shows that the keys arrived.
  return attempt.typed ? undefined : { kind: "requeue", message }
}

/**
 * What to do next for a worker's outbox; undefined is to wait. A message leaves the outbox only with a receipt, and goes
 * a second time only when the first certainly didn't arrive.
 */
export const nextDeliveryStep = (delivery: DeliveryState): DeliveryStep | undefined => {
  const { state, stateMs, steers, outbox } = delivery
  for (const { message, trail, attemptMs = 0 } of outbox) {
    if (message.damage) return { kind: "give-up", message, cause: message.damage }
    const step = trail && follow(message, trail, attemptMs, stateMs)
    if (step) return step
  }
  const message = outbox.find(({ message, trail }) => !trail && !message.held)?.message
  const isClear = state === "idle" && outbox.every(({ trail }) => !trail)
  const goes = message?.now ? isClear || (steers && state === "busy") : isClear && !waitsForLimit(delivery)
  return message && goes ? { kind: "deliver", message } : undefined
}

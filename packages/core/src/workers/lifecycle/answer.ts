import {
  advise,
  type AnswerOptions,
  DeliveryError,
  type DenyOptions,
  InvalidInputError,
  type Worker,
  type WorkerId,
} from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Dialog, DialogStep } from "../../agents/abilities.ts"
import type { Decision } from "../../agents/protocol.ts"
import { noteDenial } from "../../history/conversation/denials.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { withDeadline } from "../../system/patience.ts"
import { SET_BACK_MS } from "../../time.ts"
import { ensureRunner, type Sending } from "../messages/runner.ts"
import type { Folders, Launching } from "../needs.ts"
import { observeUntil } from "../observe/changes.ts"
import { observe, settledId } from "../observe/reconcile.ts"
import { checkControllable, refuse } from "../refusals.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import { printable } from "../runtimes/terminal/typing.ts"
import type { Observation } from "../runtimes/WorkerRuntime.ts"
import { withWorkerLock } from "../store/folder.ts"
import { checkMessage, enqueue, outbox } from "../store/outbox.ts"
import { amend } from "../store/records.ts"
import type { ControlError } from "../Workers.ts"
import { choiceOf, choiceWithWords } from "./choices.ts"

/** Agents ignore keys for up to 0.3 s after a dialog opens. A key is never pressed twice. */
const DEAF_MS = 600
const TAKES_EFFECT = "15 seconds"

const ANSWERS = { approve: "approved", deny: "denied", choose: "answered", write: "answered" }

interface Meant {
  readonly id: WorkerId
  readonly request: string | undefined
}

/** What is decided in a dialog. Undefined if it takes no such thing. */
type Decide = (dialog: Dialog) => Effect.Effect<Decision | undefined, InvalidInputError>

const keysFor = (dialog: Dialog, decision: Decision): ReadonlyArray<DialogStep> | undefined => {
  if (decision.kind === "choose") return dialog.choose?.(decision.indexes)
  return decision.kind === "write" ? dialog.write?.(printable(decision.words), decision.indexes) : dialog[decision.kind]
}

/** Queues the reason before the refusal ends the turn, so that nobody finds the worker finished in between. */
const withReasonNext = <A, R>(
  id: WorkerId,
  reason: string | undefined,
  refusal: Effect.Effect<A, ControlError, R>,
): Effect.Effect<A, ControlError, R | Folders> =>
  reason === undefined
    ? refusal
    : Effect.flatMap(enqueue(id, { text: reason, first: true }), (message) =>
        Effect.onError(refusal, () => Effect.ignoreLogged(outbox.remove(id, message))),
      )

const openDialog = (seen: Observation, request: string | undefined): Effect.Effect<Dialog, ControlError> =>
  Effect.gen(function* () {
    const { worker, dialog } = seen
    if (dialog === undefined)
      return yield* refuse(worker, `${worker.name} shows no dialog (it is ${worker.state}), so nothing was typed.`)
    if (request === undefined || request === worker.waitingFor?.requestId) return dialog
    return yield* refuse(
      worker,
      `Request ${request} is no longer open, so nothing was typed. ${worker.name} now asks: ${dialog.summary}`,
    )
  })

/** The worker, and the request that a caller who names none means: the one that was open when they started. */
const meant = (ref: string, { request, startedAt }: AnswerOptions): Effect.Effect<Meant, ControlError, Launching> =>
  Effect.gen(function* () {
    const started = startedAt ?? (yield* Clock.currentTimeMillis)
    const logged = yield* (yield* SessionRegistry).resolve(ref)
    const id = yield* settledId(logged.session_id)
    if (request !== undefined) return { id, request }
    const seen = yield* observe(id)
    const { worker } = seen
    const { openedAt = 0, summary } = yield* openDialog(seen, undefined)
    // Whoever answers a request logs its end, so a state that was logged since may follow such an answer.
    const askedAt = Math.max(openedAt, Date.parse(logged.state_since))
    if (askedAt <= started || askedAt > (yield* Clock.currentTimeMillis) + SET_BACK_MS)
      return { id, request: worker.waitingFor?.requestId }
    return yield* refuse(
      worker,
      `This request is newer than the command, so nothing was typed. ${worker.name} now asks: ${summary}`,
    )
  })

/** The answer has been given, so a log that is busy or can't be written fails nothing. */
const logAnswer = (
  id: WorkerId,
  request: string | undefined,
  { kind }: Decision,
): Effect.Effect<void, never, SessionRegistry> =>
  amend(id, {}, "worker_updated", { reason: ANSWERS[kind], request }).pipe(
    withDeadline("2 seconds"),
    Effect.ignoreLogged,
  )

/** Presses the keys for a choice, in the dialog that was seen and no other, and waits until it has closed. */
const respond = (
  { id, request }: Meant,
  verb: string,
  decide: Decide,
): Effect.Effect<Observation, ControlError, Launching> =>
  withWorkerLock(
    id,
    Effect.gen(function* () {
      const seen = yield* observe(id)
      const { worker } = seen
      const dialog = yield* openDialog(seen, request)
      const decision = yield* decide(dialog)
      const steps = decision && keysFor(dialog, decision)
      yield* checkControllable(worker)
      if (decision === undefined || steps === undefined) {
        const why = worker.waitingFor?.screen === undefined ? "" : ` ${worker.waitingFor.summary}`
        return yield* refuse(worker, `This dialog takes no ${verb}.${why}`, ...(worker.advice ?? []))
      }
      const asked = worker.waitingFor?.requestId
      const deafMs = Date.parse(worker.stateSince) + DEAF_MS - (yield* Clock.currentTimeMillis)
      if (deafMs > 0)
        yield* Effect.sleep(Math.min(deafMs, DEAF_MS)).pipe(
          Effect.andThen(observe(id)),
          Effect.flatMap((now) => openDialog(now, asked)),
        )
      const runtime = yield* runtimeOf(seen.record)
      const reason = decision.kind === "deny" && !runtime.takesReason ? decision.reason : undefined
      // A full disk must not stand in a denial's way.
      if (decision.kind === "deny" && dialog.callId !== undefined)
        yield* Effect.ignoreLogged(noteDenial(worker.agent, dialog.callId))
      yield* withReasonNext(id, reason, runtime.answer(seen, steps, reason === undefined ? decision : { kind: "deny" }))
      const hasClosed = ({ worker }: Observation): boolean => worker.waitingFor?.requestId !== asked
      const after = yield* observeUntil(id, hasClosed, TAKES_EFFECT)
      if (hasClosed(after)) return yield* Effect.as(logAnswer(id, asked, decision), after)
      return yield* new DeliveryError({
        message: `${worker.name} still shows the dialog.`,
        advice: [advise("screen", worker, { to: "look at it" })],
      })
    }),
  )

export const approve = (ref: string, options: AnswerOptions = {}): Effect.Effect<Worker, ControlError, Launching> =>
  meant(ref, options).pipe(
    Effect.flatMap((asked) => respond(asked, "approval", () => Effect.succeed({ kind: "approve" }))),
    Effect.map(({ worker }) => worker),
  )

export const deny = (ref: string, options: DenyOptions = {}): Effect.Effect<Worker, ControlError, Sending> =>
  Effect.gen(function* () {
    const reason = options.reason?.trim() || undefined
    if (reason !== undefined) yield* checkMessage(reason)
    const asked = yield* meant(ref, options)
    const refused = yield* respond(asked, "refusal", ({ kind }) =>
      reason !== undefined && (kind === "trust" || kind === "setup")
        ? new InvalidInputError({ message: "The agent itself asks this, so no model would hear a reason. Give none." })
        : Effect.succeed({ kind: "deny", reason }),
    ).pipe(Effect.ensuring(reason === undefined ? Effect.void : Effect.ignoreLogged(ensureRunner(asked.id))))
    if (reason !== undefined && (yield* runtimeOf(refused.record)).takesReason) return refused.worker
    const turn = refused.record.open_turn
    // A refusal ends the turn, unless a subagent had asked.
    const hasEnded = ({ state, record }: Observation): boolean =>
      state !== "busy" || (record.open_turn ?? turn) !== turn
    return (yield* observeUntil(asked.id, hasEnded, "5 seconds")).worker
  })

const meaningOf =
  (text: string, { as, and }: AnswerOptions): Decide =>
  ({ options = [], multiple = false, choose, write }) => {
    if (choose === undefined && write === undefined) return Effect.succeed(undefined)
    const offer = { options, multiple, takesWords: write !== undefined }
    return Effect.map(
      and === undefined ? choiceOf(text, offer, as) : choiceWithWords(text, and, offer, as),
      (choice) => ("words" in choice ? { kind: "write", ...choice } : { kind: "choose", ...choice }),
    )
  }

export const answer = (
  ref: string,
  text: string,
  options: AnswerOptions = {},
): Effect.Effect<Worker, ControlError, Launching> =>
  checkMessage(text).pipe(
    Effect.andThen(options.and === undefined ? Effect.void : checkMessage(options.and)),
    Effect.andThen(meant(ref, options)),
    Effect.flatMap((asked) => respond(asked, "answer", meaningOf(text, options))),
    Effect.map(({ worker }) => worker),
  )

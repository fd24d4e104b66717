import { type AnswerAs, DeliveryError, type InvalidInputError, type Worker, type WorkerId } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Dialog, Step } from "../../agents/abilities.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import type { Launching } from "../needs.ts"
import { observeUntil } from "../observe/changes.ts"
import { observe, settledId } from "../observe/reconcile.ts"
import { checkControllable, commandFor, howToAnswer, refuse } from "../refusals.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import { printable } from "../runtimes/terminal/typing.ts"
import type { Observation } from "../runtimes/WorkerRuntime.ts"
import { withWorkerLock } from "../store/folder.ts"
import { checkMessage } from "../store/outbox.ts"
import type { AnswerOptions, ControlError } from "../Workers.ts"
import { choiceOf } from "./choices.ts"

/** Agents ignore keys for up to 0.3 s after a dialog opens. A key is never pressed twice. */
const DEAF_MS = 600
const TAKES_EFFECT = "15 seconds"

interface Meant {
  readonly id: WorkerId
  readonly request: string | undefined
}

type Keys = (dialog: Dialog) => Effect.Effect<ReadonlyArray<Step> | undefined, InvalidInputError>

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
    if (Math.max(openedAt, Date.parse(logged.state_since)) <= started)
      return { id, request: worker.waitingFor?.requestId }
    return yield* refuse(
      worker,
      `This request is newer than the command, so nothing was typed. ${worker.name} now asks: ${summary}`,
    )
  })

/** Presses the keys for a choice, in the dialog that was seen and no other, and waits until it has closed. */
const respond = (
  { id, request }: Meant,
  verb: string,
  choice: Keys,
): Effect.Effect<Observation, ControlError, Launching> =>
  withWorkerLock(
    id,
    Effect.gen(function* () {
      const seen = yield* observe(id)
      const { worker } = seen
      const steps = yield* choice(yield* openDialog(seen, request))
      yield* checkControllable(worker)
      if (steps === undefined) {
        const why = worker.waitingFor?.screen === undefined ? "" : `${worker.waitingFor.summary} `
        return yield* refuse(worker, `This dialog takes no ${verb}. ${why}${howToAnswer(worker)}`)
      }
      const asked = worker.waitingFor?.requestId
      const deafMs = Date.parse(worker.stateSince) + DEAF_MS - (yield* Clock.currentTimeMillis)
      if (deafMs > 0)
        yield* Effect.sleep(Math.min(deafMs, DEAF_MS)).pipe(
          Effect.andThen(observe(id)),
          Effect.flatMap((now) => openDialog(now, asked)),
        )
      yield* (yield* runtimeOf(seen.record)).answer(seen, steps)
      const hasClosed = ({ worker }: Observation): boolean => worker.waitingFor?.requestId !== asked
      const after = yield* observeUntil(id, hasClosed, TAKES_EFFECT)
      if (hasClosed(after)) return after
      return yield* new DeliveryError({
        message: `${worker.name} still shows the dialog. Look at it with ${commandFor("screen", worker)}.`,
      })
    }),
  )

export const approve = (ref: string, options: AnswerOptions = {}): Effect.Effect<Worker, ControlError, Launching> =>
  meant(ref, options).pipe(
    Effect.flatMap((asked) => respond(asked, "approval", (dialog) => Effect.succeed(dialog.approve))),
    Effect.map(({ worker }) => worker),
  )

export const deny = (ref: string, options: AnswerOptions = {}): Effect.Effect<Worker, ControlError, Launching> =>
  Effect.gen(function* () {
    const asked = yield* meant(ref, options)
    const turn = (yield* respond(asked, "refusal", (dialog) => Effect.succeed(dialog.deny))).record.open_turn
    // A refusal ends the turn, unless a subagent had asked.
    const hasEnded = ({ state, record }: Observation): boolean =>
      state !== "busy" || (record.open_turn ?? turn) !== turn
    return (yield* observeUntil(asked.id, hasEnded, "5 seconds")).worker
  })

const keysFor =
  (text: string, as: AnswerAs | undefined): Keys =>
  ({ options = [], multiple = false, choose, write }) =>
    choose === undefined && write === undefined
      ? Effect.succeed(undefined)
      : Effect.map(choiceOf(text, { options, multiple, takesWords: write !== undefined }, as), (choice) =>
          "words" in choice ? write?.(printable(choice.words)) : choose?.(choice.indexes),
        )

export const answer = (
  ref: string,
  text: string,
  options: AnswerOptions = {},
): Effect.Effect<Worker, ControlError, Launching> =>
  checkMessage(text).pipe(
    Effect.andThen(meant(ref, options)),
    Effect.flatMap((asked) => respond(asked, "answer", keysFor(text, options.as))),
    Effect.map(({ worker }) => worker),
  )

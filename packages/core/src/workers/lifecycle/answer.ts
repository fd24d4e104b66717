import { DeliveryError, InvalidInputError, type Worker, type WorkerId } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Dialog, Step } from "../../agents/abilities.ts"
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

/** Agents ignore keys for up to 0.3 s after a dialog opens. A key is never pressed twice. */
const DEAF_MS = 600
const TAKES_EFFECT = "15 seconds"

type Choice = (dialog: Dialog) => Effect.Effect<ReadonlyArray<Step> | undefined, InvalidInputError>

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

/** Presses the keys for a choice, in the dialog that was seen and no other, and waits until it has closed. */
const respond = (
  id: WorkerId,
  verb: string,
  choice: Choice,
  request?: string,
): Effect.Effect<Observation, ControlError, Launching> =>
  withWorkerLock(
    id,
    Effect.gen(function* () {
      const seen = yield* observe(id)
      const { worker } = seen
      const steps = yield* choice(yield* openDialog(seen, request))
      yield* checkControllable(worker)
      if (steps === undefined) return yield* refuse(worker, `This dialog takes no ${verb}. ${howToAnswer(worker)}`)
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

export const approve = (ref: string, { request }: AnswerOptions = {}): Effect.Effect<Worker, ControlError, Launching> =>
  Effect.flatMap(settledId(ref), (id) =>
    respond(id, "approval", (dialog) => Effect.succeed(dialog.approve), request),
  ).pipe(Effect.map(({ worker }) => worker))

export const deny = (ref: string, { request }: AnswerOptions = {}): Effect.Effect<Worker, ControlError, Launching> =>
  Effect.gen(function* () {
    const id = yield* settledId(ref)
    const turn = (yield* respond(id, "refusal", (dialog) => Effect.succeed(dialog.deny), request)).record.open_turn
    // A refusal ends the turn, unless a subagent had asked.
    const hasEnded = ({ state, record }: Observation): boolean =>
      state !== "busy" || (record.open_turn ?? turn) !== turn
    return (yield* observeUntil(id, hasEnded, "5 seconds")).worker
  })

/** An option is named by its label or its number. Several are separated by commas. */
const stepsFor =
  (text: string): Choice =>
  ({ options = [], choose, write }) => {
    const indexOf = (word: string): number => {
      const labelled = options.findIndex((option) => option.toLowerCase() === word.trim().toLowerCase())
      return labelled === -1 && /^\s*\d+\s*$/.test(word) && Number(word) <= options.length ? Number(word) - 1 : labelled
    }
    const indexes = indexOf(text) === -1 ? [...new Set(text.split(",").map(indexOf))] : [indexOf(text)]
    const steps = (indexes.includes(-1) ? undefined : choose?.(indexes)) ?? write?.(printable(text))
    if (steps !== undefined || choose === undefined) return Effect.succeed(steps)
    return new InvalidInputError({
      message: `Answer with an option: ${options.map((option, at) => `${at + 1}. ${option}`).join("; ")}`,
    })
  }

export const answer = (
  ref: string,
  text: string,
  { request }: AnswerOptions = {},
): Effect.Effect<Worker, ControlError, Launching> =>
  checkMessage(text).pipe(
    Effect.andThen(settledId(ref)),
    Effect.flatMap((id) => respond(id, "answer", stepsFor(text), request)),
    Effect.map(({ worker }) => worker),
  )

import { DeliveryError, InvalidInputError, type Worker, type WorkerId } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Dialog, Step } from "../agents/AgentDriver.ts"
import { findMenu, parseScreen } from "../agents/screen.ts"
import { type Key, type Pane, TerminalBackend } from "../system/TerminalBackend.ts"
import { observeUntil } from "./changes.ts"
import type { Task } from "./context.ts"
import { printable, screenShows } from "./delivery/typing.ts"
import { withWorkerLock } from "./folder.ts"
import { type Observation, observe } from "./observe/reconcile.ts"
import { checkMessage } from "./outbox.ts"
import { idOf } from "./records.ts"
import { commandFor, howToAnswer, paneOf, refuse } from "./refusals.ts"
import type { AnswerOptions, ControlError } from "./Workers.ts"

/** Agents ignore keys for a moment after a dialog opens (Claude Code 2.1: about 0.3 s). A key is never pressed twice. */
const DEAF_MS = 600
const TAKES_EFFECT = "15 seconds"

type Choice = (dialog: Dialog) => Effect.Effect<ReadonlyArray<Step> | undefined, InvalidInputError>

const select = (pane: Pane, index: number): Task<void, DeliveryError> =>
  Effect.gen(function* () {
    const terminal = yield* TerminalBackend
    const [capture = ""] = yield* terminal.capture([pane])
    const distance = index - (findMenu(parseScreen(capture))?.selected ?? index)
    if (distance !== 0) yield* terminal.press(pane, Array<Key>(Math.abs(distance)).fill(distance > 0 ? "Down" : "Up"))
    if (yield* screenShows(pane, (screen) => findMenu(screen)?.selected === index)) return
    return yield* new DeliveryError({
      message: "The dialog's cursor did not reach the option, so nothing was confirmed. Try again.",
    })
  })

const perform = (pane: Pane, step: Step): Task<void, DeliveryError> =>
  "select" in step
    ? select(pane, step.select)
    : Effect.flatMap(TerminalBackend, (terminal) =>
        step.paste === undefined ? terminal.press(pane, step.keys) : terminal.paste(pane, step.paste, step.keys),
      )

const openDialog = (seen: Observation, request: string | undefined): Task<Dialog, ControlError> =>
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
const respond = (id: WorkerId, verb: string, choice: Choice, request?: string): Task<Observation, ControlError> =>
  withWorkerLock(
    id,
    Effect.gen(function* () {
      const seen = yield* observe(id)
      const { worker } = seen
      const steps = yield* choice(yield* openDialog(seen, request))
      const pane = yield* paneOf(seen)
      if (steps === undefined) return yield* refuse(worker, `This dialog takes no ${verb}. ${howToAnswer(worker)}`)
      const asked = worker.waitingFor?.requestId
      const deafMs = Date.parse(worker.stateSince) + DEAF_MS - (yield* Clock.currentTimeMillis)
      if (deafMs > 0)
        yield* Effect.sleep(Math.min(deafMs, DEAF_MS)).pipe(
          Effect.andThen(observe(id)),
          Effect.flatMap((now) => openDialog(now, asked)),
        )
      for (const step of steps) yield* perform(pane, step)
      const hasClosed = ({ worker }: Observation): boolean => worker.waitingFor?.requestId !== asked
      const after = yield* observeUntil(id, hasClosed, TAKES_EFFECT)
      if (hasClosed(after)) return after
      return yield* new DeliveryError({
        message: `${worker.name} still shows the dialog. Look at it with ${commandFor("screen", worker)}.`,
      })
    }),
  )

export const approve = (ref: string, { request }: AnswerOptions = {}): Task<Worker, ControlError> =>
  Effect.flatMap(idOf(ref), (id) => respond(id, "approval", (dialog) => Effect.succeed(dialog.approve), request)).pipe(
    Effect.map(({ worker }) => worker),
  )

export const deny = (ref: string, { request }: AnswerOptions = {}): Task<Worker, ControlError> =>
  Effect.gen(function* () {
    const id = yield* idOf(ref)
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

export const answer = (ref: string, text: string, { request }: AnswerOptions = {}): Task<Worker, ControlError> =>
  checkMessage(text).pipe(
    Effect.andThen(idOf(ref)),
    Effect.flatMap((id) => respond(id, "answer", stepsFor(text), request)),
    Effect.map(({ worker }) => worker),
  )

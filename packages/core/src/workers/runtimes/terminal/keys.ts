import { DeliveryError, type TerminalError, type WorkerStateError } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal, DialogStep } from "../../../agents/abilities.ts"
import { readMenu, type Row } from "../../../agents/menus.ts"
import { type Screen, squeeze } from "../../../agents/screen.ts"
import { type Key, type Pane, TerminalBackend } from "../../../system/TerminalBackend.ts"
import type { Observing } from "../../needs.ts"
import { paneOf } from "../../refusals.ts"
import { unloggedTurns } from "../../store/trace.ts"
import type { SystemError } from "../../Workers.ts"
import { hasLeft, type Observation, type Until } from "../WorkerRuntime.ts"
import { controlsOf, enter, unbound } from "./controls.ts"
import { clearBox, screenShows } from "./typing.ts"

/** The keys that answer a dialog and that end a turn. */

const TAKES_EFFECT = "15 seconds"
const IGNORED_AFTER = "1 second"
const ESCAPE: ReadonlyArray<Key> = ["Escape"]

/** More than any menu needs. One that wraps around would otherwise be searched for good. */
const MOST_KEYS = 100

const steer = (
  pane: Pane,
  next: (cursor: Row) => Key | undefined,
): Effect.Effect<void, DeliveryError | TerminalError, TerminalBackend> =>
  Effect.gen(function* () {
    const terminal = yield* TerminalBackend
    let cursor: Row | undefined
    const hasMoved = (screen: Screen): boolean => {
      const now = readMenu(screen)?.cursor
      const isSame = now?.index === cursor?.index && now?.label === cursor?.label && now?.ticked === cursor?.ticked
      if (now === undefined || isSame) return false
      cursor = now
      return true
    }
    for (let pressed = 0; pressed < MOST_KEYS && (yield* screenShows(pane, hasMoved)); pressed++) {
      const key = cursor && next(cursor)
      if (key === undefined) return
      yield* terminal.press(pane, [key])
    }
    return yield* new DeliveryError({
      message: "The dialog's cursor did not reach the option, so nothing was confirmed. Try again.",
    })
  })

export const perform = (
  pane: Pane,
  step: DialogStep,
): Effect.Effect<unknown, DeliveryError | SystemError, Observing> =>
  "act" in step
    ? step.act
    : "steer" in step
      ? steer(pane, step.steer)
      : Effect.flatMap(TerminalBackend, (terminal) =>
          step.paste === undefined ? terminal.press(pane, step.keys) : terminal.paste(pane, step.paste, step.keys),
        )

/** Escape before any output puts the prompt back in the box, where it would pass for a person's draft from then on. */
const clearReturnedPrompt = (
  ui: AgentTerminal,
  before: Observation,
  after: Observation,
  prompt: string,
): Effect.Effect<void, TerminalError, TerminalBackend> =>
  Effect.gen(function* () {
    const { inputBox } = ui
    const draft = (after.screen && inputBox(after.screen)?.draft) ?? ""
    const isNew = before.screen !== undefined && inputBox(before.screen)?.draft !== draft
    const isPrompt = squeeze(prompt).includes(squeeze(draft)) || /^\[Pasted [^\]]*\]$/.test(draft)
    if (!after.pane || after.state !== "idle" || !isNew || draft === "" || !isPrompt) return
    yield* clearBox(ui, after.pane)
  })

export const interruptTurn = (
  ui: AgentTerminal,
  seen: Observation,
  until: Until,
): Effect.Effect<Observation, DeliveryError | WorkerStateError | SystemError, Observing> =>
  Effect.gen(function* () {
    const { record } = seen
    const prompt = (yield* unloggedTurns(record)).open?.prompts.at(-1)?.text ?? ""
    const pane = yield* paneOf(seen)
    const { interrupt, elsewhere, outlastsDialog } = yield* controlsOf(ui, seen, seen.screen)
    const keys = seen.state === "waiting" ? ESCAPE : interrupt
    if (elsewhere || !keys) {
      const message = `${record.name} was not interrupted. ${elsewhere ?? unbound("ending a turn")}`
      return yield* new DeliveryError({ message })
    }
    yield* enter(pane, "", keys)
    if (
      outlastsDialog &&
      interrupt &&
      (yield* until(({ state }) => state !== "waiting", TAKES_EFFECT)).state === "busy"
    )
      yield* enter(pane, "", interrupt)
    const soon = yield* until(hasLeft(record.open_turn), IGNORED_AFTER)
    // No key ends what goes on in the background.
    if (!hasLeft(record.open_turn)(soon) && (yield* unloggedTurns(soon.record)).open?.inBackground) return soon
    // In vim mode the first Escape only leaves insert mode, and a dialog that has just opened takes no other key.
    // At an agent that says it is idle, a second would open the rewind browser.
    const goesOn = !hasLeft(record.open_turn)(soon) && soon.evidence.source !== "transcript"
    if (goesOn && (soon.state === "waiting" || keys.join() === "Escape")) yield* enter(pane, "", ESCAPE)
    const after = yield* until(hasLeft(record.open_turn), TAKES_EFFECT)
    yield* clearReturnedPrompt(ui, seen, after, prompt)
    return after
  })

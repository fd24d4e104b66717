import { DeliveryError, type TerminalError, type WorkerStateError } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal, Step } from "../../../agents/abilities.ts"
import { readMenu, type Row } from "../../../agents/menus.ts"
import { type Screen, squeeze } from "../../../agents/screen.ts"
import { type Key, type Pane, TerminalBackend } from "../../../system/TerminalBackend.ts"
import type { Observing } from "../../needs.ts"
import { paneOf } from "../../refusals.ts"
import { unloggedTurns } from "../../store/trace.ts"
import type { SystemError } from "../../Workers.ts"
import { hasLeft, type Observation, type Until } from "../WorkerRuntime.ts"
import { clearBox, screenShows } from "./typing.ts"

/** The keys that answer a dialog and that end a turn. */

const TAKES_EFFECT = "15 seconds"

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

export const perform = (pane: Pane, step: Step): Effect.Effect<void, DeliveryError | TerminalError, TerminalBackend> =>
  "steer" in step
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
    const wasEmpty = before.screen && inputBox(before.screen)?.draft === ""
    const isPrompt = squeeze(prompt).includes(squeeze(draft)) || /^\[Pasted [^\]]*\]$/.test(draft)
    if (!after.pane || after.state !== "idle" || !wasEmpty || draft === "" || !isPrompt) return
    yield* clearBox(ui, after.pane)
  })

export const interruptTurn = (
  ui: AgentTerminal,
  seen: Observation,
  until: Until,
): Effect.Effect<Observation, WorkerStateError | SystemError, Observing> =>
  Effect.gen(function* () {
    const { record } = seen
    const prompt = (yield* unloggedTurns(record)).open?.prompts.at(-1)?.text ?? ""
    // Once only: a second Escape at an idle agent opens its rewind browser.
    yield* (yield* TerminalBackend).press(yield* paneOf(seen), ["Escape"])
    const after = yield* until(hasLeft(record.open_turn), TAKES_EFFECT)
    yield* clearReturnedPrompt(ui, seen, after, prompt)
    return after
  })

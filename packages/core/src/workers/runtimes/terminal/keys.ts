import { DeliveryError, type TerminalError, type WorkerStateError } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal, Step } from "../../../agents/abilities.ts"
import { findMenu, parseScreen, squeeze } from "../../../agents/screen.ts"
import { type Key, type Pane, TerminalBackend } from "../../../system/TerminalBackend.ts"
import type { Observing } from "../../needs.ts"
import { paneOf } from "../../refusals.ts"
import { unloggedTurns } from "../../store/trace.ts"
import type { SystemError } from "../../Workers.ts"
import { hasLeft, type Observation, type Until } from "../WorkerRuntime.ts"
import { clearBox, screenShows } from "./typing.ts"

/** The keys that answer a dialog and that end a turn. */

const TAKES_EFFECT = "15 seconds"

const select = (pane: Pane, index: number): Effect.Effect<void, DeliveryError | TerminalError, TerminalBackend> =>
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

export const perform = (pane: Pane, step: Step): Effect.Effect<void, DeliveryError | TerminalError, TerminalBackend> =>
  "select" in step
    ? select(pane, step.select)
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

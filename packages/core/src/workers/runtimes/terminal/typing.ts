import type { FileError, ProcessIdentity, SettingsError, TerminalError, WorkerRecord } from "@muster/contracts"
import { Clock, Effect, Schedule } from "effect"
import type { AgentTerminal } from "../../../agents/abilities.ts"
import type { Agents } from "../../../agents/Agents.ts"
import { type InputBox, parseScreen, type Screen, squeeze } from "../../../agents/screen.ts"
import type { FileReader } from "../../../system/FileReader.ts"
import { type Pane, TerminalBackend } from "../../../system/TerminalBackend.ts"
import type { Sensing } from "../../needs.ts"
import { type Attempt, outbox, type Outgoing } from "../../store/outbox.ts"
import { attemptAt, turnHolding } from "../../store/trace.ts"
import type { SystemError } from "../../Workers.ts"
import type { Observation, Trail } from "../WorkerRuntime.ts"
import { controlsOf, enter } from "./controls.ts"

/** How long a pane gets to show the effect of a key. */
const REDRAW = Schedule.spaced("25 millis").pipe(Schedule.upTo("5 seconds"))

/** Control characters would end a paste or act as keys, so they go as their pictures: ESC as ␛. */
export const printable = (text: string): string =>
  text.replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\n\t]/gu, (control) => {
    const code = control.charCodeAt(0)
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : code === 0x7f ? "␡" : "\ufffd"
  })

/** The screen, once it passes the test. Undefined if it doesn't come to. */
const screenThat = (
  pane: Pane,
  test: (screen: Screen) => boolean,
): Effect.Effect<Screen | undefined, TerminalError, TerminalBackend> =>
  Effect.flatMap(TerminalBackend, (terminal) => terminal.capture([pane])).pipe(
    Effect.map(([capture = ""]) => [parseScreen(capture)].find(test)),
    Effect.repeat({
      schedule: Schedule.passthrough<unknown, Screen | undefined, never>(REDRAW),
      until: (screen) => screen !== undefined,
    }),
  )

export const screenShows = (
  pane: Pane,
  test: (screen: Screen) => boolean,
): Effect.Effect<boolean, TerminalError, TerminalBackend> => Effect.map(screenThat(pane, test), Boolean)

/** Keys are taken in order, so those that follow find an empty box even where the screen can't show that it is. */
const seemsEmpty = (box: InputBox | undefined): boolean => box?.draft === "" || box?.mayBeHint === true

/** Drops what is in the input box. Only for a box that holds text: C-c in an empty one may quit the agent. */
export const clearBox = (ui: AgentTerminal, pane: Pane): Effect.Effect<void, TerminalError, TerminalBackend> =>
  Effect.gen(function* () {
    yield* (yield* TerminalBackend).press(pane, ["C-c"])
    yield* screenShows(pane, (screen) => seemsEmpty(ui.inputBox(screen)))
  })

const isSameLaunch = (process: ProcessIdentity | null | undefined, record: WorkerRecord): boolean =>
  JSON.stringify(process) === JSON.stringify(record.process)

/** Types a message into the input box, around any draft. Does nothing while that can't be done safely. */
export const typeMessage = (
  ui: AgentTerminal,
  seen: Observation,
  message: Outgoing,
): Effect.Effect<void, SystemError, Sensing | TerminalBackend> =>
  Effect.gen(function* () {
    const { pane, screen, record } = seen
    const box = screen && ui.inputBox(screen)
    if (!pane || !screen || !box) return
    const { submit, stash, elsewhere, obstacle } = yield* controlsOf(ui, seen, screen)
    const setAside = isSameLaunch(message.aside?.process, record) ? message.aside?.marker : undefined
    // Once a draft has been set aside for this message, the stash is no obstacle.
    if (!submit || elsewhere || (obstacle && !setAside)) return
    const steers = seen.state === "busy"
    const text = printable(message.text)
    const stateMs = Math.abs((yield* Clock.currentTimeMillis) - Date.parse(seen.worker.stateSince))
    const isCommand = message.command === true
    const keys = ui.compose({ text, isCommand, steers, stateMs, submit, stash, box, setAside, screen })
    if (keys === undefined) return
    const emptied = screenThat(pane, (screen) => seemsEmpty(ui.inputBox(screen)))
    const id = record.session_id
    const aside = box.draft === "" ? message.aside : { marker: box.marker, process: record.process }
    if (keys.setAside.length > 0) {
      yield* outbox.write(id, message.id, { ...message, aside })
      yield* enter(pane, "", keys.setAside)
      const empty = yield* emptied
      // Whose box it is may show only once it is empty.
      if (!empty || (yield* controlsOf(ui, seen, empty)).elsewhere) return
    }
    const attempt = yield* attemptAt(record, steers)
    yield* outbox.write(id, message.id, { ...message, aside, attempt })
    yield* enter(pane, keys.paste, keys.submit)
    yield* outbox.write(id, message.id, { ...message, attempt: { ...attempt, typed: true } })
    if (keys.bringBack && (yield* emptied)) yield* enter(pane, "", keys.bringBack)
  }).pipe(Effect.uninterruptible)

/** Submits a message whose key was lost. */
export const submitAgain = (
  ui: AgentTerminal,
  seen: Observation,
  pane: Pane,
): Effect.Effect<void, SystemError, Sensing | TerminalBackend> =>
  Effect.flatMap(controlsOf(ui, seen, seen.screen), ({ submit, elsewhere }) =>
    submit && !elsewhere ? enter(pane, "", submit) : Effect.void,
  )

/** Only the agent's transcript can say that a message has arrived. A slash command leaves no record there. */
export const trailOf = (
  ui: AgentTerminal,
  seen: Observation,
  message: Outgoing,
  attempt: Attempt,
): Effect.Effect<Trail, FileError | SettingsError, Agents | FileReader> =>
  Effect.gen(function* () {
    const { record, state, screen } = seen
    const text = printable(message.text)
    if (message.command) {
      const hasReacted = state !== "idle" || record.transcript_path !== attempt.transcriptPath
      if (attempt.typed && hasReacted) return { kind: "recorded", turn: null }
    } else {
      const turn = yield* turnHolding(record, text, attempt)
      if (turn !== undefined) return { kind: "recorded", turn }
      if (state !== "idle" || !seen.pane || !screen) return { kind: "pending" }
      if (!isSameLaunch(attempt.process, record)) return { kind: "lost" }
    }
    const draft = (screen && ui.inputBox(screen)?.draft) ?? ""
    return { kind: draft !== "" && squeeze(draft) === squeeze(text) ? "in-box" : "unseen" }
  })

import type { ProcessIdentity, WorkerRecord } from "@muster/contracts"
import { Clock, Effect, Schedule } from "effect"
import { DRIVERS } from "../../agents/drivers.ts"
import { parseScreen, type Screen } from "../../agents/screen.ts"
import { type Pane, TerminalBackend } from "../../system/TerminalBackend.ts"
import type { Task } from "../context.ts"
import type { Observation } from "../observe/reconcile.ts"
import { type Attempt, outbox, type Outgoing } from "../outbox.ts"
import { sizeOf } from "../trace.ts"

/** How long a pane gets to show the effect of a key. */
const REDRAW = Schedule.spaced("25 millis").pipe(Schedule.upTo("5 seconds"))

/** Control characters would end a paste or act as keys, so they go as their pictures: ESC as ␛. */
export const printable = (text: string): string =>
  text.replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\n\t]/gu, (control) => {
    const code = control.charCodeAt(0)
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : code === 0x7f ? "␡" : "\ufffd"
  })

/** Whether the screen came to pass the test. */
export const screenShows = (pane: Pane, test: (screen: Screen) => boolean): Task<boolean> =>
  Effect.flatMap(TerminalBackend, (terminal) => terminal.capture([pane])).pipe(
    Effect.map(([capture = ""]) => test(parseScreen(capture))),
    Effect.repeat({ schedule: Schedule.passthrough<unknown, boolean, never>(REDRAW), until: (passed) => passed }),
  )

/** Drops what is in the input box. Only for a box that holds text: C-c in an empty one quits Codex. */
export const clearBox = (pane: Pane, { agent_type }: WorkerRecord): Task<void> =>
  Effect.gen(function* () {
    yield* (yield* TerminalBackend).press(pane, ["C-c"])
    yield* screenShows(pane, (screen) => DRIVERS[agent_type].inputBox(screen)?.draft === "")
  })

export const isSameLaunch = (process: ProcessIdentity | null | undefined, record: WorkerRecord): boolean =>
  JSON.stringify(process) === JSON.stringify(record.process)

export const attemptAt = ({ record }: Observation, steers: boolean): Task<Attempt> =>
  Effect.gen(function* () {
    const { process, transcript_path: transcriptPath, transcript_offset: offset } = record
    const size = yield* sizeOf(transcriptPath)
    return { at: yield* Clock.currentTimeMillis, process, transcriptPath, offset, size, steers, typed: false }
  })

/** Types a message into the input box, around any draft. Does nothing while that can't be done safely. */
export const typeMessage = (seen: Observation, message: Outgoing): Task<void> =>
  Effect.gen(function* () {
    const terminal = yield* TerminalBackend
    const { pane, screen, record } = seen
    const driver = DRIVERS[record.agent_type]
    const box = screen && driver.inputBox(screen)
    if (!pane || !screen || !box) return
    const steers = seen.state === "busy"
    const keys = driver.compose({
      text: printable(message.text),
      isCommand: message.command === true,
      steers,
      adopted: record.adopted,
      box,
      setAside: isSameLaunch(message.aside?.process, record) ? message.aside?.marker : undefined,
      screen,
    })
    if (keys === undefined) return
    const boxEmpties = screenShows(pane, (screen) => driver.inputBox(screen)?.draft === "")
    const id = record.session_id
    const aside = box.draft === "" ? message.aside : { marker: box.marker, process: record.process }
    if (keys.setAside.length > 0) {
      yield* outbox.write(id, message.id, { ...message, aside })
      yield* terminal.press(pane, keys.setAside)
      if (!(yield* boxEmpties)) return
    }
    const attempt = yield* attemptAt(seen, steers)
    yield* outbox.write(id, message.id, { ...message, aside, attempt })
    yield* terminal.paste(pane, keys.paste, keys.submit)
    yield* outbox.write(id, message.id, { ...message, attempt: { ...attempt, typed: true } })
    if (keys.bringBack && (yield* boxEmpties)) yield* terminal.press(pane, keys.bringBack)
  }).pipe(Effect.uninterruptible)

import type { TerminalError, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal, Controls, Probe } from "../../../agents/abilities.ts"
import type { Screen } from "../../../agents/screen.ts"
import { type Key, type Pane, TerminalBackend } from "../../../system/TerminalBackend.ts"
import { isWithin } from "../../../time.ts"
import type { Sensing } from "../../needs.ts"
import { folderOf } from "../../store/folder.ts"
import { queuedMessages } from "../../store/outbox.ts"
import { homeOf } from "../../store/records.ts"
import type { SystemError } from "../../Workers.ts"
import type { Observation } from "../WorkerRuntime.ts"

/** Which keys work a worker's agent, and what keeps them from its conversation. */

const USUAL: Controls = { submit: ["Enter"], interrupt: ["Escape"] }
/** A screen that is being redrawn, or typed into by another process, is in the way for less than this. */
const PASSING_MS = 2000

const COVERED = "Its pane shows no input box: a view covers it, the pane is too small, or the agent is suspended."

export const unbound = (action: string): string =>
  `No key that muster can press is bound to ${action}. Bind Ctrl and a letter to that as well, in the agent's settings.`

const read = (ui: AgentTerminal, probe: Probe, screen: Screen): Effect.Effect<Controls, SystemError, Sensing> =>
  ui.controls?.(probe, screen) ?? Effect.succeed(USUAL)

/** Undefined until the agent's process has been found. */
export const probeOf = (
  record: WorkerRecord,
  pane: Pane | undefined,
  closely: boolean,
): Effect.Effect<Probe | undefined, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { agent_process: process, session_id } = record
    if (process === null) return undefined
    return {
      record,
      process,
      home: yield* homeOf(record),
      folder: yield* folderOf(session_id),
      title: pane?.title,
      closely,
    }
  })

export const controlsOf = (
  ui: AgentTerminal,
  { record, pane }: Observation,
  screen: Screen | undefined,
): Effect.Effect<Controls, SystemError, Sensing> =>
  Effect.flatMap(probeOf(record, pane, true), (probe) =>
    screen && probe ? read(ui, probe, screen) : Effect.succeed(USUAL),
  )

/** Pastes the text, if there is any, and presses keys that `controlsOf` gave. */
export const enter = (
  pane: Pane,
  text: string,
  keys: ReadonlyArray<Key>,
): Effect.Effect<void, TerminalError, TerminalBackend> =>
  Effect.flatMap(TerminalBackend, ({ press, paste }) => {
    if (text === "") return press(pane, keys)
    // Claude Code drops a rebound key that arrives together with a paste.
    const isUsual = ["Enter", "Tab", "F12"].includes(keys[0] ?? "Enter")
    return isUsual ? paste(pane, text, keys) : Effect.zipRight(paste(pane, text), press(pane, keys))
  })

/** What keeps the next message from an idle agent, until a person sees to it. */
export const obstacleOf = (
  ui: AgentTerminal,
  probe: Probe,
  screen: Screen,
  now: number,
): Effect.Effect<string | undefined, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { session_id, worker_state, state_since } = probe.record
    const [next] = (yield* queuedMessages(session_id)).filter(({ held }) => !held)
    if (next === undefined || next.attempt) return undefined
    const since =
      worker_state === "waiting" && probe.record.waiting_for?.kind === "setup"
        ? 0
        : worker_state === "idle"
          ? Date.parse(state_since)
          : now
    if (isWithin(PASSING_MS, Math.max(since, Date.parse(next.queuedAt)), now)) return undefined
    const { elsewhere, obstacle, submit } = yield* read(ui, probe, screen)
    return (
      elsewhere ??
      obstacle ??
      (submit ? undefined : unbound("sending a message")) ??
      (ui.inputBox(screen) ? undefined : COVERED)
    )
  })

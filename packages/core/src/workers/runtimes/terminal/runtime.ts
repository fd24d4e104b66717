import type { LaunchError, ProcessError, TerminalError, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal } from "../../../agents/abilities.ts"
import type { Agents } from "../../../agents/Agents.ts"
import { removePrivate } from "../../../system/privateFiles.ts"
import { ProcessTracker } from "../../../system/ProcessTracker.ts"
import { TerminalBackend } from "../../../system/TerminalBackend.ts"
import { nowIso } from "../../../time.ts"
import type { Launching } from "../../needs.ts"
import { paneOf } from "../../refusals.ts"
import { folderOf } from "../../store/folder.ts"
import { amend } from "../../store/records.ts"
import type { SystemError } from "../../Workers.ts"
import { prepareLaunch } from "../launch.ts"
import { endProcesses, type WorkerRuntime } from "../WorkerRuntime.ts"
import { interruptTurn, perform } from "./keys.ts"
import { withRemote } from "./remote.ts"
import { senseTerminal } from "./sense.ts"
import { clearBox, submitAgain, trailOf, typeMessage } from "./typing.ts"

const launch = (
  ui: AgentTerminal,
  record: WorkerRecord,
  layout?: "auto" | "new",
): Effect.Effect<void, LaunchError | SystemError, Launching> =>
  Effect.gen(function* () {
    const { session_id: id, name } = record
    const { program, sessionId } = yield* prepareLaunch(record, ui.launchArguments)
    const folder = yield* folderOf(id)
    const stderr = `${folder}/stderr.log`
    yield* removePrivate(stderr)
    const badge = [record.issue_id, record.coordinator_annotation].filter(Boolean).join(": ") || undefined
    const pane = yield* (yield* TerminalBackend).open({
      project: record.project_root,
      name,
      badge,
      layout,
      program,
      folder,
      stderr,
    })
    const process = (yield* (yield* ProcessTracker).identify(pane.pid)) ?? null
    yield* amend(id, {
      terminal_id: pane.id,
      terminal_server: pane.server,
      process,
      agent_session_id: sessionId,
      state_since: yield* nowIso,
    })
  }).pipe(Effect.uninterruptible)

const stop = (
  record: WorkerRecord,
): Effect.Effect<void, ProcessError | TerminalError, Agents | ProcessTracker | TerminalBackend> =>
  Effect.gen(function* () {
    const { process, adopted, terminal_id, terminal_server } = record
    const terminal = yield* TerminalBackend
    const ownsPane =
      !adopted && terminal_id !== null && process !== null && (yield* (yield* ProcessTracker).isAlive(process))
    yield* endProcesses(record)
    if (!ownsPane) return
    // A pane ends with its program, so a terminal that doesn't answer can be left to close it.
    const panes = yield* Effect.orElseSucceed(terminal.list(terminal_server), () => [])
    const pane = panes.find(({ id, pid }) => id === terminal_id && pid === process.pid)
    if (pane) yield* terminal.close(pane)
  })

const typedRuntime = (ui: AgentTerminal): WorkerRuntime => ({
  launch: (record, layout) => launch(ui, record, layout),
  sense: (ledger, panes, closely) => senseTerminal(ui, ledger, panes, closely),
  objectionTo: ({ args, newSession }) =>
    args || newSession ? "Only a headless worker takes arguments or a new session with a message." : undefined,
  steers: ui.steers ?? true,
  deliver: (seen, message) => typeMessage(ui, seen, message),
  trail: (seen, message, attempt) => trailOf(ui, seen, message, attempt),
  emptyBox: (seen, how) =>
    seen.pane === undefined ? Effect.void : how === "drop" ? clearBox(ui, seen.pane) : submitAgain(ui, seen, seen.pane),
  answer: (seen, steps) =>
    Effect.flatMap(paneOf(seen), (pane) => Effect.forEach(steps, (step) => perform(pane, step), { discard: true })),
  interrupt: (seen, until) => interruptTurn(ui, seen, until),
  stop,
})

/** The agent's own terminal UI in a pane. Unless it has a remote, muster types into it as a person would. */
export const terminalRuntime = (ui: AgentTerminal): WorkerRuntime =>
  ui.remote ? withRemote(typedRuntime(ui), ui.remote) : typedRuntime(ui)

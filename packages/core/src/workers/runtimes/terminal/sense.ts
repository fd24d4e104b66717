import { TerminalError } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal, Dialog, Live, Probe } from "../../../agents/abilities.ts"
import type { Screen } from "../../../agents/screen.ts"
import { ProcessTracker } from "../../../system/ProcessTracker.ts"
import { type Pane, TerminalBackend } from "../../../system/TerminalBackend.ts"
import { isoTime, isWithin } from "../../../time.ts"
import type { Sensing } from "../../needs.ts"
import { folderOf, isLockHeld } from "../../store/folder.ts"
import type { Ledger } from "../../store/Ledger.ts"
import { homeOf } from "../../store/records.ts"
import { unloggedTurns } from "../../store/trace.ts"
import { endUnmarked, type Trace } from "../../store/turns.ts"
import type { SystemError } from "../../Workers.ts"
import { type Finding, foreign, found, lastWords, type Reading } from "../WorkerRuntime.ts"
import { describe, unreadable, viewOf } from "./request.ts"
import { followRewrite, followSessions } from "./sessions.ts"
import { obstacleOf, probeOf } from "./controls.ts"
import { decideState, FLUSH_GRACE_MS, type Verdict } from "./state.ts"

/** Workers with a terminal UI: in a pane, or in the foreground. */

const STARTING: Live = { state: "starting", evidence: { source: "process", detail: "launched, not ready yet" } }
/** How long a doubtful request gets for its record to be written, or for its dialog to go. */
const PASSING_MS = 1500
const IN_THE_WAY: Verdict = {
  state: "waiting",
  evidence: { source: "screen", detail: "keys would not reach its conversation" },
}

/** An agent that is ended by a signal may write an interrupt as it goes. Nobody saw it live to be idle after that. */
const reopenLast = (trace: Trace): Trace => {
  const last = trace.ended.at(-1)
  return trace.open === undefined && last?.reply.outcome === "interrupted"
    ? { ...trace, ended: trace.ended.slice(0, -1), open: { ...last, answered: false } }
    : trace
}

const gone = (ui: AgentTerminal, ledger: Ledger, detail: string): Effect.Effect<Reading, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { worker_state, session_id, agent_process } = ledger.record
    if (worker_state !== "stopped") {
      yield* followSessions(ui, ledger, undefined)
      const trace = reopenLast(yield* unloggedTurns(ledger.record))
      const { open, offset } = trace
      ledger.catchUp(open?.answered && !open.inBackground ? endUnmarked(trace, offset, open.lastSignalAt) : trace)
      const neverReady = worker_state === "starting" || agent_process === null
      const said = neverReady ? yield* lastWords(`${yield* folderOf(session_id)}/stderr.log`) : ""
      ledger.stop(detail, {
        transcript_offset: offset,
        last_error: said || ledger.record.last_error,
        ...(open && { last_activity: isoTime(open.lastSignalAt) }),
      })
    }
    return found({ state: "stopped", evidence: { source: "process", detail } })
  })

const lacking = (id: string): Reading =>
  found(foreign(new TerminalError({ message: `This process lacks the terminal that holds the pane ${id}.` })))

/** Finds the agent below the pane's first process, which may be a wrapper. */
const locate = (ui: AgentTerminal, ledger: Ledger): Effect.Effect<void, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { process, agent_process } = ledger.record
    if (process === null || agent_process !== null) return
    const tree = yield* (yield* ProcessTracker).tree(process)
    const located = yield* ui.locate(tree, yield* homeOf(ledger.record))
    if (located && !located.obstacle) ledger.learn({ agent_process: located.process, agent_home: located.home })
  })

const judge = (
  ui: AgentTerminal,
  ledger: Ledger,
  said: Live,
  probe: Probe | undefined,
  screen: Screen | undefined,
): Effect.Effect<Finding, SystemError, Sensing | TerminalBackend> =>
  Effect.gen(function* () {
    const { record, now } = ledger
    const isNew = record.worker_state === "starting" || record.waiting_for?.kind === "trust"
    const live = isNew && said.state === "idle" && screen && ui.isLoading?.(screen) ? STARTING : said
    const trace = yield* unloggedTurns(record)
    const turn = trace.open
    const box = screen && ui.inputBox(screen)
    const mayAsk = screen && (box === undefined || live.state === "waiting")
    const shown =
      live.dialog ?? (mayAsk ? yield* ui.dialog(yield* viewOf(record, turn, { live, screen, box })) : undefined)
    const changedAt =
      live.since ?? turn?.lastSignalAt ?? trace.ended.at(-1)?.endedAt ?? Date.parse(record.last_activity)
    const isPassing =
      shown?.isDoubtful === true &&
      describe(shown, record).requestId !== record.waiting_for?.requestId &&
      isWithin(PASSING_MS, changedAt, now)
    const read = isPassing ? undefined : shown
    // Half a dialog may be on the screen. Only one that stays unreadable is reported as such.
    const isDrawing =
      live.state === "waiting" &&
      screen &&
      !read &&
      isWithin(FLUSH_GRACE_MS, live.since ?? turn?.lastSignalAt ?? 0, now)
    const verdict = decideState({
      live,
      turn,
      hasBackgroundWork:
        turn?.inBackground === true &&
        probe !== undefined &&
        (yield* ui.hasBackgroundWork?.(probe) ?? Effect.succeed(false)),
      screen: screen && (read ? "dialog" : box || isDrawing || isPassing ? "input" : "other"),
      launchedAt:
        record.worker_state === "starting"
          ? Date.parse(record.state_since)
          : record.worker_state === "unknown"
            ? 0
            : now,
      now,
    })
    ledger.catchUp(verdict.endsTurn ? endUnmarked(trace, trace.offset, live.since ?? now) : trace)
    const mayType = verdict.state === "idle" && !ui.remote && probe && screen
    const obstacle = mayType ? yield* obstacleOf(ui, probe, screen, now) : verdict.state === "waiting" && live.elsewhere
    const { state, evidence } = obstacle ? IN_THE_WAY : verdict
    const asked: Dialog | undefined = obstacle ? { kind: "setup", identity: obstacle, summary: obstacle } : read
    const dialog = state === "waiting" ? (asked ?? unreadable(screen)) : undefined
    const waitingFor = dialog && describe(dialog, record)
    ledger.settle(state, waitingFor ?? null)
    return { state, evidence, screen, dialog, waitingFor, watch: live.watch }
  })

/** With no `panes`, the worker has none: it is in the foreground. */
export const senseTerminal = (
  ui: AgentTerminal,
  ledger: Ledger,
  panes: Effect.Effect<ReadonlyArray<Pane>, TerminalError> | undefined,
  closely: boolean,
): Effect.Effect<Reading, SystemError, Sensing | TerminalBackend> =>
  Effect.gen(function* () {
    const [processes, { owns }] = [yield* ProcessTracker, yield* TerminalBackend]
    const { process, agent_process, worker_state, terminal_id, session_id } = ledger.record
    if (terminal_id !== null && worker_state !== "stopped" && !owns(terminal_id)) return lacking(terminal_id)
    if (process === null) {
      const isLaunching = worker_state === "starting" && (yield* isLockHeld(session_id, "lock"))
      return isLaunching ? found({ ...STARTING, state: "starting" }) : yield* gone(ui, ledger, "it has no process")
    }
    if (!(yield* processes.isAlive(agent_process ?? process))) return yield* gone(ui, ledger, "its process is gone")
    // After a restart of the terminal, the same id names a stranger's pane.
    const pane = panes && (yield* panes).find(({ id, pid }) => id === terminal_id && pid === process.pid)
    if (panes && pane === undefined) return yield* gone(ui, ledger, "its pane is gone")

    yield* locate(ui, ledger)
    const { record } = ledger
    const probe = yield* probeOf(record, pane, closely)
    const live = probe ? yield* ui.sense(probe) : STARTING
    if (live.session) yield* followSessions(ui, ledger, live.session)
    yield* followRewrite(ledger)
    // An agent that gives no state of its own shows a dialog only on its screen.
    const isSilent = live.evidence.source === "transcript" && record.open_turn !== null
    const mayShowDialog =
      closely || isSilent || [live.state, worker_state].some((state) => state === "starting" || state === "waiting")
    return {
      capture: mayShowDialog ? pane : undefined,
      finish: (screen) => Effect.map(judge(ui, ledger, live, probe, screen), (finding) => ({ ...finding, pane })),
    }
  })

import type { WaitingFor } from "@muster/contracts"
import { Effect, Hash } from "effect"
import type { Dialog, Live, Probe } from "../../agents/AgentDriver.ts"
import { DRIVERS } from "../../agents/drivers.ts"
import type { Screen } from "../../agents/screen.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { Pane } from "../../system/TerminalBackend.ts"
import { isoTime } from "../../time.ts"
import type { Task } from "../context.ts"
import { folderOf, isLockHeld } from "../folder.ts"
import { decideState, FLUSH_GRACE_MS } from "../state.ts"
import { unloggedTurns } from "../trace.ts"
import { endUnmarked } from "../turns.ts"
import { type Finding, lastWords } from "./finding.ts"
import { interrupted, type Ledger } from "./Ledger.ts"
import { followSessions, homeOf } from "./sessions.ts"

/** Workers with a terminal UI: in a pane, or in the foreground. */

/** A look that is done but for the screen, which is read for all workers in one call. */
export interface Look {
  /** The pane whose screen `finish` wants. */
  readonly capture?: Pane
  readonly finish: (screen: Screen | undefined) => Task<Finding>
}

export const found = (finding: Finding): Look => ({ finish: () => Effect.succeed(finding) })

const STARTING: Live = { state: "starting", evidence: { source: "process", detail: "launched, not ready yet" } }
const UNREADABLE: Dialog = { kind: "question", identity: "unreadable", summary: "A dialog that muster can't read." }
const PASSING_MS = 1000
/** The log and every listing carry a request's input, and a file to write can be any size. */
const INPUT_LENGTH = 16_000

const describe = ({ identity, approve, deny, choose, write, input, ...asked }: Dialog, launch: string): WaitingFor => {
  const json = JSON.stringify(input) ?? ""
  return {
    ...asked,
    input: json.length > INPUT_LENGTH ? { truncated: json.slice(0, INPUT_LENGTH) } : input,
    requestId: (Hash.string(`${launch}:${identity}`) >>> 0).toString(16).padStart(8, "0"),
    answers: [
      ...(approve ? (["approve"] as const) : []),
      ...(choose || write ? (["answer"] as const) : []),
      ...(deny ? (["deny"] as const) : []),
    ],
  }
}

const gone = (ledger: Ledger, detail: string): Task<Look> =>
  Effect.gen(function* () {
    const { worker_state, session_id, agent_process } = ledger.record
    if (worker_state !== "stopped") {
      yield* followSessions(ledger, undefined)
      const trace = yield* unloggedTurns(ledger.record)
      ledger.catchUp(trace.open?.answered ? endUnmarked(trace, trace.offset, trace.open.lastSignalAt) : trace)
      const neverReady = worker_state === "starting" || agent_process === null
      const said = neverReady ? yield* lastWords(`${yield* folderOf(session_id)}/stderr.log`) : ""
      ledger.stop(detail, interrupted(trace.open?.text), {
        transcript_offset: trace.offset,
        last_error: said || ledger.record.last_error,
        ...(trace.open && { last_activity: isoTime(trace.open.lastSignalAt) }),
      })
    }
    return found({ state: "stopped", evidence: { source: "process", detail } })
  })

/** Finds the agent below the pane's first process, which may be a wrapper. */
const locate = (ledger: Ledger): Task<void> =>
  Effect.gen(function* () {
    const { process, agent_process, agent_type } = ledger.record
    if (process === null || agent_process !== null) return
    const tree = yield* (yield* ProcessTracker).tree(process)
    const located = yield* DRIVERS[agent_type].locate(tree, yield* homeOf(ledger.record))
    if (located && !located.obstacle) ledger.learn({ agent_process: located.process, agent_home: located.home })
  })

const judge = (ledger: Ledger, live: Live, probe: Probe | undefined, screen: Screen | undefined): Task<Finding> =>
  Effect.gen(function* () {
    const { record, now } = ledger
    const driver = DRIVERS[record.agent_type]
    const trace = yield* unloggedTurns(record)
    const turn = trace.open
    const view = { live, pending: turn?.pending ?? [], folder: yield* folderOf(record.session_id) }
    const hasInput = screen !== undefined && driver.inputBox(screen) !== undefined
    const shown = screen && !hasInput ? yield* driver.dialog({ ...view, screen }) : undefined
    const launch = JSON.stringify(record.process)
    // A request without its call is about to get it, or has been answered and is about to go.
    const isPassing =
      shown?.kind === "permission" &&
      shown.tool === undefined &&
      describe(shown, launch).requestId !== record.waiting_for?.requestId &&
      now - (turn?.lastSignalAt ?? trace.ended.at(-1)?.endedAt ?? Date.parse(record.last_activity)) < PASSING_MS
    const read = isPassing ? undefined : shown
    // Half a dialog may be on the screen. Only one that stays unreadable is reported as such.
    const isDrawing =
      live.state === "waiting" && screen && !read && now - (live.since ?? turn?.lastSignalAt ?? 0) < FLUSH_GRACE_MS
    const verdict = decideState({
      live,
      turn,
      hasBackgroundWork: turn?.inBackground === true && probe !== undefined && (yield* driver.hasBackgroundWork(probe)),
      screen: screen && (read ? "dialog" : hasInput || isDrawing || isPassing ? "input" : "other"),
      launchedAt:
        record.worker_state === "starting"
          ? Date.parse(record.state_since)
          : record.worker_state === "unknown"
            ? 0
            : now,
      now,
    })
    ledger.catchUp(verdict.endsTurn ? endUnmarked(trace, trace.offset, live.since ?? now) : trace)
    const dialog = verdict.state === "waiting" ? (read ?? UNREADABLE) : undefined
    ledger.settle(verdict.state, dialog ? describe(dialog, launch) : null)
    return { state: verdict.state, evidence: verdict.evidence, screen, dialog, watch: live.watch }
  })

export const lookAtInteractive = (ledger: Ledger, panes: ReadonlyArray<Pane>, closely: boolean): Task<Look> =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    const { process, agent_process, mode, worker_state, terminal_id, session_id } = ledger.record
    if (process === null) {
      const isLaunching = worker_state === "starting" && (yield* isLockHeld(session_id, "lock"))
      return isLaunching ? found({ ...STARTING, state: "starting" }) : yield* gone(ledger, "it has no process")
    }
    if (!(yield* processes.isAlive(agent_process ?? process))) return yield* gone(ledger, "its process is gone")
    // After a restart of the terminal, the same id names a stranger's pane.
    const pane = panes.find(({ id, pid }) => id === terminal_id && pid === process.pid)
    if (mode === "terminal" && pane === undefined) return yield* gone(ledger, "its pane is gone")

    yield* locate(ledger)
    const { record } = ledger
    const probe = record.agent_process && {
      record,
      process: record.agent_process,
      home: yield* homeOf(record),
      title: pane?.title,
      closely,
    }
    const live = probe ? yield* DRIVERS[record.agent_type].sense(probe) : STARTING
    if (live.session) yield* followSessions(ledger, live.session)
    const mayShowDialog =
      closely || [live.state, worker_state].some((state) => state === "starting" || state === "waiting")
    return {
      capture: mayShowDialog ? pane : undefined,
      finish: (screen) =>
        Effect.map(judge(ledger, live, probe ?? undefined, screen), (finding) => ({ ...finding, pane })),
    }
  })

import { type FileError, type Reply, SessionId, type WorkerId } from "@muster/contracts"
import { Effect } from "effect"
import type { Dialog } from "../../../agents/abilities.ts"
import type { Agents } from "../../../agents/Agents.ts"
import { questionDialog, requestDialog } from "../../../agents/dialogs.ts"
import type { AgentProtocol } from "../../../agents/protocol.ts"
import type { Settings } from "../../../settings/Settings.ts"
import { FileReader } from "../../../system/FileReader.ts"
import { readJson } from "../../../system/readJson.ts"
import { isWithin } from "../../../time.ts"
import type { Sensing } from "../../needs.ts"
import { isLockHeld } from "../../store/folder.ts"
import type { Ledger } from "../../store/Ledger.ts"
import { sizeOf, unloggedTurns } from "../../store/trace.ts"
import { troubleOf, turnsOf } from "../../store/turns.ts"
import type { SystemError } from "../../Workers.ts"
import { isRunning, learnSession } from "../headless/sense.ts"
import { describe } from "../terminal/request.ts"
import { FLUSH_GRACE_MS } from "../terminal/state.ts"
import { type Finding, lastWords } from "../WorkerRuntime.ts"
import { relayFilesOf, Status } from "./files.ts"

const NO_RELAY: Status = { phase: "new", heard: [] }

/** The file isn't synced, so a power cut can leave it empty. Its relay is then gone too. */
export const statusOf = (id: WorkerId): Effect.Effect<Status, FileError, FileReader | Settings> =>
  Effect.gen(function* () {
    const { status: path } = yield* relayFilesOf(id)
    return (yield* sizeOf(path)) === 0 ? NO_RELAY : ((yield* readJson(path, Status)) ?? NO_RELAY)
  })

/** It has no keys to press: an empty list of them says that the choice can be made. */
const dialogOf = ({ id, at, request }: NonNullable<Status["asked"]>): Dialog => {
  const open = { identity: id, openedAt: at, deny: [] }
  if (request.kind === "question") return { ...questionDialog(request), ...open, choose: () => [], write: () => [] }
  const { approves, options } = request
  return {
    ...requestDialog(request, approves ? [] : undefined),
    ...open,
    ...(options && { options, choose: () => [] }),
  }
}

/** Of several calls that are open, none is known to be the one. */
const callAsking = (
  { record }: Ledger,
  { request }: NonNullable<Status["asked"]>,
): Effect.Effect<string | undefined, SystemError, Agents | FileReader> =>
  Effect.gen(function* () {
    if (request.kind !== "permission") return undefined
    if (!request.isOfOpenCall) return request.callId
    const [call, other] = (yield* unloggedTurns(record)).open?.pending ?? []
    return other === undefined ? call?.id : undefined
  })

const followSession = (ledger: Ledger, status: Status): Effect.Effect<void, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { session, transcript, turn } = status
    if (session === undefined) return
    if (transcript) ledger.learn({ agent_session_id: SessionId.make(session), transcript_path: transcript })
    else if (turn && (yield* sizeOf(ledger.record.transcript_path)) === 0) yield* learnSession(ledger, session)
    else ledger.learn({ agent_session_id: SessionId.make(session) })
  })

/** An agent's own transcript tells of causes and usage limits, and of an error that its protocol passed off as an answer. */
const withTranscript = ({ record }: Ledger, reply: Reply): Effect.Effect<Reply, SystemError, Agents | FileReader> =>
  Effect.map(unloggedTurns(record), (trace) => {
    const last = trace.open ? undefined : trace.ended.at(-1)?.reply
    const error = reply.outcome === "completed" &&
      last?.outcome === "failed" && { outcome: last.outcome, text: last.text }
    return { ...troubleOf(turnsOf(trace)), ...reply, ...error }
  })

const finding = (state: Finding["state"], source: Finding["evidence"]["source"], detail: string): Finding => ({
  state,
  evidence: { source, detail },
})

/** What follows from a relay's being gone. */
const afterRelay = (ledger: Ledger, status: Status, stderr: string): Finding => {
  const { open_turn: turn, worker_state, process } = ledger.record
  const gone = { process: null }
  const { cause } = status
  const failure = status.failure ?? (status.phase === "new" && stderr ? `Its relay failed: ${stderr}` : undefined)
  const stop = (why: string): Finding => {
    ledger.stop(why.replace(/\.$/, ""), { ...gone, last_error: why, ...(cause && { cause }) })
    return finding("stopped", "process", "its agent's process is gone")
  }
  if (worker_state === "starting") return stop(failure ?? "Its start was cut short.")
  const isTaken = turn !== null && (status.phase === "new" ? process !== null : status.turn?.id === turn)
  if (isTaken && failure !== undefined && !status.heard.some(([id]) => id === turn)) {
    ledger.endTurn(turn, ledger.now, { text: failure, outcome: "failed", cause, denials: [] }, gone)
    return finding("idle", "output", "its agent failed before it took the message")
  }
  if (isTaken) return stop(failure ?? "its process is gone")
  ledger.learn({ ...gone, worker_state: "idle", open_turn: null })
  if (status.isFragile) return stop(failure ?? "Its agent has ended, and can't load a session.")
  return finding("idle", "process", "no turn is running")
}

/** A reply that may be an error in disguise. Undefined while the agent's transcript is about to tell. */
const checked = (
  ledger: Ledger,
  reply: Reply,
  mark: RegExp | undefined,
): Effect.Effect<Reply | undefined, SystemError, Sensing> =>
  Effect.gen(function* () {
    if (mark === undefined || reply.outcome !== "completed" || !mark.test(reply.text)) return reply
    const { open, ended } = yield* unloggedTurns(ledger.record)
    const own = open ? undefined : ended.at(-1)?.reply
    if (own) return own.outcome === "failed" ? { ...own, denials: reply.denials } : reply
    const status = yield* (yield* FileReader).stat((yield* relayFilesOf(ledger.record.session_id)).status)
    return isWithin(FLUSH_GRACE_MS, status?.mtimeMs ?? 0, ledger.now) ? undefined : reply
  })

export const senseProtocol = (
  ledger: Ledger,
  { errorMark }: AgentProtocol,
): Effect.Effect<Finding, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { session_id: id, process, open_turn, worker_state: logged } = ledger.record
    if (logged === "stopped" || (process === null && open_turn === null && logged !== "starting"))
      return finding(logged, "log", logged === "idle" ? "no turn is running" : logged)
    const files = yield* relayFilesOf(id)
    // A relay is started under the worker's lock, and logged afterwards. Until then the files may be the last one's.
    if (process === null && (yield* isLockHeld(id, "lock"))) return finding(logged, "process", "its agent is starting")
    // The process is looked at first: once it is gone, the status is its last.
    const isAlive = yield* isRunning(ledger, files.stderr)
    const status = yield* statusOf(id)
    const { turn, phase, asked } = status
    yield* followSession(ledger, status)
    if (turn && (turn.id === open_turn || turn.id !== ledger.record.last_turn)) {
      ledger.startTurn(turn.id, turn.at, {})
      const transcript_offset = yield* sizeOf(ledger.record.transcript_path)
      const reply =
        turn.reply && ((yield* checked(ledger, turn.reply, errorMark)) ?? (isAlive ? undefined : turn.reply))
      if (reply) ledger.endTurn(turn.id, turn.at, yield* withTranscript(ledger, reply), { transcript_offset })
    }
    if (!isAlive || phase === "over") return afterRelay(ledger, status, yield* lastWords(files.stderr))

    const watch = [files.folder]
    if (asked && ledger.record.open_turn !== null) {
      const dialog = { ...dialogOf(asked), callId: yield* callAsking(ledger, asked) }
      const waitingFor = describe(dialog, ledger.record)
      ledger.settle("waiting", waitingFor)
      return { ...finding("waiting", "output", "its agent has sent a request"), dialog, waitingFor, watch }
    }
    if (ledger.record.worker_state === "starting" && phase !== "ready")
      return { ...finding("starting", "process", "its agent is starting"), watch }
    const state = ledger.record.open_turn === null ? "idle" : "busy"
    ledger.settle(state, null)
    const pulse = { outputAt: Effect.succeed(status.spokeAt ?? 0), ownFile: files.stderr }
    return {
      ...finding(state, "output", state === "busy" ? "its turn is running" : "no turn is running"),
      watch,
      pulse,
    }
  })

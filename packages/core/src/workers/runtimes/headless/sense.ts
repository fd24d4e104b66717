import {
  type FileError,
  type ProcessError,
  type Reply,
  SessionId,
  type SettingsError,
  type WorkerId,
} from "@muster/contracts"
import { Effect } from "effect"
import type { AgentHeadless, HeadlessOutput } from "../../../agents/abilities.ts"
import { type Agents, ownership } from "../../../agents/Agents.ts"
import { object } from "../../../agents/json.ts"
import type { Settings } from "../../../settings/Settings.ts"
import { FileReader } from "../../../system/FileReader.ts"
import { forEachLine, parseLine } from "../../../system/lines.ts"
import { type ProcessInfo, ProcessTracker } from "../../../system/ProcessTracker.ts"
import type { Sensing } from "../../needs.ts"
import { folderOf, isLockHeld } from "../../store/folder.ts"
import { interrupted, type Ledger } from "../../store/Ledger.ts"
import { agentOf, followerFor, homeOf } from "../../store/records.ts"
import { sizeOf, unloggedTurns } from "../../store/trace.ts"
import { troubleOf, turnsOf } from "../../store/turns.ts"
import { trafficMarkOf } from "../contained.ts"
import type { SystemError } from "../../Workers.ts"
import { type Finding, lastWords } from "../WorkerRuntime.ts"

/** A headless turn is a detached process whose streams are files, so any process can see it end, at any later time. */

export interface TurnFiles {
  readonly folder: string
  readonly stdin: string
  readonly stdout: string
  readonly stderr: string
  readonly exitCode: string
  /** Exists if muster interrupted the turn. */
  readonly interrupted: string
}

/** Those of the worker's latest turn. */
export const turnFilesOf = (id: WorkerId): Effect.Effect<TurnFiles, never, Settings> =>
  Effect.map(folderOf(id), (worker) => {
    const folder = `${worker}/headless`
    const [stdin, stdout, stderr] = [`${folder}/stdin`, `${folder}/stdout`, `${folder}/stderr`]
    return { folder, stdin, stdout, stderr, exitCode: `${folder}/exit-code`, interrupted: `${folder}/interrupted` }
  })

const readOutput = (
  ability: AgentHeadless,
  files: TurnFiles,
  until: (output: HeadlessOutput) => boolean,
): Effect.Effect<HeadlessOutput, FileError, FileReader> =>
  Effect.gen(function* () {
    let output: HeadlessOutput = { sessionId: undefined, reply: undefined }
    yield* forEachLine(files.stdout, 0, (line) => {
      output = ability.output(output, object(parseLine(line)))
      return !until(output)
    })
    return output
  })

const findSession = (
  ability: AgentHeadless,
  ledger: Ledger,
  files: TurnFiles,
): Effect.Effect<void, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { record } = ledger
    // An agent that enters a worktree of its own may move its transcript.
    if (record.transcript_path !== null && (yield* (yield* FileReader).stat(record.transcript_path))) return
    const { sessionId = record.agent_session_id } = yield* readOutput(
      ability,
      files,
      (output) => output.sessionId !== undefined,
    )
    if (sessionId !== null) yield* learnSession(ledger, sessionId)
  })

/** Logs the session that the agent has named, and its transcript once there is one. */
export const learnSession = (ledger: Ledger, sessionId: string): Effect.Effect<void, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { record } = ledger
    const { findTranscript } = yield* followerFor(record)
    const path = yield* findTranscript(yield* homeOf(record), record.project_path, sessionId)
    ledger.learn({ agent_session_id: SessionId.make(sessionId), transcript_path: path ?? record.transcript_path })
  })

const replyOf = (
  ability: AgentHeadless,
  ledger: Ledger,
  files: TurnFiles,
  exitCode: string,
): Effect.Effect<Reply, FileError | SettingsError, Agents | FileReader> =>
  Effect.gen(function* () {
    const { reply: said = interrupted(), windows } = yield* readOutput(ability, files, () => false)
    const turns = turnsOf(yield* unloggedTurns(ledger.record))
    const reply = { ...troubleOf(turns), ...(windows?.length && { windows }), ...said }
    const denials = [...reply.denials, ...turns.flatMap((turn) => turn.denials)]
    if (reply.outcome === "completed") return { ...reply, denials }
    if (yield* (yield* FileReader).stat(files.interrupted))
      return { ...reply, ...interrupted(turns.at(-1)?.text), denials }
    const cause = (reply.outcome === "failed" && reply.text) || (yield* lastWords(files.stderr))
    const text = cause || `${(yield* agentOf(ledger.record)).label} exited with code ${exitCode}.`
    return { ...reply, text, outcome: "failed", denials }
  })

/** Those of a worker's processes that have this file open. */
const writersOf = (
  id: WorkerId,
  path: string,
): Effect.Effect<ReadonlyArray<ProcessInfo>, ProcessError, Agents | ProcessTracker> =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    const [holders = []] = yield* processes.holders([path])
    const owned = yield* processes.owned(yield* ownership(id))
    return owned.filter(({ identity }) => holders.some(({ pid }) => pid === identity.pid))
  })

/** An agent can outlive the relay that was killed above it. It still holds its session, and this file. */
export const endWriters = (id: WorkerId, path: string): Effect.Effect<void, ProcessError, Agents | ProcessTracker> =>
  Effect.gen(function* () {
    const roots = (yield* writersOf(id, path)).map(({ identity }) => identity)
    if (roots.length > 0) yield* (yield* ProcessTracker).terminate({ workerId: "", roots })
  })

/** Takes the first of the processes that hold the output open for the turn's own. False if there is none. */
const followWriter = (ledger: Ledger, output: string): Effect.Effect<boolean, ProcessError, Agents | ProcessTracker> =>
  Effect.map(writersOf(ledger.record.session_id, output), (writers) => {
    const leader = writers.find(({ parent }) => !writers.some(({ identity }) => identity.pid === parent))
    if (leader) ledger.learn({ process: leader.identity })
    return leader !== undefined
  })

/** Whoever started the turn's process may have been killed before logging it. */
export const isRunning = (
  ledger: Ledger,
  output: string,
): Effect.Effect<boolean, ProcessError, Agents | ProcessTracker> => {
  const { process } = ledger.record
  return process ? Effect.flatMap(ProcessTracker, ({ isAlive }) => isAlive(process)) : followWriter(ledger, output)
}

/** A heartbeat is a short line. */
const TAIL_BYTES = 4096

/** What came before a heartbeat is in the transcript by then. */
const printedAt = ({ heartbeat }: AgentHeadless, stdout: string): Effect.Effect<number, FileError, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const { size = 0, mtimeMs = 0 } = (yield* files.stat(stdout)) ?? {}
    const tail = heartbeat && (yield* files.read(stdout, Math.max(0, size - TAIL_BYTES), TAIL_BYTES))
    return heartbeat?.test(new TextDecoder().decode(tail).trimEnd().split("\n").at(-1) ?? "") ? 0 : mtimeMs
  })

export const senseHeadless = (ability: AgentHeadless, ledger: Ledger): Effect.Effect<Finding, SystemError, Sensing> =>
  Effect.gen(function* () {
    const reader = yield* FileReader
    const { open_turn: turn, worker_state, session_id: id } = ledger.record
    // A turn is logged before its process starts, under the worker's lock.
    const isLaunching = isLockHeld(id, "lock")
    if (turn === null) {
      if (worker_state === "starting" && !(yield* isLaunching)) ledger.stop("its spawn was cut short")
      const { worker_state: state } = ledger.record
      return { state, evidence: { source: "log", detail: state === "idle" ? "no turn is running" : state } }
    }
    const files = yield* turnFilesOf(id)
    const wasAlive =
      (ledger.record.process === null && (yield* isLaunching)) || (yield* isRunning(ledger, files.stdout))
    const exitCode = (yield* reader.readText(files.exitCode))?.trim()
    yield* findSession(ability, ledger, files)
    // Where the agent alone was killed, the shell around it lives to write 128 plus the signal.
    const wasKilled = !exitCode || Number(exitCode) > 128
    // Where only a shell or wrapper above it was, the agent works on, and so the turn does.
    if (wasKilled && (wasAlive || (yield* followWriter(ledger, files.stdout)))) {
      // Its sandbox sees the stream that it hides.
      const mark = trafficMarkOf(yield* folderOf(id))
      const traffic = ability.hidesStream ? yield* reader.stat(mark) : undefined
      const pulse = {
        outputAt: Effect.map(printedAt(ability, files.stdout), (at) => Math.max(at, traffic?.mtimeMs ?? 0)),
        ownFile: files.stderr,
        hidesStream: ability.hidesStream && traffic === undefined,
      }
      return {
        state: "busy",
        evidence: { source: "process", detail: "its turn is running" },
        watch: [files.folder],
        pulse,
      }
    }
    if (!exitCode && ledger.record.process === null && (yield* sizeOf(files.stdout)) === 0) {
      ledger.learn({ worker_state: "idle", open_turn: null })
      return { state: "idle", evidence: { source: "process", detail: "its turn's launch was cut short" } }
    }
    const reply = yield* replyOf(ability, ledger, files, exitCode ?? "")
    const over = { process: null, transcript_offset: yield* sizeOf(ledger.record.transcript_path) }
    if (wasKilled && reply.outcome === "failed") {
      ledger.stop("its process is gone", over)
      return { state: "stopped", evidence: { source: "process", detail: "its turn's process is gone" } }
    }
    ledger.endTurn(turn, (yield* reader.stat(files.exitCode))?.mtimeMs ?? ledger.now, reply, over)
    return { state: "idle", evidence: { source: "output", detail: `the turn's process exited (${reply.outcome})` } }
  })

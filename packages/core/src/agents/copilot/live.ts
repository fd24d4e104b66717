import type { FileError, ProcessError, ProcessIdentity } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { parseJson } from "../../system/lines.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { AgentTerminal, Live, Lookup, Probe, SessionLocation } from "../abilities.ts"
import { object } from "../json.ts"
import { optionValue } from "../options.ts"
import { readActivity } from "./activity.ts"
import { copilotHome, folderOf } from "./events.ts"

const UNCLEAR = "This Copilot CLI doesn't say which session it shows until it has had a prompt."
/** A process has `inuse.PID.lock` in the folder of each session that it holds, and keeps `inuse.PID.hold` open. */
const HOLD = /\/session-state\/([^/]+)\/inuse\.(\d+)\.hold$/
/** A process's start is known to within a second. */
const CLOCK_MS = 2000

/** The live process that holds a session. A lock outlives a kill, and its pid may be a newer process's by now. */
export const holderOf = (
  home: string,
  sessionId: string,
): Effect.Effect<ProcessIdentity | undefined, FileError | ProcessError, FileReader | ProcessTracker> =>
  Effect.gen(function* () {
    const [files, processes, folder] = [yield* FileReader, yield* ProcessTracker, folderOf(home, sessionId)]
    for (const { name } of yield* files.list(folder)) {
      const pid = /^inuse\.(\d+)\.lock$/.exec(name)?.[1]
      const holder = pid && (yield* processes.identify(Number(pid)))
      if (!holder) continue
      const { startedAt = 0 } = yield* processes.inspect(holder.pid)
      if (startedAt < ((yield* files.stat(`${folder}/${name}`))?.mtimeMs ?? 0) + CLOCK_MS) return holder
    }
    return undefined
  })

export const findTranscript = (home: string, sessionId: string): Lookup<string | undefined> => {
  const path = `${folderOf(home, sessionId)}/events.jsonl`
  return Effect.flatMap(FileReader, (files) => Effect.map(files.stat(path), (file) => file && path))
}

const heldBy = (pid: number, openFiles: ReadonlyArray<string>): ReadonlyArray<string> =>
  openFiles.flatMap((path) => {
    const [, id = "", holder] = HOLD.exec(path) ?? []
    return Number(holder) === pid ? id : []
  })

/** Of the sessions that the process holds, the one that was opened or prompted last. `/new` keeps the one before. */
const currentOf = (home: string, pid: number, ids: Iterable<string>): Lookup<SessionLocation | undefined> =>
  Effect.gen(function* () {
    const held: Array<SessionLocation & { at: number }> = []
    for (const id of new Set(ids)) {
      const lock = yield* (yield* FileReader).stat(`${folderOf(home, id)}/inuse.${pid}.lock`)
      if (lock) held.push({ id, transcriptPath: yield* findTranscript(home, id), at: lock.mtimeMs })
    }
    for (const one of held.length > 1 ? held : []) {
      if (one.transcriptPath) one.at = Math.max(one.at, (yield* readActivity(one.transcriptPath, 0)).promptedAt)
    }
    return held.sort((a, b) => b.at - a.at)[0]
  })

/**
 * npm's `copilot` is a wrapper: its child is the one that holds the unpacked program. Copilot CLI 1.0 takes a resumed
 * session's lock only at the first prompt, and until then the command line has to tell.
 */
export const locate: AgentTerminal["locate"] = (tree, expectedHome, title) =>
  Effect.gen(function* () {
    for (const { identity: process, argv } of tree) {
      if (!argv.slice(0, 2).some((word) => word.includes("copilot"))) continue
      const { openFiles, env, cwd = "" } = yield* (yield* ProcessTracker).inspect(process.pid)
      if (!openFiles.some((path) => path.endsWith(`/inuse.${process.pid}.hold`))) continue
      const home = env[copilotHome.variable] || (env.HOME ? env.HOME + copilotHome.fallback.slice(1) : expectedHome)
      const held = yield* currentOf(home, process.pid, heldBy(process.pid, openFiles))
      const named = optionValue(argv, /^(-r|--resume|--session-id)$/)
      const sessionId = held?.id ?? (named !== undefined && (yield* findTranscript(home, named)) ? named : null)
      const isUnclear = sessionId === null && title !== undefined
      return { process, home, cwd, sessionId, ...(isUnclear && { obstacle: UNCLEAR }) }
    }
    return undefined
  })

/** Copilot's list of open sessions is cheap to read, but all its processes write it. The open files are sure. */
const sessionOf = ({ record, process: { pid }, home, closely }: Probe): Lookup<SessionLocation | undefined> =>
  Effect.gen(function* () {
    const listed = yield* (yield* FileReader).readText(`${home}/open-sessions-state.json`)
    const likely = [record.agent_session_id ?? [], Object.keys(object(parseJson(listed ?? "")))].flat()
    const found = closely ? undefined : yield* currentOf(home, pid, likely)
    if (found) return found
    const held = heldBy(pid, (yield* (yield* ProcessTracker).inspect(pid)).openFiles)
    return yield* currentOf(home, pid, [...likely, ...held])
  })

const DETAILS = { idle: "no request is under way", busy: "a request is under way", waiting: "it asks a person" }

export const sense: AgentTerminal["sense"] = (probe) =>
  Effect.gen(function* () {
    const { transcript_path: known, transcript_offset: offset, created_at } = probe.record
    const session = yield* sessionOf(probe)
    const path = session?.transcriptPath
    // What lies before the offset is over, even where a killed process left it open.
    const activity = path === undefined ? undefined : yield* readActivity(path, path === known ? offset : 0)
    const isOwn = activity !== undefined && (activity.since ?? 0) >= Date.parse(created_at)
    const state = isOwn || probe.record.adopted ? (activity?.state ?? "idle") : "idle"
    const live: Live = { state, evidence: { source: "transcript", detail: DETAILS[state] }, since: activity?.since }
    return { ...live, session }
  })

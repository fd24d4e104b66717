import { Clock, Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { isWithin } from "../../time.ts"
import type { AgentTerminal, AgentTurns, Lookup } from "../abilities.ts"
import { claudeHome } from "./home.ts"
import { parkingOf, readStatus, runningStatuses, stateOf, statusPath } from "./statusFile.ts"
import { subagentPaths } from "./transcripts.ts"

/** A longer folder name is cut here, and ends in a hash. */
export const SLUG_LENGTH = 200
/** Claude Code 2.1 can open a notice whose default is Yes just after it first says `idle`. */
const SETTLING_MS = 400

export const locate: AgentTerminal["locate"] = (tree, expectedHome) =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    for (const { identity } of tree) {
      // A wrapper may have given it another home.
      const { env } = yield* processes.inspect(identity.pid)
      const home =
        env[claudeHome.variable] || (env.HOME ? claudeHome.fallback.replace("~", () => env.HOME ?? "") : expectedHome)
      const status = yield* readStatus(home, identity)
      if (status) return { process: identity, home, cwd: status.cwd, sessionId: status.sessionId }
    }
    return undefined
  })

export const slugOf = (cwd: string): string => cwd.replace(/[^a-zA-Z0-9]/g, "-")

const projectFolders = (home: string): Lookup<ReadonlyArray<string>> =>
  Effect.map(
    Effect.flatMap(FileReader, (files) => files.list(`${home}/projects`)),
    (entries) => entries.map(({ name }) => name),
  )

const findIn = (home: string, folders: ReadonlyArray<string>, sessionId: string): Lookup<string | undefined> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    for (const folder of folders) {
      const path = `${home}/projects/${folder}/${sessionId}.jsonl`
      // Another project's folder that can't be read is no concern of this session.
      if (yield* Effect.orElseSucceed(files.stat(path), () => undefined)) return path
    }
    return undefined
  })

const findNearby: AgentTurns["findTranscript"] = (home, cwd, sessionId) =>
  Effect.gen(function* () {
    const slug = slugOf(cwd)
    if (slug.length <= SLUG_LENGTH) return yield* findIn(home, [slug], sessionId)
    const folders = (yield* projectFolders(home)).filter((name) => name.startsWith(slug.slice(0, SLUG_LENGTH)))
    return yield* findIn(home, folders, sessionId)
  })

export const findTranscript: AgentTurns["findTranscript"] = (home, cwd, sessionId) =>
  Effect.flatMap(projectFolders(home), (folders) =>
    findIn(home, [slugOf(cwd).slice(0, SLUG_LENGTH), ...folders], sessionId),
  )

export const subagentTranscripts: AgentTurns["subagentTranscripts"] = (path) =>
  Effect.flatMap(FileReader, (files) =>
    subagentPaths(
      (folder) => Effect.orElseSucceed(files.list(folder), () => []),
      path.replace(/\.jsonl$/, "/subagents"),
    ),
  )

export const sense: AgentTerminal["sense"] = ({ record, process, home }) =>
  Effect.gen(function* () {
    const status = yield* readStatus(home, process)
    const watch = [statusPath(home, process.pid)]
    const now = yield* Clock.currentTimeMillis
    const isFresh = status?.status === "idle" && isWithin(SETTLING_MS, status.statusUpdatedAt ?? 0, now)
    if (record.worker_state === "starting" && (status?.status === undefined || isFresh)) {
      return { state: "starting", evidence: { source: "status-file", detail: "just written" }, watch }
    }
    if (status?.status === undefined) {
      return { state: "unknown", evidence: { source: "process", detail: "alive, with no status file" }, watch }
    }
    // Entering a worktree moves the transcript to that directory's folder. Only another session is sought everywhere.
    const transcriptPath =
      status.sessionId === record.agent_session_id
        ? ((yield* findNearby(home, status.cwd, status.sessionId)) ?? record.transcript_path ?? undefined)
        : yield* findTranscript(home, status.cwd, status.sessionId)
    return {
      state: stateOf(status),
      evidence: { source: "status-file", detail: [status.status, status.waitingFor].filter(Boolean).join(": ") },
      since: status.statusUpdatedAt,
      elsewhere: parkingOf(status),
      session: { id: status.sessionId, transcriptPath },
      watch,
    }
  })

export const isOpen: AgentTurns["isOpen"] = (home, sessionId) =>
  Effect.map(runningStatuses(home), (statuses) => statuses.some((status) => status.sessionId === sessionId))

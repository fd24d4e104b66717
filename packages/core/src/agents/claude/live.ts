import { Clock, Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { AgentDriver } from "../AgentDriver.ts"
import { claudeHome } from "./home.ts"
import { readStatus, runningStatuses, stateOf, statusPath } from "./statusFile.ts"

/** A longer folder name is cut here, and ends in a hash. */
const SLUG_LENGTH = 200
/** Claude Code 2.1 can open a notice whose default is Yes just after it first says `idle`. */
const SETTLING_MS = 400

export const locate: AgentDriver["locate"] = (tree, expectedHome) =>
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

export const findTranscript: AgentDriver["findTranscript"] = (home, cwd, sessionId) =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const slug = cwd.replace(/[^a-zA-Z0-9]/g, "-")
    const folders =
      slug.length <= SLUG_LENGTH
        ? [slug]
        : (yield* files.list(`${home}/projects`))
            .map(({ name }) => name)
            .filter((name) => name.startsWith(slug.slice(0, SLUG_LENGTH)))
    for (const folder of folders) {
      const path = `${home}/projects/${folder}/${sessionId}.jsonl`
      if (yield* files.stat(path)) return path
    }
    return undefined
  })

export const sense: AgentDriver["sense"] = ({ record, process, home }) =>
  Effect.gen(function* () {
    const status = yield* readStatus(home, process)
    const watch = [statusPath(home, process.pid)]
    const now = yield* Clock.currentTimeMillis
    const isFresh = status?.status === "idle" && now - (status.statusUpdatedAt ?? 0) < SETTLING_MS
    if (record.worker_state === "starting" && (status?.status === undefined || isFresh)) {
      return { state: "starting", evidence: { source: "status-file", detail: "just written" }, watch }
    }
    if (status?.status === undefined) {
      return { state: "unknown", evidence: { source: "process", detail: "alive, with no status file" }, watch }
    }
    const known = status.sessionId === record.agent_session_id ? record.transcript_path : null
    // Entering a worktree moves the transcript to that directory's folder.
    const transcriptPath = (yield* findTranscript(home, status.cwd, status.sessionId)) ?? known ?? undefined
    return {
      state: stateOf(status),
      evidence: { source: "status-file", detail: [status.status, status.waitingFor].filter(Boolean).join(": ") },
      since: status.statusUpdatedAt,
      session: { id: status.sessionId, transcriptPath },
      watch,
    }
  })

export const isOpen: AgentDriver["isOpen"] = (home, sessionId) =>
  Effect.map(runningStatuses(home), (statuses) => statuses.some((status) => status.sessionId === sessionId))

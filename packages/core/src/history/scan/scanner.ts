import {
  type AgentName,
  type AgentSessionScanError,
  type ScanResult,
  type Session,
  type SessionList,
  SessionNotFoundError,
} from "@muster/contracts"
import { Effect, Layer } from "effect"
import { headOf } from "../../agents/histories.ts"
import { Settings } from "../../settings/Settings.ts"
import type { ProcessTracker } from "../../system/ProcessTracker.ts"
import { nowIso } from "../../time.ts"
import { dependencies } from "../../tracing.ts"
import { swarmWorktreesIn } from "../../worktrees/naming.ts"
import { AgentSessionScanner, type ScanOptions, type SessionQuery } from "../AgentSessionScanner.ts"
import type { ProjectCatalog } from "../ProjectCatalog.ts"
import { candidatesOf } from "./candidates.ts"
import { describeSessions, type FoundSession, type TitleCache } from "./details.ts"
import {
  type HistoryBase,
  lastActiveAt,
  listTranscripts,
  makeSkips,
  newestFirst,
  settingsFailure,
  type Skips,
  withInfo,
} from "./inventory.ts"
import { locate } from "./lookup.ts"
import { inProjects, missingProjects, projectFilter } from "./projectFilter.ts"
import { listVisits } from "./visits.ts"

const MAX_SESSIONS = 100_000

export interface ScannerOptions {
  /** How many of each agent's newest sessions a scan looks at. Default 100,000. */
  readonly maxSessions?: number
}

type Needs = HistoryBase | ProcessTracker | ProjectCatalog

/** Reads heads, newest first, and no more of them than the query needs. */
const findSessions = (
  { agent, project, since = -Infinity, limit, maxSessions = MAX_SESSIONS }: SessionQuery & ScannerOptions,
  skips: Skips,
): Effect.Effect<{ found: Array<FoundSession>; truncated: boolean }, AgentSessionScanError, HistoryBase> =>
  Effect.gen(function* () {
    const inProject = yield* projectFilter(project)
    const transcripts = (yield* listTranscripts(skips, { agent })).filter(({ superseded }) => !superseded)
    const idsOf = new Map<AgentName, Set<string>>()
    const found: Array<FoundSession> = []
    let truncated = false
    for (const { file, info } of (yield* withInfo(transcripts, skips)).sort(newestFirst)) {
      if (info.mtimeMs < since || (limit && info.mtimeMs <= (found[limit - 1]?.activeAt ?? -Infinity))) break
      const ids = idsOf.get(file.agent) ?? new Set()
      idsOf.set(file.agent, ids)
      truncated ||= ids.size >= maxSessions
      if (ids.size >= maxSessions) continue
      const head = yield* Effect.catchAll(headOf(file), skips.skip)
      if (head === undefined || head.subagent || ids.has(head.id)) continue
      ids.add(head.id)
      if (project !== undefined && !(yield* inProject(head.cwd))) continue
      const activeAt = yield* lastActiveAt({ file, info })
      // Its place is nearly always at the end.
      if (activeAt >= since)
        found.splice(found.findLastIndex((it) => it.activeAt >= activeAt) + 1, 0, { file, info, head, activeAt })
    }
    return { found: found.slice(0, limit || undefined), truncated }
  })

const sessions = (
  query: SessionQuery & ScannerOptions,
  titles: TitleCache,
): Effect.Effect<SessionList, AgentSessionScanError, Needs> =>
  Effect.gen(function* () {
    const skips = makeSkips()
    const { found, truncated } = yield* findSessions(query, skips)
    return { sessions: yield* describeSessions(found, titles, skips), truncated, skipped: skips.count }
  })

const scan = ({
  worktreeDirs = [],
  byProject,
  maxSessions = MAX_SESSIONS,
}: ScanOptions & ScannerOptions): Effect.Effect<ScanResult, AgentSessionScanError, Needs> =>
  Effect.gen(function* () {
    const skips = makeSkips()
    const { home, current } = yield* Settings
    const { worktrees } = yield* Effect.mapError(current, settingsFailure)
    const { visits, truncated } = yield* listVisits(maxSessions, skips)
    const grouped = byProject ? yield* inProjects(visits) : visits
    const ofSwarms = [null, worktrees.folder].map((folder) => swarmWorktreesIn(home, folder))
    const missing = byProject ? yield* missingProjects : []
    const candidates = yield* candidatesOf(grouped, [...worktreeDirs, ...worktrees.dirs, ...ofSwarms], skips, missing)
    const scannedAt = yield* nowIso
    return { candidates, ...(byProject && { missing }), scannedAt, truncated, skipped: skips.count }
  })

const find = (
  ref: string,
  titles: TitleCache,
): Effect.Effect<Session, SessionNotFoundError | AgentSessionScanError, Needs> =>
  Effect.gen(function* () {
    const { file, info } = yield* locate(ref)
    const [head, activeAt] = [yield* headOf(file), yield* lastActiveAt({ file, info })]
    const [session] = yield* describeSessions(head ? [{ file, info, head, activeAt }] : [], titles, makeSkips())
    return session ?? (yield* new SessionNotFoundError({ ref, message: `${file.path} holds no conversation yet.` }))
  }).pipe(Effect.catchTag("FileError", ({ message }) => new SessionNotFoundError({ ref, message })))

/** Reads the agents' own folders. */
export const layerAgentSessionScanner = (
  options: ScannerOptions = {},
): Layer.Layer<AgentSessionScanner, never, HistoryBase | ProcessTracker | ProjectCatalog> =>
  Layer.effect(
    AgentSessionScanner,
    Effect.map(dependencies<Needs>(), (context) => {
      const titles: TitleCache = new Map()
      const traced = <A, E>(name: string, effect: Effect.Effect<A, E, Needs>): Effect.Effect<A, E> =>
        effect.pipe(Effect.provide(context), Effect.withSpan(`AgentSessionScanner.${name}`))
      return {
        sessions: (query) => traced("sessions", sessions({ ...query, ...options }, titles)),
        scan: (scanOptions) => traced("scan", scan({ ...scanOptions, ...options })),
        find: (ref) => traced("find", find(ref, titles)),
      }
    }),
  )

import type { Path } from "@effect/platform"
import type { Session } from "@muster/contracts"
import { Effect, Layer } from "effect"
import { type Agents, layerAgents } from "../agents/Agents.ts"
import { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import { ProjectCatalog } from "../history/ProjectCatalog.ts"
import { candidatesOf } from "../history/scan/candidates.ts"
import { makeSkips } from "../history/scan/inventory.ts"
import { pickById } from "../history/scan/lookup.ts"
import { projectFilter } from "../history/scan/projectFilter.ts"
import type { FileReader } from "../system/FileReader.ts"
import type { Host } from "../system/Host.ts"
import { nowIso } from "../time.ts"
import { dependencies } from "../tracing.ts"

/** A catalog that starts with the `known` paths. */
export const layerProjectCatalogMemory = (known: Iterable<string> = []): Layer.Layer<ProjectCatalog> =>
  Layer.sync(ProjectCatalog, () => {
    const paths = new Set(known)
    return {
      has: (path) => Effect.sync(() => paths.has(path)),
      list: Effect.sync(() => [...paths].sort()),
      add: (path) => Effect.sync(() => void paths.add(path)),
      remove: (path) => Effect.sync(() => void paths.delete(path)),
    }
  })

type Needs = Agents | FileReader | Host | Path.Path | ProjectCatalog

/** A machine that has these sessions. Their directories count as deleted unless the `FileReader` has them. */
export const layerAgentSessionScannerMemory = (
  given: ReadonlyArray<Session> = [],
): Layer.Layer<AgentSessionScanner, never, Exclude<Needs, Agents>> =>
  Layer.effect(
    AgentSessionScanner,
    Effect.map(dependencies<Needs>(), (context) => {
      const timeOf = (session: Session): number => Date.parse(session.lastActiveAt)
      const all = given.toSorted((a, b) => timeOf(b) - timeOf(a))
      return {
        sessions: ({ agent, project, since = -Infinity, limit } = {}) =>
          Effect.gen(function* () {
            const inProject = yield* projectFilter(project)
            const recent = all.filter(
              (session) => (agent ?? session.agent) === session.agent && timeOf(session) >= since,
            )
            const sessions = yield* Effect.filter(recent, ({ cwd }) => inProject(cwd))
            return { sessions: sessions.slice(0, limit || undefined), truncated: false, skipped: 0 }
          }).pipe(Effect.provide(context)),
        scan: ({ worktreeDirs = [] } = {}) =>
          Effect.gen(function* () {
            const skips = makeSkips()
            const visits = all.map((session) => ({ ...session, at: timeOf(session) }))
            const candidates = yield* candidatesOf(visits, worktreeDirs, skips)
            const scannedAt = yield* nowIso
            return { candidates, scannedAt, truncated: false, skipped: skips.count }
          }).pipe(Effect.provide(context)),
        find: (ref) => pickById(ref, all, ({ id }) => id),
      }
    }),
  ).pipe(Layer.provide(layerAgents()))

import type { Path } from "@effect/platform"
import { AgentSessionScanError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { type Host, makeResolvePath } from "../../system/Host.ts"
import { isWithin } from "../../system/paths.ts"
import { ProjectCatalog } from "../ProjectCatalog.ts"
import { projectRoot } from "../projectRoot.ts"
import type { Visit } from "./candidates.ts"

type InProject = (cwd: string | null) => Effect.Effect<boolean, never, FileReader | Path.Path>

/** A test for whether a directory belongs to the same project as `project`. With no project, every directory does. */
export const projectFilter = (
  project: string | undefined,
): Effect.Effect<InProject, never, FileReader | Host | Path.Path> =>
  Effect.gen(function* () {
    if (project === undefined) return () => Effect.succeed(true)
    const wanted = yield* projectRoot((yield* makeResolvePath)(project))
    const rootOf = yield* Effect.cachedFunction(projectRoot)
    // Outside a repository nothing marks a project's top, so all that lies below the given folder counts.
    const isWanted = (root: string): boolean => isWithin(root, wanted)
    return (cwd: string | null) => (cwd === null ? Effect.succeed(false) : Effect.map(rootOf(cwd), isWanted))
  })

const importedProjects = Effect.mapError(
  Effect.flatMap(ProjectCatalog, ({ list }) => list),
  ({ message }) => new AgentSessionScanError({ operation: "read-projects", message }),
)

/** The imported projects whose folder is known to be gone. */
export const missingProjects: Effect.Effect<
  Array<string>,
  AgentSessionScanError,
  FileReader | ProjectCatalog
> = Effect.flatMap(Effect.zip(importedProjects, FileReader), ([imported, files]) =>
  Effect.filter(imported, (path) =>
    Effect.match(files.stat(path), { onSuccess: (info) => info === undefined, onFailure: () => false }),
  ),
)

/** Moves each visit to every project, found or imported, whose `projectFilter` it passes. */
export const inProjects = (
  visits: ReadonlyArray<Visit>,
): Effect.Effect<Array<Visit>, AgentSessionScanError, FileReader | Path.Path | ProjectCatalog> =>
  Effect.gen(function* () {
    const imported = yield* importedProjects
    const roots = new Map<string | null, string>()
    for (const path of new Set([...visits.flatMap(({ cwd }) => cwd ?? []), ...imported]))
      roots.set(path, yield* projectRoot(path))
    const found = new Set(roots.values())
    const subfolders = imported.filter((path) => !found.has(path))
    const projects = new Map<string | undefined, ReadonlyArray<string>>()
    for (const root of found) {
      const above = root.split("/").map((_, at, names) => names.slice(0, at + 1).join("/") || "/")
      const own = subfolders.filter((path) => above.includes(roots.get(path) ?? path))
      projects.set(root, [...new Set(above.filter((path) => found.has(path))), ...own])
    }
    return visits.flatMap((visit) => projects.get(roots.get(visit.cwd))?.map((cwd) => ({ ...visit, cwd })) ?? [])
  })

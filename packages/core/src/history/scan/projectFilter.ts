import type { Path } from "@effect/platform"
import { Effect } from "effect"
import type { FileReader } from "../../system/FileReader.ts"
import { type Host, makeResolvePath } from "../../system/Host.ts"
import { isWithin } from "../../system/paths.ts"
import { projectRoot } from "../projectRoot.ts"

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

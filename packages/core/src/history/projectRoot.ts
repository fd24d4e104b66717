import { Path } from "@effect/platform"
import { Effect } from "effect"
import { AGENT_WORKTREES } from "../agents/builtIn.ts"
import type { FileReader } from "../system/FileReader.ts"
import { repositoryAbove } from "../system/gitFiles.ts"
import { realLocation } from "../system/paths.ts"
import { WORKTREES_FOLDER } from "../worktrees/naming.ts"

/** The folders in which tools keep a repository's throwaway worktrees. */
const NESTED = [WORKTREES_FOLDER, ...AGENT_WORKTREES].map((folder) => `/${folder}/`)
/** T3 Code keeps its own in the user's home, so what lies above them is no repository. */
const APART = "/.t3/worktrees/"

export const isThrowaway = (path: string): boolean => [...NESTED, APART].some((folder) => `${path}/`.includes(folder))

/** The part of a path that lies above any nested worktree. */
export const aboveWorktrees = (path: string): string =>
  NESTED.reduce((above, folder) => above.split(folder, 1)[0] ?? above, path)

/**
 * The project that a directory belongs to, as a real path: the main repository of a subfolder or a worktree, even a
 * deleted one inside its repository. Outside a repository, or where that can't be told, it is the directory itself.
 */
export const projectRoot = (directory: string): Effect.Effect<string, never, FileReader | Path.Path> =>
  Effect.gen(function* () {
    const { isAbsolute } = yield* Path.Path
    if (!isAbsolute(directory)) return directory
    const real = yield* realLocation(directory)
    return (yield* repositoryAbove(real)) ?? (aboveWorktrees(real) || real)
  }).pipe(Effect.orElseSucceed(() => directory))

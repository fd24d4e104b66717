import { Path } from "@effect/platform"
import { Effect } from "effect"
import { AGENT_WORKTREES } from "../agents/builtIn.ts"
import { FileReader } from "../system/FileReader.ts"
import { repositoryAbove } from "../system/gitFiles.ts"
import { realLocation } from "../system/paths.ts"
import { outsideFolderAbove, OWNER_FILE, WORKTREES_FOLDER } from "../worktrees/naming.ts"

/** The folders in which tools keep a repository's throwaway worktrees. */
const NESTED = [WORKTREES_FOLDER, ...AGENT_WORKTREES].map((folder) => `/${folder}/`)
/** T3 Code keeps its own in the user's home, so what lies above them is no repository. */
const APART = "/.t3/worktrees/"

export const isThrowaway = (path: string): boolean =>
  [...NESTED, APART].some((folder) => `${path}/`.includes(folder)) || outsideFolderAbove(path) !== undefined

/** The part of a path that lies above any nested worktree. */
export const aboveWorktrees = (path: string): string =>
  NESTED.reduce((above, folder) => above.split(folder, 1)[0] ?? above, path)

/**
 * The project that a directory belongs to, as a real path: the main repository of a subfolder or a worktree, even a
 * deleted one of muster's. Outside a repository, or where that can't be told, it is the directory itself.
 */
export const projectRoot = (directory: string): Effect.Effect<string, never, FileReader | Path.Path> =>
  Effect.gen(function* () {
    const { isAbsolute } = yield* Path.Path
    if (!isAbsolute(directory)) return directory
    const real = yield* realLocation(directory)
    const outside = outsideFolderAbove(real)
    const owner = outside && (yield* (yield* FileReader).readText(`${outside}/${OWNER_FILE}`))
    return owner ?? (yield* repositoryAbove(real)) ?? (aboveWorktrees(real) || real)
  }).pipe(Effect.orElseSucceed(() => directory))

import { Path } from "@effect/platform"
import { Effect } from "effect"
import type { FileReader } from "../system/FileReader.ts"
import { realLocation } from "../system/paths.ts"
import { repositoryAbove } from "../system/gitFiles.ts"
import { aboveWorktrees } from "./throwaway.ts"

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

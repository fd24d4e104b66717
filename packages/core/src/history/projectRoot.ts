import { Path } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { realLocation } from "../system/paths.ts"
import { linkedGitDir } from "../system/gitFiles.ts"
import { aboveWorktrees } from "./throwaway.ts"

/** The checkout that a shared git folder belongs to: for a bare one, the folder that links to it, or else itself. */
const ownerOf = Effect.fnUntraced(function* (gitDir: string) {
  const { basename, dirname, resolve } = yield* Path.Path
  const config = (yield* (yield* FileReader).readText(`${gitDir}/config`)) ?? ""
  const [, submodule] = /^\s*worktree = "?(.+?)"?$/m.exec(config) ?? []
  if (submodule !== undefined) return resolve(gitDir, submodule)
  const parent = dirname(gitDir)
  return /^\.(git|bare)$/.test(basename(gitDir)) || (yield* linkedGitDir(parent)) === gitDir ? parent : gitDir
})

/** The main repository of the checkout whose top is `folder`, if it is one. A scan has too many to ask git about each. */
const repositoryAt = (folder: string): Effect.Effect<string | undefined, FileError, FileReader | Path.Path> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    if ((yield* files.stat(`${folder}/.git`)) === undefined) return undefined
    const own = yield* linkedGitDir(folder)
    if (own === undefined) return folder
    // Only a worktree's git folder names a shared one. One that git has pruned leaves just its path to go by.
    const isPruned = (yield* files.stat(own)) === undefined && /\/worktrees\/[^/]+$/.test(own)
    const shared = isPruned ? "../.." : (yield* files.readText(`${own}/commondir`))?.trim()
    if (shared === undefined) return folder
    return yield* realLocation(yield* ownerOf((yield* Path.Path).resolve(own, shared)))
  })

/**
 * The project that a directory belongs to, as a real path: the main repository of a subfolder or a worktree, even a
 * deleted one inside its repository. Outside a repository, or where that can't be told, it is the directory itself.
 */
export const projectRoot = (directory: string): Effect.Effect<string, never, FileReader | Path.Path> =>
  Effect.gen(function* () {
    const { dirname, isAbsolute } = yield* Path.Path
    if (!isAbsolute(directory)) return directory
    const real = yield* realLocation(directory)
    for (let folder = real; folder !== dirname(folder); folder = dirname(folder)) {
      const repository = yield* repositoryAt(folder)
      if (repository !== undefined) return repository
    }
    return aboveWorktrees(real) || real
  }).pipe(Effect.orElseSucceed(() => directory))

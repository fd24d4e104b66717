import { Path } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "./FileReader.ts"
import { realLocation } from "./paths.ts"

/** Reads git's own files, where git can't be asked or a process for each answer would cost too much. */

/** The git folder that a checkout's `.git` file names, whether or not it exists. */
export const linkedGitDir = Effect.fnUntraced(function* (checkout: string) {
  const reader = yield* FileReader
  if ((yield* reader.stat(`${checkout}/.git`))?.kind !== "file") return undefined
  const [, named] = /^gitdir: (.+?)\r?\n?$/s.exec((yield* reader.readText(`${checkout}/.git`)) ?? "") ?? []
  return named && (yield* Path.Path).resolve(checkout, named)
})

/** The git folder that the checkout or bare repository at `top` shares with its worktrees. */
export const sharedGitDir = Effect.fnUntraced(function* (top: string) {
  const files = yield* FileReader
  const own = yield* linkedGitDir(top)
  if (own === undefined) return (yield* files.stat(`${top}/.git`)) === undefined ? top : `${top}/.git`
  return (yield* Path.Path).resolve(own, (yield* files.readText(`${own}/commondir`))?.trim() ?? ".")
})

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
    // An agent's sandbox can leave an empty `.git` there, which would make one project of all that lies below.
    if (/^(\/private)?\/tmp$/.test(folder) && (yield* files.stat(`${folder}/.git/HEAD`)) === undefined) return undefined
    const own = yield* linkedGitDir(folder)
    if (own === undefined) return folder
    // Only a worktree's git folder names a shared one. One that git has pruned leaves just its path to go by.
    const isPruned = (yield* files.stat(own)) === undefined && /\/worktrees\/[^/]+$/.test(own)
    const shared = isPruned ? "../.." : (yield* files.readText(`${own}/commondir`))?.trim()
    if (shared === undefined) return folder
    return yield* realLocation(yield* ownerOf((yield* Path.Path).resolve(own, shared)))
  })

/** The main repository that a real path lies in, if any. */
export const repositoryAbove = Effect.fnUntraced(function* (real: string) {
  const { dirname } = yield* Path.Path
  for (let folder = real; folder !== dirname(folder); folder = dirname(folder)) {
    const repository = yield* repositoryAt(folder)
    if (repository !== undefined) return repository
  }
  return undefined
})

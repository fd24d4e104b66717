import { FileSystem, Path } from "@effect/platform"
import { WorktreeError } from "@muster/contracts"
import { Array, Effect, Option } from "effect"
import { FileReader } from "../system/FileReader.ts"
import type { Environment } from "../system/Host.ts"
import { isWithin } from "../system/paths.ts"
import { entriesOf, git, tryGit } from "./git.ts"

export const INCLUDE_FILE = ".worktreeinclude"
/** Keeps a command line well within the system's limit. */
const FILES_PER_CALL = 200

export const ignoredAmong = Effect.fnUntraced(function* (
  checkout: string,
  files: ReadonlyArray<string>,
  env?: Environment,
) {
  // "./" keeps a leading colon from being magic.
  const stdin = files.map((file) => `./${file}\0`).join("")
  const ignored = yield* tryGit(checkout, ["check-ignore", "-z", "--stdin"], { stdin, env })
  return entriesOf(ignored.stdout).map((file) => file.slice("./".length))
})

/** The line that names this file or folder, and no other. */
export const patternOf = (path: string): string => `/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")}`

/**
 * The files in `checkout` that git ignores and the main checkout's `.worktreeinclude` names, or that are among `more`.
 * Git reads the patterns.
 */
export const includedFiles = Effect.fnUntraced(function* (
  root: string,
  checkout: string,
  more: ReadonlyArray<string> = [],
) {
  const patterns = `${root}/${INCLUDE_FILE}`
  const reader = yield* FileReader
  const hasPatterns = (yield* reader.stat(patterns))?.kind === "file"
  if (!hasPatterns && more.length === 0) return []
  // Git would match nothing, and say nothing.
  if (hasPatterns && (yield* reader.readText(patterns))?.includes("\0"))
    return yield* new WorktreeError({
      message: `${patterns} is saved as UTF-16, which git can't read. Save it as UTF-8.`,
    })
  const wanted = [
    ...(hasPatterns ? [`--exclude-from=${patterns}`] : []),
    ...more.map((path) => `--exclude=${patternOf(path)}`),
  ]
  const named = yield* git(checkout, ["ls-files", "-z", "--others", "--ignored", ...wanted])
  // A trailing slash marks another repository, such as a worktree.
  return yield* ignoredAmong(
    checkout,
    entriesOf(named).filter((file) => !file.endsWith("/")),
  )
})

/** Copies with their modes, and links as links. Never replaces a file of the worktree, or writes outside it. */
export const copyIncluded = Effect.fnUntraced(function* (root: string, worktree: string, more?: ReadonlyArray<string>) {
  const fs = yield* FileSystem.FileSystem
  const reader = yield* FileReader
  const { dirname, join } = yield* Path.Path
  const copied: Array<string> = []
  for (const file of yield* includedFiles(root, root, more)) {
    const [from, to] = [join(root, file), join(worktree, file)]
    let nearest = to
    while (!(yield* fs.exists(nearest)) && Option.isNone(yield* Effect.option(fs.readLink(nearest))))
      nearest = dirname(nearest)
    if (nearest === to || !isWithin((yield* reader.realPath(nearest)) ?? "", worktree)) continue
    yield* fs.makeDirectory(dirname(to), { recursive: true })
    const target = yield* Effect.option(fs.readLink(from))
    yield* Option.isSome(target) ? fs.symlink(target.value, to) : fs.copyFile(from, to)
    copied.push(file)
  }
  return copied
})

/**
 * For each of the files that is there: a text that changes when it does. Git's filters apply first, unless `rawIn`
 * names a checkout in which to hash the bytes as they are.
 */
export const fingerprints = Effect.fnUntraced(function* (checkout: string, files: Iterable<string>, rawIn?: string) {
  const fs = yield* FileSystem.FileSystem
  const reader = yield* FileReader
  const found = new Map<string, string>()
  const regular: Array<string> = []
  for (const file of files) {
    const target = yield* Effect.option(fs.readLink(`${checkout}/${file}`))
    if (Option.isSome(target)) found.set(file, `link to ${target.value}`)
    else if ((yield* reader.stat(`${checkout}/${file}`))?.kind === "file") regular.push(file)
  }
  for (const chunk of Array.chunksOf(regular, FILES_PER_CALL)) {
    const hashes = yield* rawIn === undefined
      ? git(checkout, ["hash-object", "--", ...chunk])
      : git(rawIn, ["hash-object", "--no-filters", "--", ...chunk.map((file) => `${checkout}/${file}`)])
    for (const [file, hash] of Array.zip(chunk, hashes.split("\n"))) found.set(file, hash)
  }
  return found
})

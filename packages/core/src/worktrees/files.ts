import { FileSystem, type Path } from "@effect/platform"
import type { PlatformError } from "@effect/platform/Error"
import { FileError } from "@muster/contracts"
import { Array, Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { linkedGitDir } from "../system/gitFiles.ts"
import { onDisk } from "../system/privateFiles.ts"
import { entriesOf, git, type GitError, type GitServices, type IndexEntry, readIndex } from "./git.ts"
import { fingerprints } from "./included.ts"
import type { Note } from "./notes.ts"

/** Accounts for every file in a checkout. A clean `git status` is no proof: there is much that it doesn't look at. */

/** Shortcuts by which git takes a file for unchanged without a good look. */
export const NO_SHORTCUTS: ReadonlyArray<string> = [
  "core.fsmonitor=",
  "core.untrackedCache=false",
  "core.trustctime=true",
  "core.checkStat=default",
  "core.ignoreStat=false",
].flatMap((setting) => ["-c", setting])

/** The environment for a git that works on an index of its own, which goes with the scope. */
export const temporaryIndex = Effect.flatMap(FileSystem.FileSystem, (fs) =>
  Effect.mapBoth(fs.makeTempDirectoryScoped({ prefix: "muster-index-" }), {
    onSuccess: (folder) => ({ GIT_INDEX_FILE: `${folder}/index` }),
    onFailure: ({ message }) => new FileError({ path: "", message: `Can't make a temporary folder. ${message}` }),
  }),
)

/** Git rereads the files that are no older than the index. A newer copy would hide an edit made in that second. */
export const copyIndex = Effect.fnUntraced(function* (original: string, copy: string) {
  const written = (yield* (yield* FileReader).stat(original))?.mtimeMs
  if (written === undefined) return
  const time = new Date(written)
  yield* onDisk(copy, (fs) => Effect.zipRight(fs.copyFile(original, copy), fs.utimes(copy, time, time)))
})

/** More than this is an install that nobody ignored. It is then taken for work, which loses nothing. */
const MOST_SET_UP_FILES = 1000

/** The fingerprints of what the set-up command has just left in a new worktree, such as a lock file or a link. */
export const setUpFingerprints = Effect.fnUntraced(function* (checkout: string) {
  const files = entriesOf(yield* git(checkout, ["ls-files", "-z", "--others", "--modified", "--exclude-standard"]))
  return Object.fromEntries(yield* fingerprints(checkout, files.length > MOST_SET_UP_FILES ? [] : files, checkout))
})

/** The files that are still as the set-up command left them. They aren't the worker's work. */
export const leftBySetUp = Effect.fnUntraced(function* (checkout: string, note: Note | undefined) {
  const now = yield* fingerprints(checkout, Object.keys(note?.setUp ?? {}), checkout)
  return [...now].flatMap(([file, print]) => (print === note?.setUp?.[file] ? [file] : []))
})

/** Those, and the person's own files that muster copied in, whether or not git still ignores them. */
export const givenFiles = Effect.fnUntraced(function* (checkout: string, note: Note | undefined) {
  return [...(yield* leftBySetUp(checkout, note)), ...Object.keys(note?.included ?? {})]
})

/**
 * What `git status` finds, whatever the user's settings hide. A folder that is named as a whole ends in a slash.
 * Files among `given` are left out unless they are staged.
 */
export const changedFiles = Effect.fnUntraced(function* (checkout: string, given: ReadonlyArray<string> = []) {
  const untracked = `--untracked-files=${given.length === 0 ? "normal" : "all"}`
  const options = ["--no-renames", untracked, "--ignored=matching", "--ignore-submodules=none"]
  const entries = entriesOf(yield* git(checkout, [...NO_SHORTCUTS, "status", "--porcelain", "-z", ...options]))
  const expected = new Set(given.flatMap((file) => [`?? ${file}`, ` M ${file}`]))
  const named = (mark: RegExp): ReadonlyArray<string> =>
    entries.filter((entry) => mark.test(entry) && !expected.has(entry)).map((entry) => entry.slice("XY ".length))
  return { uncommitted: named(/^[^?!]/), untracked: named(/^\?/), ignored: named(/^!/) }
})

/** Files that aren't what git would write from the index, among those whose edits git hides or strips. */
const hiddenEdits = Effect.fnUntraced(function* (checkout: string, index: ReadonlyArray<IndexEntry>) {
  // A clean filter may drop part of a file, as one that strips a notebook's outputs does. LFS keeps every byte.
  const withFilter = ["ls-files", "-z", "--", ".", ":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)"]
  const filtered = new Set(entriesOf(yield* git(checkout, withFilter)))
  const suspects = index.filter(
    ({ file, isUnwatched, isSubmodule }) => !isSubmodule && (isUnwatched || filtered.has(file)),
  )
  const present = yield* fingerprints(
    checkout,
    suspects.map(({ file }) => file),
    checkout,
  )
  if (present.size === 0) return []
  const copy = yield* (yield* FileSystem.FileSystem).makeTempDirectoryScoped({ prefix: "muster-index-" })
  const env = { GIT_INDEX_FILE: `${copy}/index` }
  // A fresh index has none of the marks that would make git skip a file.
  yield* git(checkout, ["-c", "core.sparseCheckout=false", "read-tree", "HEAD"], { env })
  const committed = new Set((yield* readIndex(checkout, { env })).map(({ file }) => file))
  const stdin = [...present.keys()].flatMap((file) => (committed.has(file) ? [`${file}\0`] : [])).join("")
  yield* git(checkout, ["checkout-index", `--prefix=${copy}/files/`, "-z", "--stdin"], { stdin, env })
  const written = yield* fingerprints(`${copy}/files`, present.keys(), checkout)
  return [...present].flatMap(([file, print]) => (print === written.get(file) ? [] : [file]))
}, Effect.scoped)

/** What is on the disk and isn't among `known`. A folder that is known isn't entered. */
const filesBeyond = (
  checkout: string,
  known: ReadonlySet<string>,
  folder: string = "",
): Effect.Effect<ReadonlyArray<string>, FileError, FileReader> =>
  Effect.gen(function* () {
    const found: Array<string> = []
    for (const { name, kind } of yield* (yield* FileReader).list(`${checkout}/${folder}`)) {
      const path = `${folder}${name}${kind === "directory" ? "/" : ""}`
      // A socket or a pipe holds nothing. On macOS, git and the disk may spell an accent differently.
      if (kind === "other" || known.has(path) || known.has(path.normalize())) continue
      if (kind !== "directory" || name === ".git") found.push(path)
      else for (const file of yield* filesBeyond(checkout, known, path)) found.push(file)
    }
    return found
  })

export interface UnsavedFiles {
  readonly uncommitted: ReadonlyArray<string>
  readonly untracked: ReadonlyArray<string>
  /** Where git doesn't look: in the folder of a submodule that isn't checked out, or in an inner `.git`. */
  readonly unseen: ReadonlyArray<string>
}

/** The files of a checkout and of its submodules that are neither committed, ignored nor `given`. */
export const unsavedFiles = (
  checkout: string,
  given: ReadonlyArray<string> = [],
): Effect.Effect<
  UnsavedFiles,
  GitError | FileError | PlatformError,
  GitServices | FileReader | FileSystem.FileSystem | Path.Path
> =>
  Effect.gen(function* () {
    const [status, index] = yield* Effect.all([changedFiles(checkout, given), readIndex(checkout)], { concurrency: 2 })
    const inner: Array<{ readonly folder: string; readonly files: UnsavedFiles }> = []
    for (const { file, isSubmodule } of index) {
      const gitDir = isSubmodule ? yield* linkedGitDir(`${checkout}/${file}`) : undefined
      if (gitDir !== undefined) inner.push({ folder: `${file}/`, files: yield* unsavedFiles(`${checkout}/${file}`) })
    }
    const tracked = index.flatMap(({ file, isSubmodule }) => (isSubmodule ? [] : [file]))
    const known = [".git", ...tracked, ...status.untracked, ...status.ignored, ...inner.map(({ folder }) => folder)]
    const within = (kind: keyof UnsavedFiles): ReadonlyArray<string> =>
      inner.flatMap(({ folder, files }) => files[kind].map((file) => `${folder}${file}`))
    const edited = [...status.uncommitted, ...Array.difference(yield* hiddenEdits(checkout, index), given)]
    return {
      uncommitted: [...new Set(edited), ...within("uncommitted")],
      untracked: [...status.untracked, ...within("untracked")],
      unseen: [...(yield* filesBeyond(checkout, new Set([...known, ...given]))), ...within("unseen")],
    }
  })

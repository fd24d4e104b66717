import type { FileSystem } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { onDisk } from "../system/privateFiles.ts"
import { complaintOf, entriesOf, type GitError, type GitServices, readIndex, tryGit } from "./git.ts"

export const isCheckedOut = (folder: string): Effect.Effect<boolean, FileError, FileReader> =>
  Effect.flatMap(FileReader, (reader) => Effect.map(reader.stat(`${folder}/.git`), (info) => info !== undefined))

const submodulesOf = Effect.fnUntraced(function* (checkout: string) {
  if ((yield* (yield* FileReader).stat(`${checkout}/.gitmodules`)) === undefined) return []
  const listed = yield* tryGit(checkout, ["config", "-z", "--file", ".gitmodules", "--get-regexp", "\\.path$"])
  const links = (yield* readIndex(checkout)).filter(({ isSubmodule }) => isSubmodule)
  return entriesOf(listed.stdout).flatMap((entry) => {
    const [, name = "", path = ""] = /^submodule\.(.*?)\.path\n(.*)$/s.exec(entry) ?? []
    return links.some(({ file }) => file === path) ? [{ name, path }] : []
  })
})

/** Clones from the source's own copy: that needs no network, and has the commits that were never pushed. */
const copySubmodule = Effect.fnUntraced(function* (source: string, checkout: string, name: string, path: string) {
  const [from, to] = [`${source}/${path}`, `${checkout}/${path}`]
  const options = { env: { GIT_LITERAL_PATHSPECS: "1" }, isHarmless: true }
  const update = ["submodule", "update", "--checkout", "--no-recommend-shallow", "--", path]
  yield* tryGit(checkout, ["submodule", "init", "--", path], options)
  const local = ["-c", `submodule.${name}.url=${from}`, "-c", "protocol.file.allow=always"]
  const cloned = yield* tryGit(checkout, [...local, "-c", "submodule.recurse=false", ...update], options)
  if (!(yield* isCheckedOut(to))) return cloned
  const url = yield* tryGit(from, ["config", "remote.origin.url"])
  if (url.exitCode !== 0) return cloned
  yield* tryGit(to, ["fetch", "--prune", "--", from, "+refs/remotes/origin/*:refs/remotes/origin/*"], options)
  yield* tryGit(to, ["config", "--", "remote.origin.url", url.stdout.replace(/\n$/, "")], options)
  // The source's copy may be older than the commit that this checkout wants.
  return cloned.exitCode === 0 ? cloned : yield* tryGit(checkout, update, options)
})

/** Checks out each submodule that `source` has checked out, at any depth. Returns a warning for each that it can't. */
export const copySubmodules = (
  source: string,
  checkout: string,
): Effect.Effect<ReadonlyArray<string>, GitError | FileError, GitServices | FileReader | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const warnings: Array<string> = []
    for (const { name, path } of yield* submodulesOf(checkout)) {
      const [from, to] = [`${source}/${path}`, `${checkout}/${path}`]
      // A sparse checkout has no folder for a submodule that it leaves out.
      if (!(yield* isCheckedOut(from)) || (yield* (yield* FileReader).stat(to)) === undefined) continue
      // A hook may have run here, and put a repository or a link in its place.
      const reader = yield* FileReader
      if (
        (yield* reader.list(to)).length > 0 ||
        (yield* reader.realPath(to)) !== `${yield* reader.realPath(checkout)}/${path}`
      )
        continue
      const output = yield* copySubmodule(source, checkout, name, path)
      if (output.exitCode === 0) warnings.push(...(yield* copySubmodules(from, to)))
      else {
        // A clone without its files would look like work.
        yield* onDisk(to, (fs) => fs.remove(`${to}/.git`, { force: true }))
        warnings.push(`The worktree lacks the submodule ${path}: ${complaintOf(output).split("\n").at(-1)}`)
      }
    }
    return warnings
  })

/** The repositories that git keeps for submodules below one git folder, checked out or not, as paths from it. */
export const submoduleRepositories = (
  gitDir: string,
  below: string = "modules",
): Effect.Effect<ReadonlyArray<string>, FileError, FileReader> =>
  Effect.gen(function* () {
    const entries = yield* (yield* FileReader).list(`${gitDir}/${below}`)
    if (entries.some(({ name, kind }) => name === "HEAD" && kind === "file"))
      return [below, ...(yield* submoduleRepositories(gitDir, `${below}/modules`))]
    const folders = entries.filter(({ kind }) => kind === "directory")
    return (yield* Effect.forEach(folders, ({ name }) => submoduleRepositories(gitDir, `${below}/${name}`))).flat()
  })

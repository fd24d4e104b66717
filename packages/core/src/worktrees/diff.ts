import { FileSystem, Path } from "@effect/platform"
import { WorktreeError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { commitOf, git, tryGit } from "./git.ts"
import { requireRepository } from "./repository.ts"
import type { DiffTarget } from "./Worktrees.ts"

/** A patch that `git apply` reads, whatever the user's settings. */
const DIFF = ["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"]

const asPatch = (output: string): string => (output === "" ? "" : `${output}\n`)

/** The base or, once the branch has taken in later commits of the main checkout, the last of those. */
const latestBase = Effect.fnUntraced(function* (repo: string, base: string, tip: string | undefined) {
  const shared = tip === undefined ? "" : (yield* tryGit(repo, ["merge-base", "HEAD", tip])).stdout.trim()
  const isLater = shared !== "" && (yield* tryGit(repo, ["merge-base", "--is-ancestor", base, shared])).exitCode === 0
  return isLater ? shared : base
})

const diffOfBranch = Effect.fnUntraced(function* ({ path, base, repo, branch }: DiffTarget) {
  const tip = repo === undefined ? undefined : yield* commitOf(repo, `refs/heads/${branch}`)
  if (repo === undefined || tip === undefined)
    return yield* new WorktreeError({ message: `${path} is gone, and no branch holds its changes.` })
  return asPatch(yield* git(repo, [...DIFF, `${yield* latestBase(repo, base ?? "HEAD", tip)}...${tip}`, "--"]))
})

export const diffWorktree = Effect.fnUntraced(function* (target: DiffTarget) {
  const { path } = target
  const fs = yield* FileSystem.FileSystem
  const reader = yield* FileReader
  if ((yield* reader.stat(path)) === undefined) return yield* diffOfBranch(target)
  const { root } = yield* requireRepository(path)
  const head = yield* commitOf(path, "HEAD")
  const base =
    target.base === null
      ? (head ?? (yield* git(path, ["hash-object", "-t", "tree", "/dev/null"])))
      : yield* latestBase(root, target.base, head)

  // Untracked files show once an index knows of them, so they are added to a copy of it.
  const index = (yield* Path.Path).join(yield* git(path, ["rev-parse", "--absolute-git-dir"]), "index")
  const env = { GIT_INDEX_FILE: `${yield* fs.makeTempDirectoryScoped({ prefix: "muster-diff-" })}/index` }
  const written = (yield* reader.stat(index))?.mtimeMs
  if (written !== undefined) {
    yield* fs.copyFile(index, env.GIT_INDEX_FILE)
    // Git rereads the files that are no older than the index. A newer copy would hide an edit made in that second.
    yield* fs.utimes(env.GIT_INDEX_FILE, new Date(written), new Date(written))
  }
  // It exits 1 for what it can't add, such as a nested repository with no commit, and adds the rest.
  yield* tryGit(path, ["add", "--intent-to-add", "--ignore-errors", "--", ":/"], { env })
  return asPatch(yield* git(path, [...DIFF, base, "--"], { env }))
}, Effect.scoped)

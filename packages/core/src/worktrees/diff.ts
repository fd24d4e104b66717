import { FileSystem, Path } from "@effect/platform"
import { WorktreeError } from "@muster/contracts"
import { Effect, type Scope } from "effect"
import { FileReader } from "../system/FileReader.ts"
import type { Environment } from "../system/Host.ts"
import { NO_SHORTCUTS } from "./files.ts"
import { commitOf, git, type GitServices, readIndex, tryGit } from "./git.ts"
import { latestBase } from "./landed.ts"
import { brokenLink, requireRepositoryOf } from "./links.ts"
import { listCheckouts, requireRepository } from "./repository.ts"
import { isCheckedOut } from "./submodules.ts"
import type { DiffTarget } from "./Worktrees.ts"

/** A patch that `git apply` reads, whatever the user's settings. */
const PATCH = [
  "--binary",
  "--unified=3",
  "--no-color",
  "--no-ext-diff",
  "--no-textconv",
  "--no-relative",
  "--submodule=short",
]

/** One checkout's part of a diff: a worktree's own, or that of a repository inside it. */
interface Part {
  readonly dir: string
  /** What to compare, as `git diff` takes it. */
  readonly against: string
  /** Its path from the top of the worktree, with a final slash. */
  readonly prefix: string
  readonly env: Environment
}

const runDiff = (
  { dir, against, prefix, env }: Part,
  options: ReadonlyArray<string>,
  settings: ReadonlyArray<string> = [],
): ReturnType<typeof git> => {
  const prefixes = [`--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`]
  // The lines of a rename don't get the prefix.
  const renames = prefix === "" ? [] : ["--no-renames"]
  const args = ["diff", "--ignore-submodules=dirty", ...prefixes, ...renames, ...options, against, "--"]
  return git(dir, [...NO_SHORTCUTS, ...settings, ...args], { env })
}

/** Text that isn't UTF-8 would not survive as a string, so such a file goes as a binary patch. */
const patchOf = Effect.fnUntraced(function* (part: Part) {
  const patch = yield* runDiff(part, PATCH)
  if (!patch.includes("\uFFFD")) return patch === "" ? "" : `${patch}\n`
  const byFile = (
    settings: ReadonlyArray<string>,
  ): Effect.Effect<ReadonlyArray<string>, { message: string }, GitServices> =>
    Effect.map(runDiff(part, [...PATCH, "--no-renames"], ["-c", "core.quotePath=true", ...settings]), (text) =>
      `${text}\n`.split(/(?<=\n)(?=diff --git )/),
    )
  const binary = yield* byFile(["-c", "core.bigFileThreshold=0"])
  return (yield* byFile([])).map((text, at) => (text.includes("\uFFFD") ? (binary[at] ?? text) : text)).join("")
})

const emptyTree = (dir: string): ReturnType<typeof git> => git(dir, ["hash-object", "-t", "tree", "/dev/null"])

/** An index for one diff, from which git learns of untracked files and forgets which files it was told not to look at. */
const scratchIndex = Effect.fnUntraced(function* (dir: string, original: string | undefined, location: Environment) {
  const fs = yield* FileSystem.FileSystem
  const env = { ...location, GIT_INDEX_FILE: `${yield* fs.makeTempDirectoryScoped({ prefix: "muster-diff-" })}/index` }
  const written = original && (yield* (yield* FileReader).stat(original))?.mtimeMs
  if (original && written) {
    yield* fs.copyFile(original, env.GIT_INDEX_FILE)
    // Git rereads the files that are no older than the index. A newer copy would hide an edit made in that second.
    yield* fs.utimes(env.GIT_INDEX_FILE, new Date(written), new Date(written))
  }
  // It exits 1 for what it can't add, such as a nested repository with no commit, and adds the rest.
  const add = [
    "-c",
    "core.sparseCheckout=false",
    "add",
    "--intent-to-add",
    "--ignore-removal",
    "--ignore-errors",
    "--",
    ".",
  ]
  yield* tryGit(dir, [...NO_SHORTCUTS, ...add], { env })
  const index = yield* readIndex(dir, { env })
  const unwatched = yield* Effect.filter(index, ({ isUnwatched, file }) =>
    isUnwatched ? fs.exists(`${dir}/${file}`) : Effect.succeed(false),
  )
  const stdin = unwatched.map(({ file }) => `${file}\0`).join("")
  for (const flag of stdin === "" ? [] : ["--no-assume-unchanged", "--no-skip-worktree"])
    yield* git(dir, ["update-index", flag, "-z", "--stdin"], { env, stdin })
  return { env, submodules: index.filter(({ isSubmodule }) => isSubmodule).map(({ file }) => file) }
})

/** A checkout and the submodules in it. Git would show only that a submodule has changed, and not how. */
const partsOfCheckout = (
  dir: string,
  against: string,
  prefix: string = "",
): Effect.Effect<
  ReadonlyArray<Part>,
  { message: string },
  GitServices | FileSystem.FileSystem | FileReader | Scope.Scope
> =>
  Effect.gen(function* () {
    const gitDir = yield* git(dir, ["rev-parse", "--absolute-git-dir"])
    const { env, submodules } = yield* scratchIndex(dir, `${gitDir}/index`, {})
    const parts: Array<Part> = [{ dir, against, prefix, env }]
    for (const path of submodules) {
      const [inner, innerPrefix] = [`${dir}/${path}`, `${prefix}${path}/`]
      if (yield* isCheckedOut(inner)) {
        const pinned = (yield* tryGit(dir, ["rev-parse", "--quiet", "--verify", `${against}:${path}`])).stdout.trim()
        const isWorktree = (yield* listCheckouts(dir)).some((checkout) => checkout.path === inner)
        const from = isWorktree ? against : (pinned && (yield* commitOf(inner, pinned))) || (yield* emptyTree(inner))
        parts.push(...(yield* partsOfCheckout(inner, from, innerPrefix)))
      } else if ((yield* (yield* FileReader).list(inner)).length > 0) {
        const loose = yield* scratchIndex(inner, undefined, { GIT_DIR: gitDir, GIT_WORK_TREE: inner })
        parts.push({ dir: inner, against: yield* emptyTree(dir), prefix: innerPrefix, env: loose.env })
      }
    }
    return parts
  })

const partOfBranch = Effect.fnUntraced(function* ({ path, base, repo, branch, target }: DiffTarget) {
  const tip = repo && (yield* commitOf((yield* requireRepositoryOf({ path, repo })).root, `refs/heads/${branch}`))
  if (!repo || !tip) return yield* new WorktreeError({ message: `${path} is gone, and no branch holds its changes.` })
  const part: Part = {
    dir: repo,
    against: `${yield* latestBase(repo, tip, base ?? "HEAD", target)}...${tip}`,
    prefix: "",
    env: {},
  }
  return part
})

const partsOf = Effect.fnUntraced(function* (worktree: DiffTarget) {
  const { repo, base, target } = worktree
  const path = yield* (yield* FileReader).realPath(worktree.path)
  if (path === undefined) return [yield* partOfBranch(worktree)]
  const repository = yield* repo === undefined ? requireRepository(path) : requireRepositoryOf({ path, repo })
  const broken = repo === undefined || path === repository.root ? undefined : yield* brokenLink(repository, path)
  if (broken !== undefined) return yield* new WorktreeError({ message: `Can't compare ${path}: ${broken}.` })
  const top = (yield* Path.Path).resolve(path, yield* git(path, ["rev-parse", "--show-cdup"]))
  const head = yield* commitOf(top, "HEAD")
  if (head === undefined) return yield* partsOfCheckout(top, base ?? (yield* emptyTree(top)))
  return yield* partsOfCheckout(top, base === null ? head : yield* latestBase(repository.root, head, base, target))
})

export const diffWorktree = Effect.fnUntraced(function* (worktree: DiffTarget) {
  return (yield* Effect.forEach(yield* partsOf(worktree), patchOf)).join("")
}, Effect.scoped)

import { FileSystem, Path } from "@effect/platform"
import { type DiffOptions, WorktreeError } from "@muster/contracts"
import { Effect, type Scope } from "effect"
import { FileReader } from "../system/FileReader.ts"
import type { Environment } from "../system/Host.ts"
import { isWithin } from "../system/paths.ts"
import { copyIndex, givenFiles, NO_SHORTCUTS, temporaryIndex } from "./files.ts"
import { commitOf, entriesOf, git, type GitServices, type IndexEntry, readIndex, tryGit } from "./git.ts"
import { latestBase, targetTips } from "./landed.ts"
import { brokenLink, requireRepositoryOf } from "./links.ts"
import { readNotes } from "./notes.ts"
import { listCheckouts, requireRepository } from "./repository.ts"
import { isCheckedOut } from "./submodules.ts"
import type { DiffTarget } from "./Worktrees.ts"

/** Git's usual form, whatever the user's settings. */
const PLAIN = ["--unified=3", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--submodule=short"]

/** A patch that `git apply` takes. */
const PATCH = ["--binary", ...PLAIN]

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

const ended = (text: string): string => (text === "" ? "" : `${text}\n`)

const headersOf = (files: ReadonlyArray<string>): string => files.map((text) => text.split("\n", 1)).join("\n")

/** Text that isn't UTF-8 would not survive as a string, so such a file goes as a binary patch. */
const patchOf = Effect.fnUntraced(function* (part: Part) {
  const patch = yield* runDiff(part, PATCH)
  if (!patch.includes("\uFFFD")) return ended(patch)
  const stdin = yield* runDiff(part, ["--name-only", "--no-renames", "-z"])
  // Path, attribute and value, for each file.
  const attributes = entriesOf(yield* git(part.dir, ["check-attr", "-z", "--stdin", "diff"], { env: part.env, stdin }))
  const drivers = new Set(["default", ...attributes.filter((_, at) => at % 3 === 2)])
  const asBinary = [...drivers].flatMap((driver) => ["-c", `diff.${driver}.binary=true`])
  const bothWays = Effect.fnUntraced(function* (options: ReadonlyArray<string>) {
    const [text = [], binary = []] = yield* Effect.forEach([[], asBinary], (settings) =>
      Effect.map(runDiff(part, options, ["-c", "core.quotePath=true", ...settings]), (output) =>
        ended(output).split(/(?<=\n)(?=diff --git )/),
      ),
    )
    return { text, binary }
  })
  const first = yield* bothWays(PATCH)
  // Git weighs line ends otherwise in a binary file, so it may pair other files as renames.
  const { text, binary } =
    headersOf(first.text) === headersOf(first.binary) ? first : yield* bothWays([...PATCH, "--no-renames"])
  return text.map((file, at) => (file.includes("\uFFFD") ? (binary[at] ?? file) : file)).join("")
})

const emptyTree = (dir: string): ReturnType<typeof git> => git(dir, ["hash-object", "-t", "tree", "/dev/null"])

/**
 * An index for one diff, from which git learns of untracked files, forgets which files it was told not to look at, and
 * is told not to look at those that are `given`. Also finds the repositories inside, whose files git leaves out.
 */
const scratchIndex = Effect.fnUntraced(function* (
  dir: string,
  original: string | undefined,
  location: Environment,
  given: ReadonlyArray<string> = [],
) {
  const fs = yield* FileSystem.FileSystem
  const env = { ...location, ...(yield* temporaryIndex) }
  if (original !== undefined) yield* copyIndex(original, env.GIT_INDEX_FILE)
  const whole = [...NO_SHORTCUTS, "-c", "core.sparseCheckout=false"]
  const untracked = entriesOf(yield* git(dir, [...whole, "ls-files", "-z", "--others", "--exclude-standard"], { env }))
  const repositories = untracked.flatMap((entry) => (entry.endsWith("/") ? [entry.slice(0, -1)] : []))
  // Git refuses a path that it ignores, even as one to leave out.
  const skipped = [...repositories, ...given.filter((file) => untracked.includes(file))].map(
    (path) => `:(exclude,literal)${path}`,
  )
  if (untracked.length > 0)
    yield* git(dir, [...whole, "add", "--intent-to-add", "--ignore-removal", "--", ".", ...skipped], { env })
  const index = yield* readIndex(dir, { env })
  const mark = Effect.fnUntraced(function* (flag: string, entries: ReadonlyArray<IndexEntry>) {
    const stdin = entries.map(({ file }) => `${file}\0`).join("")
    if (stdin !== "") yield* git(dir, [...whole, "update-index", flag, "-z", "--stdin"], { env, stdin })
  })
  const unwatched = yield* Effect.filter(index, ({ isUnwatched, file }) =>
    isUnwatched ? fs.exists(`${dir}/${file}`) : Effect.succeed(false),
  )
  yield* mark("--no-assume-unchanged", unwatched)
  yield* mark("--no-skip-worktree", unwatched)
  yield* mark(
    "--assume-unchanged",
    index.filter(({ file }) => given.includes(file)),
  )
  return { env, inner: [...index.filter(({ isSubmodule }) => isSubmodule).map(({ file }) => file), ...repositories] }
})

/** A checkout and the repositories in it. Git would show only that a submodule has changed, and not how. */
const partsOfCheckout = (
  dir: string,
  against: string,
  given: ReadonlyArray<string> = [],
  prefix: string = "",
): Effect.Effect<
  ReadonlyArray<Part>,
  { message: string },
  GitServices | FileSystem.FileSystem | FileReader | Scope.Scope
> =>
  Effect.gen(function* () {
    const gitDir = yield* git(dir, ["rev-parse", "--absolute-git-dir"])
    const { env, inner: paths } = yield* scratchIndex(dir, `${gitDir}/index`, {}, given)
    const worktrees = paths.length === 0 ? [] : (yield* listCheckouts(dir)).map(({ path }) => path)
    const parts: Array<Part> = [{ dir, against, prefix, env }]
    for (const path of paths) {
      const [inner, innerPrefix] = [`${dir}/${path}`, `${prefix}${path}/`]
      if (worktrees.includes(inner)) continue
      if (yield* isCheckedOut(inner)) {
        const pinned = (yield* tryGit(dir, ["rev-parse", "--quiet", "--verify", `${against}:${path}`])).stdout.trim()
        const from = (pinned && (yield* commitOf(inner, pinned))) || (yield* emptyTree(inner))
        parts.push(...(yield* partsOfCheckout(inner, from, [], innerPrefix)))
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

const ownParts = Effect.fnUntraced(function* (worktree: DiffTarget) {
  const { repo, base, target } = worktree
  const path = yield* (yield* FileReader).realPath(worktree.path)
  if (path === undefined) return [yield* partOfBranch(worktree)]
  const repository = yield* repo === undefined ? requireRepository(path) : requireRepositoryOf({ path, repo })
  const broken = repo === undefined || path === repository.root ? undefined : yield* brokenLink(repository, path)
  if (broken !== undefined) return yield* new WorktreeError({ message: `Can't compare ${path}: ${broken}.` })
  const top = (yield* Path.Path).resolve(path, yield* git(path, ["rev-parse", "--show-cdup"]))
  const given = yield* givenFiles(top, (yield* readNotes(repository))[top])
  const head = yield* commitOf(top, "HEAD")
  if (head === undefined) return yield* partsOfCheckout(top, base ?? (yield* emptyTree(top)), given)
  const against = base === null ? head : yield* latestBase(repository.root, head, base, target)
  return yield* partsOfCheckout(top, against, given)
})

/** The worktrees that the agent made itself: the one that it entered, and any inside its own. Each follows on from the rest. */
const sideParts = Effect.fnUntraced(function* ({ path, repo, branch, target, entered }: DiffTarget) {
  if (repo === undefined && entered === undefined) return []
  const repository = yield* requireRepository(repo ?? path)
  const checkouts = yield* listCheckouts(repository.root)
  const notes = yield* readNotes(repository)
  const own =
    checkouts.find((checkout) => checkout.path === path)?.commit ??
    (yield* commitOf(repository.root, `refs/heads/${branch}`))
  const isInside = (other: string): boolean =>
    repo !== undefined && path !== repo && isWithin(other, path) && !(other in notes)
  const parts: Array<Part> = []
  for (const side of checkouts.slice(1)) {
    if (side.path === path || side.commit === null || !(side.path === entered || isInside(side.path))) continue
    if (!(yield* isCheckedOut(side.path))) continue
    const known = [...(own ? [own] : []), ...(yield* targetTips(repository.root, target))]
    const shared = (yield* tryGit(side.path, ["merge-base", side.commit, ...known])).stdout.trim()
    parts.push(...(yield* partsOfCheckout(side.path, shared || (yield* emptyTree(side.path)))))
  }
  return parts
})

export const diffWorktree = Effect.fnUntraced(function* (worktree: DiffTarget, { readable }: DiffOptions = {}) {
  const parts = [...(yield* ownParts(worktree)), ...(yield* sideParts(worktree))]
  const texts = yield* Effect.forEach(parts, (part) =>
    readable ? Effect.map(runDiff(part, PLAIN), ended) : patchOf(part),
  )
  return texts.join("")
}, Effect.scoped)

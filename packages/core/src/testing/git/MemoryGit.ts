import { FileSystem, Path } from "@effect/platform"
import { type FileError, WorktreeError } from "@muster/contracts"
import { Context, Effect, Layer } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { makeStep } from "../../worktrees/layer.ts"
import { WORKTREES_FOLDER } from "../../worktrees/naming.ts"
import { notARepository } from "../../worktrees/repository.ts"
import type { BasedWorktree } from "../../worktrees/Worktrees.ts"
import { changedBetween, MAIN, type MemoryCommit, Repository, type Tree } from "./Repository.ts"

/** What a person does with git, for tests on the in-memory worktrees. `dir` is anywhere in a checkout. */
export class MemoryGit extends Context.Tag("muster/MemoryGit")<
  MemoryGit,
  {
    /** Commits every file of the checkout to its branch. */
    readonly commit: (dir: string, message: string) => Effect.Effect<string, WorktreeError>
    /** Makes a branch, or moves it, to the checkout's commit. `origin/main` is the remote's `main`. */
    readonly branch: (dir: string, name: string) => Effect.Effect<void, WorktreeError>
    /** As `git reset --hard`: moves the checkout and its branch to a revision such as `main` or `main~1`. */
    readonly reset: (dir: string, revision: string) => Effect.Effect<void, WorktreeError>
    /** A branch's commits, newest first. Empty if there is no such branch. */
    readonly log: (dir: string, branch: string) => Effect.Effect<ReadonlyArray<MemoryCommit>, WorktreeError>
  }
>() {}

export interface Checkout extends BasedWorktree {
  readonly workerId: string | null
  /** The other parent of an unfinished merge, and its message. */
  readonly merging?: { readonly commit: string; readonly message: string }
}

/** What the twins of `Worktrees` and `Branches` share. */
export class GitState extends Context.Tag("muster/GitState")<
  GitState,
  { readonly repositories: Map<string, Repository>; readonly checkouts: Map<string, Checkout> }
>() {}

export type GitNeeds = FileSystem.FileSystem | Path.Path | FileReader

export const readTree = (root: string, folder: string = ""): Effect.Effect<Tree, FileError, FileReader> =>
  Effect.gen(function* () {
    const reader = yield* FileReader
    const files = new Map<string, string>()
    for (const { name, kind } of yield* reader.list(`${root}/${folder}`)) {
      if (name === ".git" || name === WORKTREES_FOLDER) continue
      const file = `${folder}${name}`
      if (kind === "file") files.set(file, (yield* reader.readText(`${root}/${file}`)) ?? "")
      if (kind === "directory") for (const entry of yield* readTree(root, `${file}/`)) files.set(...entry)
    }
    return files
  })

/** Writes only the files that differ between the two. */
export const switchFiles = Effect.fnUntraced(function* (root: string, before: Tree, after: Tree) {
  const [fs, { dirname }] = [yield* FileSystem.FileSystem, yield* Path.Path]
  for (const file of changedBetween(before, after)) {
    const [path, text] = [`${root}/${file}`, after.get(file)]
    yield* fs.makeDirectory(dirname(path), { recursive: true })
    yield* text === undefined ? fs.remove(path, { force: true }) : fs.writeFileString(path, text)
  }
})

/** The checkout that holds `dir`. A repository begins with one commit, of the files that it has when first seen. */
export const findCheckout = Effect.fnUntraced(function* (dir: string) {
  const { repositories, checkouts } = yield* GitState
  const [fs, { dirname }] = [yield* FileSystem.FileSystem, yield* Path.Path]
  for (let top = dir; top !== "/"; top = dirname(top)) {
    if (!checkouts.has(top) && !(yield* fs.exists(`${top}/.git`))) continue
    const { repo = top, branch = MAIN } = checkouts.get(top) ?? {}
    const first = repositories.has(repo) ? undefined : yield* readTree(repo)
    const repository = repositories.get(repo) ?? new Repository()
    if (first && !repositories.has(repo)) repository.move(MAIN, repository.commit(first, "Start"))
    repositories.set(repo, repository)
    return { top, repo, branch, repository, head: repository.branches.get(branch) ?? "" }
  }
  return undefined
})

export const requireCheckout = Effect.fnUntraced(function* (dir: string) {
  return (yield* findCheckout(dir)) ?? (yield* notARepository(dir))
})

/** Makes no commit if nothing has changed. */
export const commitCheckout = Effect.fnUntraced(function* (dir: string, message: string) {
  const { checkouts } = yield* GitState
  const files = yield* readTree((yield* requireCheckout(dir)).top)
  const { top, branch, repository, head } = yield* requireCheckout(dir)
  const checkout = checkouts.get(top)
  const merging = checkout?.merging
  if (merging === undefined && changedBetween(repository.filesAt(head), files).length === 0) return head
  const id = repository.commit(files, merging?.message ?? message, head, ...(merging ? [merging.commit] : []))
  repository.move(branch, id, true)
  if (checkout !== undefined) checkouts.set(top, { ...checkout, merging: undefined })
  return id
})

const reset = Effect.fnUntraced(function* (dir: string, revision: string) {
  const { checkouts } = yield* GitState
  const { top, branch, repository } = yield* requireCheckout(dir)
  const commit = repository.resolve(revision)
  if (commit === undefined) return yield* new WorktreeError({ message: `There is no commit ${revision}.` })
  yield* switchFiles(top, yield* readTree(top), repository.filesAt(commit))
  repository.move(branch, commit)
  const checkout = checkouts.get(top)
  if (checkout !== undefined) checkouts.set(top, { ...checkout, merging: undefined })
})

export const layerMemoryGit: Layer.Layer<MemoryGit | GitState, never, GitNeeds> = Layer.provideMerge(
  Layer.effect(
    MemoryGit,
    Effect.map(makeStep<GitNeeds | GitState>(), (step) =>
      MemoryGit.of({
        commit: (dir, message) => step(commitCheckout(dir, message)),
        branch: (dir, name) =>
          step(Effect.map(requireCheckout(dir), ({ repository, head }) => repository.move(name, head))),
        reset: (dir, revision) => step(reset(dir, revision)),
        log: (dir, branch) =>
          step(Effect.map(requireCheckout(dir), ({ repository }) => repository.log(repository.resolve(branch) ?? ""))),
      }),
    ),
  ),
  Layer.sync(GitState, () => ({ repositories: new Map(), checkouts: new Map() })),
)

import type { FileSystem, Path } from "@effect/platform"
import type { PlatformError } from "@effect/platform/Error"
import { WorktreeError } from "@muster/contracts"
import { Effect, Layer } from "effect"
import type { Settings } from "../../settings/Settings.ts"
import type { FileLock } from "../../system/FileLock.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { makePrivateFolder } from "../../system/privateFiles.ts"
import type { ProcessTracker } from "../../system/ProcessTracker.ts"
import { dependencies } from "../../tracing.ts"
import { branchAt, commitOf, entriesOf, git, type GitServices, isAncestor, tryGit } from "../../worktrees/git.ts"
import { requireRepositoryOf } from "../../worktrees/links.ts"
import { readNotes } from "../../worktrees/notes.ts"
import { type Repository, requireRepository } from "../../worktrees/repository.ts"
import type { BasedWorktree } from "../../worktrees/Worktrees.ts"
import { type Branch, Branches, type Repo, type Scratch } from "../Branches.ts"
import { fileNameFor, mergesFolder } from "../receipts.ts"
import { buildIn, moveTo } from "./build.ts"
import { checksFor, runCheck } from "./check.ts"
import * as Commits from "./commits.ts"
import { compare, parseNumstat } from "./compare.ts"
import { acquireLock, atWorkIn } from "./leftovers.ts"
import { branchesOn, pushFrom } from "./remote.ts"
import { openScratch } from "./scratch.ts"
import { advance, catchUp, holderOf, locate, stamp, tipOf } from "./targets.ts"
import { commitAll, copiedFiles, markersIn, readWork, removeBranch, snapshot, takeIn, unpublished } from "./worktree.ts"

type Needs = GitServices | FileSystem.FileSystem | Path.Path | FileReader | FileLock | ProcessTracker | Settings

/** `git merge-tree --write-tree` came with it. */
const OLDEST_GIT = [2, 38] as const

const checkVersion = Effect.gen(function* () {
  const said = yield* git("/", ["version"])
  const [major = 0, minor = 0] = said.match(/\d+/g)?.map(Number) ?? []
  if ((major - OLDEST_GIT[0] || minor - OLDEST_GIT[1]) < 0)
    yield* new WorktreeError({ message: `This needs git ${OLDEST_GIT.join(".")} or later, and the PATH has ${said}.` })
})

const make = Effect.gen(function* () {
  const context = yield* dependencies<Needs>()
  const step = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Needs>> =>
    Effect.provide(effect, context)
  const [checked, forget] = yield* Effect.cachedInvalidateWithTTL(checkVersion, "1 day")
  const isRecent = Effect.onError(checked, () => forget)

  const scratchAt = Effect.fnUntraced(function* (repository: Repository, commit: string, sandbox: boolean | undefined) {
    const path = yield* openScratch(repository, commit, sandbox)
    let head: string | undefined = commit
    const at = (wanted: string): ReturnType<typeof moveTo> =>
      Effect.suspend(() => {
        const isThere = head === wanted
        head = undefined
        return isThere ? Effect.void : moveTo(path, wanted)
      })
    const scratch: Scratch = {
      build: (plan) =>
        step(atWorkIn(path, Effect.zipRight(at(plan.onto), buildIn(repository, path, plan)))).pipe(
          Effect.tap((built) => (head = typeof built === "string" ? built : undefined)),
        ),
      check: (wanted, commands, port, report, furnishing) =>
        step(
          Effect.zipRight(at(wanted), runCheck(repository, { path, port, report }, wanted, commands, furnishing)),
        ).pipe(
          Effect.catchTag("SystemError", "BadArgument", ({ message }: PlatformError) => new WorktreeError({ message })),
        ),
    }
    return scratch
  })

  const repoOf = (repository: Repository): Repo => {
    const { root, gitDir } = repository
    const moving = `${gitDir}/muster-merge.lock`
    return {
      root,
      defaultTarget: step(branchAt(root)),
      tipOf: (target, options) => step(tipOf(root, target, options?.fetch ?? false)),
      formerTips: (branches) => step(Commits.formerTips(root, branches)),
      history: (tips, except) => step(Commits.history(root, tips, except)),
      messages: (tip, except) => step(Commits.messages(root, tip, except)),
      contains: (newer, older) => step(isAncestor(root, older, newer)),
      lacks: (onto, commits) => step(Commits.lacks(root, onto, commits)),
      mergeBase: (one, other) =>
        step(Effect.map(tryGit(root, ["merge-base", one, other]), ({ stdout }) => stdout.trim() || undefined)),
      holderOf: (tip, onto) => step(holderOf(root, tip, onto)),
      commitOf: (revision) => step(commitOf(root, revision)),
      treeOf: (commit) => step(git(root, ["rev-parse", `${commit}^{tree}`])),
      trial: (ours, theirs) => step(Commits.trial(root, ours, theirs)),
      graft: (...args) => step(Commits.graft(root, ...args)),
      commit: (...args) => step(Commits.commit(root, ...args)),
      changes: (from, to) => step(Commits.changes(root, from, to)),
      patch: (from, to) => step(Commits.patch(root, from, to)),
      textAt: (commit, path) => step(Commits.textAt(root, commit, path)),
      mentions: (commit, text) => step(Commits.mentions(root, commit, text)),
      additions: (tip, except) => step(Commits.additions(root, tip, except)),
      checksFor: (given) => step(checksFor(repository, given)),
      scratch: (commit, sandbox) =>
        step(scratchAt(repository, commit, sandbox)).pipe(
          Effect.catchTag("SystemError", "BadArgument", ({ message }: PlatformError) => new WorktreeError({ message })),
        ),
      lock: step(acquireLock(moving, moving, Effect.void)),
      advance: (...args) => step(atWorkIn(moving, advance(root, ...args))),
      catchUp: (...args) => step(atWorkIn(moving, catchUp(root, ...args))),
    }
  }

  const open = Effect.fnUntraced(function* (worktree: BasedWorktree) {
    const [, repository] = yield* Effect.all([isRecent, requireRepositoryOf(worktree)], { concurrency: 2 })
    const { root } = repository
    const { path, base } = worktree
    const folder = yield* mergesFolder
    const branch: Branch = {
      repo: repoOf(repository),
      lock: (onWait) =>
        step(
          Effect.zipRight(makePrivateFolder(folder), acquireLock(`${folder}/${fileNameFor(path)}.lock`, path, onWait)),
        ),
      read: step(readWork(repository, worktree)),
      moves: (name) => step(Commits.moves(root, name)),
      markersIn: (tip, onto) => step(markersIn(root, path, tip, onto)),
      unpublished: (from, to) => step(unpublished(repository, path, from, to)),
      copied: step(copiedFiles(repository)),
      snapshot: (message) => step(snapshot(repository, path, message)),
      commit: (message) => step(atWorkIn(path, commitAll(repository, path, message))),
      takeIn: (commit, options) => step(atWorkIn(path, takeIn(repository, path, commit, options))),
      remove: (name, tip) => step(atWorkIn(path, removeBranch(root, base, name, tip))),
      remoteBranches: Effect.fnUntraced(function* (remote) {
        return { tips: yield* branchesOn(root, remote), named: (yield* readNotes(repository))[path]?.checkout }
      }, step),
      push: (remote, name, from, to) => step(pushFrom(root, remote, { branch: name, from, to })),
    }
    return branch
  })

  return Branches.of({
    locate: (dir, isShared) => step(locate(dir, isShared)),
    repo: (dir) => step(Effect.map(Effect.zipRight(isRecent, requireRepository(dir), { concurrent: true }), repoOf)),
    open: (worktree) => step(open(worktree)),
    stamp: (dir, branch) => step(stamp(dir, branch)),
    compare: (worktrees) =>
      worktrees.length === 0
        ? Effect.succeed([])
        : step(Effect.zipRight(isRecent, compare(worktrees), { concurrent: true })),
    filesOf: (stdin) =>
      stdin === ""
        ? Effect.succeed([])
        : step(
            Effect.map(git("/", ["apply", "--numstat", "-z", "--whitespace=nowarn"], { stdin }), (output) =>
              entriesOf(output).map(parseNumstat),
            ),
          ),
  })
})

/** Runs the `git` on the host's PATH. */
export const layerBranches: Layer.Layer<Branches, never, Needs> = Layer.effect(Branches, make)

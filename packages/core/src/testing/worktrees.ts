import { FileSystem, Path } from "@effect/platform"
import { WorktreeError, type WorktreeStatus } from "@muster/contracts"
import { Effect, Layer, Predicate } from "effect"
import type { Settings } from "../settings/Settings.ts"
import { someOf } from "../someOf.ts"
import type { Host } from "../system/Host.ts"
import { isWithin } from "../system/paths.ts"
import type { SessionRegistry } from "../registry/SessionRegistry.ts"
import {
  freeWorktreePath,
  guestsOf,
  knownWorkers,
  likelyDirectories,
  statusOf,
  listOrphans,
} from "../worktrees/inventory.ts"
import { makeMethod } from "../worktrees/layer.ts"
import { firstFree, outsideFolderAbove, slugOf, WORKTREES_FOLDER } from "../worktrees/naming.ts"
import { folderFor, makeOutsideFolder, outsideFolder } from "../worktrees/places.ts"
import {
  type BasedWorktree,
  type CreateWorktree,
  type DiffTarget,
  type PruneOptions,
  type ReleaseOptions,
  Worktrees,
} from "../worktrees/Worktrees.ts"
import {
  commitCheckout,
  findCheckout,
  type GitNeeds,
  GitState,
  layerMemoryGit,
  type MemoryGit,
  readTree,
  requireCheckout,
  switchFiles,
} from "./git/MemoryGit.ts"
import { changedBetween, MAIN, patchBetween } from "./git/Repository.ts"

type Needs = GitNeeds | SessionRegistry | Host | Settings

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join, relative } = yield* Path.Path
  const method = yield* makeMethod<Needs | GitState>()
  const alone = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const { repositories, checkouts } = yield* GitState

  const workIn = Effect.fnUntraced(function* ({ path, repo, branch }: BasedWorktree) {
    if (!(yield* fs.exists(path))) return []
    const changed = changedBetween(repositories.get(repo)?.filesAt(branch) ?? new Map(), yield* readTree(path))
    return [
      ...(changed.length === 0 ? [] : [`uncommitted changes (${someOf(changed)})`]),
      ...(checkouts.get(path)?.merging === undefined ? [] : ["an unfinished merge"]),
    ]
  })

  const commitsAhead = ({ repo, branch, target = MAIN }: BasedWorktree): number => {
    const repository = repositories.get(repo)
    const [tip, onto] = [repository?.resolve(branch), repository?.resolve(target)]
    return !repository || !tip || !onto || repository.holderOf(tip, onto) ? 0 : repository.log(tip, onto).length
  }

  const restore = Effect.fnUntraced(function* (worktree: BasedWorktree, workerId?: string) {
    if (yield* fs.exists(worktree.path)) return
    const repository = repositories.get(worktree.repo)
    if (!repository?.branches.has(worktree.branch))
      return yield* new WorktreeError({ message: `${worktree.path} and its branch are both gone.` })
    yield* fs.makeDirectory(worktree.path, { recursive: true })
    yield* switchFiles(worktree.path, new Map(), repository.filesAt(worktree.branch))
    checkouts.set(worktree.path, { ...worktree, workerId: workerId ?? null })
  })

  const create = Effect.fnUntraced(function* (request: CreateWorktree) {
    const { top, repo, repository, branch: current } = yield* requireCheckout(request.dir)
    yield* commitCheckout(repo, "Commit the main checkout's files")
    const { checkout, target = current } = request
    const start = checkout ?? request.base ?? target
    const tip = repository.resolve(start === "HEAD" ? current : start)
    if (tip === undefined) return yield* new WorktreeError({ message: `The base "${start}" is no branch of ${repo}.` })
    if (checkout === MAIN || [...checkouts.values()].some((other) => other.repo === repo && other.branch === checkout))
      return yield* new WorktreeError({ message: `The branch ${checkout} is checked out already.` })
    const branch = checkout ?? firstFree(request.branch ?? slugOf(request.name), [...repository.branches.keys()])
    const folder = yield* folderFor(repo, join(repo, WORKTREES_FOLDER), request.outside)
    const path = request.path ?? (yield* freeWorktreePath(folder, request.name, [...checkouts.keys()]))
    if (outsideFolderAbove(path) === folder) yield* makeOutsideFolder(folder, repo)
    const base = (checkout && repository.mergeBase(tip, repository.resolve(target) ?? tip)) ?? tip
    const worktree = { path, branch, repo, base, target, ...(!request.base && { start: base }) }
    if (request.onPlanned !== undefined) yield* request.onPlanned(worktree)
    repository.move(branch, tip)
    if (checkout === undefined) repository.made.add(branch)
    yield* restore(worktree, request.workerId)
    const cwd = join(path, relative(top, request.dir))
    yield* fs.makeDirectory(cwd, { recursive: true })
    return { worktree, cwd, warnings: [] }
  })

  const remove = (path: string): Effect.Effect<unknown, { message: string }> =>
    Effect.map(fs.remove(path, { recursive: true, force: true }), () => checkouts.delete(path))

  const release = Effect.fnUntraced(function* (worktree: BasedWorktree, options: ReleaseOptions = {}) {
    const { path, branch, repo } = worktree
    const keptBecause = options.discard ? [] : [...(yield* workIn(worktree)), ...(yield* guestsOf(path))]
    const removed = keptBecause.length === 0
    const wasGone = removed && !checkouts.has(path)
    if (removed) yield* remove(path)
    const repository = repositories.get(repo)
    if (removed && options.dropEmptyBranch && repository?.resolve(branch) === worktree.base)
      repository.branches.delete(branch)
    return {
      path,
      branch,
      repo,
      removed,
      ...(wasGone && { wasGone }),
      keptBecause,
      commitsAhead: commitsAhead(worktree),
    }
  })

  const diff = Effect.fnUntraced(function* (given: DiffTarget) {
    const checkout = [...checkouts.values()].find(({ path }) => isWithin(given.path, path))
    const { repo = given.path, branch = MAIN, target = MAIN } = checkout ?? given
    const { repository } = yield* requireCheckout(repo)
    const [tip = "", onto = tip] = [repository.resolve(branch), repository.resolve(target)]
    const after = checkout === undefined ? repository.filesAt(tip) : yield* readTree(checkout.path)
    return patchBetween(repository.filesAt(repository.mergeBase(tip, onto)), after)
  })

  const list = Effect.fnUntraced(function* (dir: string | undefined) {
    const found =
      dir === undefined ? yield* Effect.forEach(yield* likelyDirectories, findCheckout) : [yield* requireCheckout(dir)]
    const records = yield* knownWorkers
    const statuses: Array<WorktreeStatus> = []
    for (const repo of new Set(found.flatMap((repository) => repository?.repo ?? []))) {
      for (const checkout of checkouts.values()) {
        if (checkout.repo !== repo) continue
        const { path, branch, workerId } = checkout
        const commit = repositories.get(repo)?.resolve(branch) ?? null
        const facts = { path, branch, repo, commit, workerId, registered: true, isOurs: true }
        statuses.push(
          statusOf({ ...facts, commitsAhead: commitsAhead(checkout), work: yield* workIn(checkout) }, records),
        )
      }
      for (const folder of [join(repo, WORKTREES_FOLDER), yield* outsideFolder(repo)])
        for (const orphan of yield* listOrphans(repo, folder, [...checkouts.keys()]))
          statuses.push(statusOf(orphan, records))
    }
    return statuses
  })

  const prune = Effect.fnUntraced(function* (dir: string | undefined, { orphansOnly = false }: PruneOptions = {}) {
    const statuses = yield* list(dir)
    const removed = statuses.filter(
      ({ keptBecause, registered }) => keptBecause.length === 0 && !(orphansOnly && registered),
    )
    for (const { path } of removed) yield* remove(path)
    return { removed, kept: statuses.filter((status) => !removed.includes(status)) }
  })

  return Worktrees.of({
    isRepository: (dir) => method("isRepository", Effect.map(findCheckout(dir), Predicate.isNotUndefined)),
    create: (request) => method("create", alone(create(request))),
    restore: (worktree, workerId) => method("restore", alone(restore(worktree, workerId))),
    release: (worktree, options) => method("release", alone(release(worktree, options))),
    diff: (target) => method("diff", diff(target)),
    list: (dir) => method("list", list(dir)),
    prune: (dir, options) => method("prune", alone(prune(dir, options))),
    contained: (top) => Effect.succeed({ top, own: `${top}/.git`, common: `${top}/.git` }),
    // These worktrees have no link to lose, and no git folder.
    disconnected: Effect.succeed([]),
    reconnect: () => Effect.void,
    currentBranch: ({ path }) => Effect.sync(() => checkouts.get(path)?.branch),
    commitFolders: () => Effect.succeed([]),
  })
})

/**
 * Worktrees as copies on the in-memory files. A folder that holds a `.git` is a repository on the branch `main`. Making
 * a worktree first commits whatever that folder holds; `MemoryGit` makes other commits and branches.
 */
export const layerWorktreesMemory: Layer.Layer<Worktrees | MemoryGit | GitState, never, Needs> = Layer.provideMerge(
  Layer.effect(Worktrees, make),
  layerMemoryGit,
)

import { Path } from "@effect/platform"
import { Effect, Layer, Option } from "effect"
import { Blocked, type Branch, Branches, type Comparison, type Work } from "../../merging/Branches.ts"
import { dependencies } from "../../tracing.ts"
import type { BasedWorktree } from "../../worktrees/Worktrees.ts"
import { commitCheckout, GitState, readTree, requireCheckout, switchFiles } from "./MemoryGit.ts"
import { makeRepo, type Needs, stepIn } from "./repo.ts"
import { changedBetween, hasMarkers, MAIN, mergeTrees, patchBetween, statsOf } from "./Repository.ts"

const readWork = Effect.fnUntraced(function* ({ path, repo, branch }: BasedWorktree) {
  const { repository } = yield* requireCheckout(repo)
  const checkout = (yield* GitState).checkouts.get(path)
  const tip = repository.branches.get(branch)
  const files = checkout === undefined ? repository.filesAt(tip) : yield* readTree(path)
  const uncommitted = changedBetween(repository.filesAt(tip), files)
  const unresolved = uncommitted.filter((file) => hasMarkers(files.get(file)))
  const unfinished = checkout?.merging && "merge"
  const work: Work = { branch, tip, hasWorktree: checkout !== undefined, uncommitted, unfinished, unresolved }
  return work
})

const takeIn = Effect.fnUntraced(function* (path: string, ...[commit, options]: Parameters<Branch["takeIn"]>) {
  const { checkouts } = yield* GitState
  const { repository, head, branch } = yield* requireCheckout(path)
  const { files, conflicts } = repository.merge(head, commit)
  const checkout = checkouts.get(path)
  if (!checkout || repository.contains(head, commit) || (conflicts.length > 0 && !options.leaveConflicts))
    return conflicts
  yield* switchFiles(path, repository.filesAt(head), files)
  const { message } = options
  if (conflicts.length > 0) checkouts.set(path, { ...checkout, merging: { commit, message } })
  else if (repository.contains(commit, head)) repository.move(branch, commit)
  else repository.move(branch, repository.commit(files, message, head, commit), true)
  return conflicts
}, Effect.uninterruptible)

const compare = Effect.fnUntraced(function* ({ path, target: into = MAIN }: BasedWorktree) {
  if (!(yield* GitState).checkouts.has(path)) return undefined
  const { repository, head } = yield* requireCheckout(path)
  const onto = repository.branches.get(into)
  if (onto === undefined) return undefined
  const files = yield* readTree(path)
  const isLanded = repository.holderOf(head, onto) !== undefined
  const base = repository.filesAt(isLanded ? head : repository.mergeBase(head, onto))
  const comparison: Comparison = {
    into,
    files: statsOf(patchBetween(base, files)),
    ahead: isLanded ? 0 : repository.log(head, onto).length,
    behind: repository.log(onto, head).length,
    dirty: changedBetween(repository.filesAt(head), files).length > 0,
    conflicts: mergeTrees(base, repository.filesAt(onto), files).conflicts,
  }
  return comparison
})

const make = Effect.gen(function* () {
  const step = stepIn(yield* dependencies<Needs>())
  const { relative } = yield* Path.Path
  const semaphoreOf = yield* Effect.cachedFunction((_: string) => Effect.makeSemaphore(1))

  const lock = Effect.fnUntraced(function* (place: string, onWait: Effect.Effect<void>) {
    const semaphore = yield* semaphoreOf(place)
    if (Option.isNone(yield* semaphore.withPermitsIfAvailable(1)(Effect.void))) yield* onWait
    yield* Effect.acquireRelease(Effect.interruptible(semaphore.take(1)), () => semaphore.release(1))
  })
  const repoAt = Effect.fnUntraced(function* (dir: string) {
    const { repo, repository } = yield* requireCheckout(dir)
    return makeRepo(repo, repository, step, lock(repo, Effect.void))
  })

  const open = Effect.fnUntraced(function* (worktree: BasedWorktree) {
    const { path, repo } = worktree
    const { repository } = yield* requireCheckout(repo)
    const { branches } = repository
    const branch: Branch = {
      repo: yield* repoAt(repo),
      lock: (onWait) => lock(path, onWait),
      read: step(readWork(worktree)),
      moves: (name) => Effect.sync(() => (branches.has(name) ? (repository.moves.get(name) ?? []) : [])),
      markersIn: (tip, onto) =>
        Effect.sync(() => {
          const [before, after] = [repository.filesAt(repository.mergeBase(tip, onto)), repository.filesAt(tip)]
          return [...after].flatMap(([file, text]) => (hasMarkers(text) && !hasMarkers(before.get(file)) ? [file] : []))
        }),
      // There are no submodules here, and no file is ignored.
      unpublished: () => Effect.succeed([]),
      copied: Effect.succeed([]),
      snapshot: Effect.fnUntraced(function* (message) {
        const parents = [
          (yield* requireCheckout(path)).head,
          (yield* GitState).checkouts.get(path)?.merging?.commit ?? [],
        ].flat()
        return { id: repository.commit(yield* readTree(path), message, ...parents), parents }
      }, step),
      commit: (message) => step(Effect.asVoid(commitCheckout(path, message))),
      takeIn: (commit, options) => step(takeIn(path, commit, options)),
      remove: (name, tip) =>
        Effect.sync(() => void (branches.get(name) === tip && repository.made.delete(name) && branches.delete(name))),
      remoteBranches: () =>
        Effect.sync(() => ({
          tips: new Map(
            [...branches].flatMap(([name, tip]) => (name.startsWith("origin/") ? [[name.slice(7), tip]] : [])),
          ),
          named: undefined,
        })),
      push: (_, name, from, commit) =>
        Effect.suspend(() =>
          branches.get(`origin/${name}`) === from
            ? Effect.sync(() => repository.move(`origin/${name}`, commit))
            : new Blocked({ message: `origin refused the push to ${name}, which has moved.` }),
        ),
    }
    return branch
  })

  return Branches.of({
    locate: (dir) =>
      step(
        Effect.map(requireCheckout(dir), ({ repo, top, branch }) => ({
          project: repo,
          top,
          within: relative(top, dir),
          branch,
        })),
      ),
    repo: (dir) => step(repoAt(dir)),
    open: (worktree) => step(open(worktree)),
    stamp: (dir, name) =>
      step(
        Effect.map(requireCheckout(dir), ({ repository }) =>
          [name, `origin/${name}`].map((one) => repository.resolve(one)).join(),
        ),
      ),
    compare: (worktrees) => step(Effect.forEach(worktrees, compare)),
    filesOf: (patch) => Effect.sync(() => statsOf(patch)),
  })
})

/** Merges on the commits and branches of `layerWorktreesMemory`. A check is a program of the `MemoryMachine`. */
export const layerBranchesMemory: Layer.Layer<Branches, never, Needs> = Layer.effect(Branches, make)

import { FileSystem } from "@effect/platform"
import { WorktreeError } from "@muster/contracts"
import { Effect, Layer, Option } from "effect"
import {
  type Blueprint,
  type Branch,
  Branches,
  type Candidate,
  type Comparison,
  type Report,
  type Target,
  type Work,
} from "../../merging/Branches.ts"
import type { Settings } from "../../settings/Settings.ts"
import { someOf } from "../../someOf.ts"
import type { Host } from "../../system/Host.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { commandsFor } from "../../worktrees/commands.ts"
import { makeStep } from "../../worktrees/layer.ts"
import { SCRATCH_PREFIX, WORKTREES_FOLDER } from "../../worktrees/naming.ts"
import type { BasedWorktree } from "../../worktrees/Worktrees.ts"
import { commitCheckout, type GitNeeds, GitState, readTree, requireCheckout, switchFiles } from "./MemoryGit.ts"
import { changedBetween, hasMarkers, MAIN, mergeTrees, patchBetween, type Repository, statsOf } from "./Repository.ts"

type Needs = GitNeeds | GitState | ProcessLauncher | Settings | Host

const nameOf = ({ into, push }: Target): string => (push ? `origin/${into}` : into)

/** The merged result's commit, or its conflicts. */
const combine = (repository: Repository, plan: Blueprint): string | ReadonlyArray<string> => {
  const { onto, tip, strategy, messages } = plan
  const own = repository.log(tip, onto).toReversed()
  const { files, conflicts } = repository.merge(onto, tip)
  if (conflicts.length > 0) return conflicts
  if (strategy === "merge")
    return repository.contains(tip, onto) ? tip : repository.commit(files, messages.merge, onto, tip)
  if (strategy === "squash" || own.some(({ parents }) => parents.length > 1))
    return repository.commit(files, own.length === 1 ? (own[0]?.message ?? "") : messages.squash, onto)
  let head = onto
  for (const commit of own) {
    const replayed = mergeTrees(repository.filesAt(commit.parents[0]), repository.filesAt(head), commit.files)
    if (replayed.conflicts.length > 0) return replayed.conflicts
    head = commit.parents[0] === head ? commit.id : repository.commit(replayed.files, commit.message, head)
  }
  return head
}

/** There is no shell: a command is the name of an installed program, and its arguments. */
const runCheck = Effect.fnUntraced(function* (repo: string, cwd: string, given: string | undefined, report: Report) {
  const [command = ""] = given === undefined ? yield* commandsFor("check", [repo]) : [given.trim()]
  if (command === "") return undefined
  yield* report("checking", `Running the check: ${command}`)
  const { exitCode, stdout, stderr } = yield* (yield* ProcessLauncher).run({ argv: command.split(/\s+/), cwd })
  const output = `${stdout}${stderr}`
  if (output !== "") yield* report("output", output)
  return { failure: exitCode === 0 ? undefined : `The check \`${command}\` exited ${exitCode}.`, output }
})

const moveBranch = Effect.fnUntraced(function* (repo: string, name: string, from: string, to: string) {
  const { repository } = yield* requireCheckout(repo)
  if (repository.branches.get(name) !== from) return false
  const others = [...(yield* GitState).checkouts.values()]
  const path = name === MAIN ? repo : others.find((other) => other.repo === repo && other.branch === name)?.path
  if (path !== undefined) {
    const [before, after] = [repository.filesAt(from), repository.filesAt(to)]
    const edited = changedBetween(before, yield* readTree(path))
    const inTheWay = changedBetween(before, after).filter((file) => edited.includes(file))
    if (inTheWay.length > 0)
      return yield* new WorktreeError({ message: `Changes to ${someOf(inTheWay)} in ${path} would be overwritten.` })
    yield* switchFiles(path, before, after)
  }
  repository.branches.set(name, to)
  return true
}, Effect.uninterruptible)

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
  else if (repository.contains(commit, head)) repository.branches.set(branch, commit)
  else repository.branches.set(branch, repository.commit(files, message, head, commit))
  return conflicts
}, Effect.uninterruptible)

const compare = Effect.fnUntraced(function* ({ path, target: into = MAIN }: BasedWorktree) {
  if (!(yield* GitState).checkouts.has(path)) return undefined
  const { repository, head } = yield* requireCheckout(path)
  const onto = repository.branches.get(into)
  if (onto === undefined) return undefined
  const files = yield* readTree(path)
  const isLanded = repository.holderOf(head, onto) !== undefined
  const comparison: Comparison = {
    into,
    files: statsOf(patchBetween(repository.filesAt(isLanded ? head : repository.mergeBase(head, onto)), files)),
    ahead: isLanded ? 0 : repository.log(head, onto).length,
    behind: repository.log(onto, head).length,
    dirty: changedBetween(repository.filesAt(head), files).length > 0,
    conflicts: repository.merge(onto, head).conflicts,
  }
  return comparison
})

const make = Effect.gen(function* () {
  const step = yield* makeStep<Needs>()
  const fs = yield* FileSystem.FileSystem
  const lockOf = yield* Effect.cachedFunction((_: string) => Effect.makeSemaphore(1))
  const pullRequests: Array<string> = []

  const open = Effect.fnUntraced(function* (worktree: BasedWorktree) {
    const { path, repo } = worktree
    const { repository } = yield* requireCheckout(repo)
    const { branches } = repository

    const build = Effect.fnUntraced(function* (plan: Blueprint) {
      const commit = combine(repository, plan)
      if (typeof commit !== "string") return { conflicts: commit }
      const scratch = `${repo}/${WORKTREES_FOLDER}/${SCRATCH_PREFIX}00000000`
      yield* Effect.addFinalizer(() => Effect.ignoreLogged(fs.remove(scratch, { recursive: true, force: true })))
      yield* switchFiles(scratch, new Map(), repository.filesAt(commit))
      const candidate: Candidate = {
        commit,
        check: (command, report) => step(runCheck(repo, scratch, command, report)),
        advance: (target) => step(moveBranch(repo, nameOf(target), plan.onto, commit)),
      }
      return candidate
    })

    const catchUp = Effect.fnUntraced(function* (into: string, commit: string) {
      const local = branches.get(into)
      if (local === undefined || repository.contains(local, commit)) return
      if (!repository.contains(commit, local))
        return yield* new WorktreeError({ message: `the local ${into} has commits of its own.` })
      yield* moveBranch(repo, into, local, commit)
    })

    const branch: Branch = {
      defaultTarget: Effect.succeed(MAIN),
      lock: Effect.fnUntraced(function* (what, onWait) {
        const lock = yield* lockOf(what === "worktree" ? path : repo)
        if (Option.isNone(yield* lock.withPermitsIfAvailable(1)(Effect.void))) yield* onWait
        yield* Effect.acquireRelease(Effect.interruptible(lock.take(1)), () => lock.release(1))
      }),
      read: step(readWork(worktree)),
      tipOf: (target) => Effect.sync(() => branches.get(nameOf(target))),
      contains: (newer, older) => Effect.sync(() => repository.contains(newer, older)),
      holderOf: (tip, onto) => Effect.sync(() => repository.holderOf(tip, onto)),
      markersIn: (tip, onto) =>
        Effect.sync(() => {
          const [before, after] = [repository.filesAt(repository.mergeBase(tip, onto)), repository.filesAt(tip)]
          return [...after].flatMap(([file, text]) => (hasMarkers(text) && !hasMarkers(before.get(file)) ? [file] : []))
        }),
      commit: (message) => step(Effect.asVoid(commitCheckout(path, message))),
      takeIn: (commit, options) => step(takeIn(path, commit, options)),
      build: (plan) => step(build(plan)),
      catchUp: (into, commit) => step(catchUp(into, commit)),
      remove: (name, tip) =>
        Effect.sync(() => void (branches.get(name) === tip && repository.made.delete(name) && branches.delete(name))),
      pullRequest: ({ branch: name, into }) =>
        Effect.sync(() => {
          branches.set(nameOf({ into: name, push: true }), branches.get(name) ?? "")
          const key = JSON.stringify([repo, name, into])
          const created = !pullRequests.includes(key)
          if (created) pullRequests.push(key)
          return { url: `https://github.example/pull/${pullRequests.indexOf(key) + 1}`, created }
        }),
    }
    return branch
  })

  return Branches.of({
    open: (worktree) => step(open(worktree)),
    compare: (worktrees) => step(Effect.forEach(worktrees, compare)),
    filesOf: (patch) => Effect.sync(() => statsOf(patch)),
  })
})

/** Merges on the commits and branches of `layerWorktreesMemory`. A check is a program of the `MemoryMachine`. */
export const layerBranchesMemory: Layer.Layer<Branches, never, Needs> = Layer.effect(Branches, make)

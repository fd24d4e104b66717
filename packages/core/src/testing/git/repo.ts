import { FileSystem } from "@effect/platform"
import type { PlatformError } from "@effect/platform/Error"
import { WorktreeError } from "@muster/contracts"
import { type Context, Effect, Random } from "effect"
import type { ChangedFile } from "../../gate/Gatekeeper.ts"
import {
  Blocked,
  type Blueprint,
  type CheckResult,
  type GitFailure,
  type Repo,
  type Report,
  type Scratch,
  type Target,
} from "../../merging/Branches.ts"
import type { Settings } from "../../settings/Settings.ts"
import { someOf } from "../../someOf.ts"
import type { Host } from "../../system/Host.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { commandsFor, PORT_VARIABLE } from "../../worktrees/commands.ts"
import { SCRATCH_PREFIX, WORKTREES_FOLDER } from "../../worktrees/naming.ts"
import { type GitNeeds, GitState, readTree, switchFiles } from "./MemoryGit.ts"
import { changedBetween, MAIN, mergeTrees, patchBetween, type Repository } from "./Repository.ts"

/** The twin of a `Repo`. The branch `origin/main` is the remote's `main`. */

export type Needs = GitNeeds | GitState | ProcessLauncher | Settings | Host

type OnRepository = <A, E extends GitFailure | Blocked = never, R = never>(
  effect: Effect.Effect<A, E | PlatformError, R>,
) => Effect.Effect<A, E | WorktreeError, Exclude<R, Needs>>

const isPlatform = (error: { readonly _tag: string }): error is PlatformError =>
  error._tag === "SystemError" || error._tag === "BadArgument"

export const stepIn =
  (context: Context.Context<Needs>): OnRepository =>
  (effect) =>
    Effect.provide(
      Effect.mapError(effect, (error) => (isPlatform(error) ? new WorktreeError({ message: error.message }) : error)),
      context,
    )

const nameOf = ({ into, push }: Target): string => (push ? `origin/${into}` : into)

const combine = (repository: Repository, plan: Blueprint): string | { conflicts: ReadonlyArray<string> } => {
  const { onto, since, tip, strategy, messages } = plan
  const own = repository.log(tip, since).toReversed()
  const { files, conflicts } = repository.merge(since, tip)
  if (conflicts.length > 0) return { conflicts }
  if (strategy === "merge" && since === onto)
    return repository.contains(tip, onto) ? tip : repository.commit(files, messages.merge, onto, tip)
  const squash = (): string =>
    repository.commit(files, own.length === 1 ? (own[0]?.message ?? "") : messages.squash, onto)
  if (strategy === "squash" || own.some(({ parents }) => parents.length > 1)) return squash()
  let head = onto
  for (const commit of own) {
    const replayed = mergeTrees(repository.filesAt(commit.parents[0]), repository.filesAt(head), commit.files)
    if (replayed.conflicts.length > 0) return squash()
    head = commit.parents[0] === head ? commit.id : repository.commit(replayed.files, commit.message, head)
  }
  return head
}

/** There is no shell: a command is the name of an installed program, and its arguments. */
const runCheck = Effect.fnUntraced(function* (
  cwd: string,
  commands: ReadonlyArray<string>,
  port: number,
  report: Report,
) {
  const before = yield* readTree(cwd)
  let result: Omit<CheckResult, "edited"> = { failure: undefined, output: "" }
  for (const command of commands) {
    if (result.failure !== undefined) break
    yield* report("checking", `Running the check: ${command}`)
    const program = { argv: command.trim().split(/\s+/), cwd, env: { [PORT_VARIABLE]: String(port) } }
    const { exitCode, stdout, stderr } = yield* (yield* ProcessLauncher)
      .run(program)
      .pipe(Effect.catchAll(({ message }) => Effect.succeed({ exitCode: 127, stdout: "", stderr: message })))
    const output = `${stdout}${stderr}`
    if (output !== "") yield* report("output", output)
    result = { failure: exitCode === 0 ? undefined : `The check \`${command}\` exited ${exitCode}.`, output }
  }
  return { ...result, edited: changedBetween(before, yield* readTree(cwd)).filter((file) => before.has(file)) }
})

const moveBranch = Effect.fnUntraced(function* (
  repo: string,
  repository: Repository,
  name: string,
  from: string,
  to: string,
) {
  if (repository.branches.get(name) !== from) return false
  const others = [...(yield* GitState).checkouts.values()]
  const path = name === MAIN ? repo : others.find((other) => other.repo === repo && other.branch === name)?.path
  if (path !== undefined) {
    const [before, after] = [repository.filesAt(from), repository.filesAt(to)]
    const edited = changedBetween(before, yield* readTree(path))
    const inTheWay = changedBetween(before, after).filter((file) => edited.includes(file))
    if (inTheWay.length > 0)
      return yield* new Blocked({ message: `Changes to ${someOf(inTheWay)} in ${path} would be overwritten.` })
    yield* switchFiles(path, before, after)
  }
  repository.move(name, to)
  return true
}, Effect.uninterruptible)

export const makeRepo = (root: string, repository: Repository, step: OnRepository, lock: Repo["lock"]): Repo => {
  const { branches } = repository
  const scratch = Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const path = `${root}/${WORKTREES_FOLDER}/${SCRATCH_PREFIX}${(yield* Random.nextIntBetween(2 ** 28, 2 ** 32)).toString(16)}`
    yield* Effect.addFinalizer(() => Effect.ignoreLogged(fs.remove(path, { recursive: true, force: true })))
    const made: Scratch = {
      build: (plan) => Effect.sync(() => combine(repository, plan)),
      check: (commit, commands, port, report) =>
        step(
          Effect.zipRight(
            switchFiles(path, new Map(), repository.filesAt(commit)),
            runCheck(path, commands, port, report),
          ),
        ),
    }
    return made
  })

  const changes = (from: string, to: string): ReadonlyArray<ChangedFile> => {
    const [before, after] = [repository.filesAt(from), repository.filesAt(to)]
    return changedBetween(before, after).map((path) => ({
      path,
      status: !before.has(path) ? "added" : after.has(path) ? "modified" : "deleted",
      size: after.get(path)?.length ?? 0,
      isLink: false,
    }))
  }

  return {
    root,
    defaultTarget: Effect.succeed(MAIN),
    tipOf: (target) => Effect.sync(() => branches.get(nameOf(target))),
    formerTips: (names) =>
      Effect.sync(() =>
        names
          .flatMap((name) => [name, `origin/${name}`])
          .flatMap((name) => repository.moves.get(name)?.map(({ commit }) => commit) ?? []),
      ),
    history: (tips, except) => Effect.sync(() => repository.log(tips, except)),
    messages: (tip, except) =>
      Effect.sync(() =>
        repository
          .log(tip, except)
          .toReversed()
          .map(({ message, parents }) => ({ text: message, isMerge: parents.length > 1 })),
      ),
    contains: (newer, older) =>
      Effect.sync(() => repository.resolve(older) !== undefined && repository.contains(newer, older)),
    lacks: (onto, commits) =>
      Effect.sync(() =>
        commits.filter((one) => repository.resolve(one) === undefined || !repository.contains(onto, one)),
      ),
    mergeBase: (one, other) => Effect.sync(() => repository.mergeBase(one, other)),
    holderOf: (tip, onto) => Effect.sync(() => repository.holderOf(tip, onto)),
    commitOf: (revision) => Effect.sync(() => repository.resolve(revision)),
    treeOf: (commit) => Effect.sync(() => repository.tree(repository.filesAt(commit))),
    trial: (ours, theirs) =>
      Effect.sync(() => {
        const { files, conflicts } = repository.merge(ours, theirs)
        return { tree: repository.tree(files), conflicts }
      }),
    graft: (tree, parents, edits = new Map()) =>
      Effect.sync(() => {
        const files = new Map(repository.filesAt(tree))
        for (const [path, edit] of edits) {
          const text = "text" in edit ? edit.text : repository.filesAt(edit.from).get(path)
          if (text === undefined) files.delete(path)
          else files.set(path, text)
        }
        return repository.commit(files, "Leave out what the target no longer holds", ...parents)
      }),
    commit: (tree, parents, message) =>
      Effect.sync(() => repository.commit(repository.filesAt(tree), message, ...parents)),
    changes: (from, to) => Effect.sync(() => changes(from, to)),
    patch: (from, to) => Effect.sync(() => patchBetween(repository.filesAt(from), repository.filesAt(to))),
    textAt: (commit, path) =>
      Effect.sync(() => {
        const files = repository.filesAt(commit)
        return files.get(path) ?? [...files.keys()].find((one) => one.startsWith(`${path}/`))
      }),
    mentions: (commit, text) =>
      Effect.sync(() => [...repository.filesAt(commit).values()].some((file) => file.includes(text))),
    additions: (tip, except) =>
      Effect.sync(() =>
        repository
          .log(tip, except)
          .flatMap(({ message, parents, files }) => [
            { path: "(commit message)", text: message },
            ...[...files].flatMap(([path, text]) =>
              parents.some((one) => repository.filesAt(one).get(path) === text) ? [] : { path, text },
            ),
          ]),
      ),
    checksFor: (given) =>
      given === undefined ? step(commandsFor("check", [root])) : Effect.succeed(given.trim() ? [given] : []),
    scratch: () => step(scratch),
    lock,
    advance: (target, from, to) => step(moveBranch(root, repository, nameOf(target), from, to)),
    catchUp: Effect.fnUntraced(function* (into, commit) {
      const local = branches.get(into)
      if (local === undefined || repository.contains(local, commit)) return
      if (!repository.contains(commit, local))
        return yield* new Blocked({ message: `the local ${into} has commits of its own.` })
      yield* step(moveBranch(root, repository, into, local, commit))
    }),
  }
}

import { InvalidInputError } from "@muster/contracts"
import { Effect, Option, Schema } from "effect"
import { Blocked, Branches, type Repo, type Target } from "../merging/Branches.ts"
import { type Range, stillHolds } from "../merging/own.ts"
import { FileReader } from "../system/FileReader.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"
import { change } from "./change.ts"
import { tasksFolder, ThisMachine } from "./machine.ts"
import type { TaskRecord } from "./record.ts"
import { becomes, merged, toRetry } from "./transitions.ts"

/** Tasks' repositories and targets, and whether those still hold what was merged. */

export const locate = Effect.fnUntraced(function* (dir: string, isShared: boolean) {
  const message = `A shared backlog merges by pushing, and ${dir} has no remote named origin. Add one, or unset tasks.database.`
  return (yield* (yield* Branches).locate(dir, isShared)) ?? (yield* new InvalidInputError({ message }))
})

/** The target of a pull request, and of a shared backlog, is the remote's branch. */
export const targetOf = Effect.fnUntraced(function* ({ into, pr, remote }: Pick<TaskRecord, "into" | "pr" | "remote">) {
  const target: Target = { into, push: pr || (yield* ThisMachine).isShared, ...(remote && { remote }) }
  return target
})

/** Its commit now, fetched if need be. */
export const requireTip = Effect.fnUntraced(function* (repo: Repo, target: Target) {
  const message = target.push
    ? `The remote of ${repo.root} has no branch "${target.into}". Push it first.`
    : `${repo.root} has no commit on a branch "${target.into}".`
  return (yield* repo.tipOf(target, { fetch: true })) ?? (yield* new InvalidInputError({ message }))
})

const rangeOf = ({ commit, base = null }: TaskRecord): Range | undefined =>
  commit === null ? undefined : { commit, base }

/** Those whose merged work `onto` doesn't hold. */
const missingFrom = Effect.fnUntraced(function* (repo: Repo, onto: string, tasks: ReadonlyArray<TaskRecord>) {
  const lacking = yield* repo.lacks(
    onto,
    tasks.flatMap(({ commit }) => commit ?? []),
  )
  return yield* Effect.filter(tasks, (task) => {
    const range = rangeOf(task)
    return range && lacking.includes(range.commit)
      ? Effect.negate(stillHolds(repo, range, onto))
      : Effect.succeed(false)
  })
})

/** Those whose revert `onto` holds. */
const revertedOn = (repo: Repo, onto: string, tasks: ReadonlyArray<TaskRecord>): ReturnType<typeof missingFrom> =>
  Effect.filter(tasks, ({ revert }) => (revert ? stillHolds(repo, revert, onto) : Effect.succeed(false)))

/** Cancels the merged tasks whose work has left the target, and takes that back for any whose work has returned. */
export const noticeLosses = Effect.fnUntraced(function* (repo: Repo, target: Target, tasks: ReadonlyArray<TaskRecord>) {
  const judged = tasks.filter(({ state, hasLeft, commit }) => commit !== null && (state === "merged" || hasLeft))
  const own = judged.length === 0 ? undefined : yield* repo.tipOf(target)
  // A branch that is gone was most likely merged on, which can't be told from here.
  if (own === undefined) return
  let missing = yield* missingFrom(repo, own, judged)
  for (const remote of new Set(missing.map((task) => task.remote))) {
    const theirs = yield* repo.tipOf({ ...target, push: true, remote })
    if (theirs !== undefined && theirs !== own) missing = yield* missingFrom(repo, theirs, missing)
  }
  const reverted = yield* revertedOn(repo, own, judged)
  for (const task of judged) {
    const isLost = missing.includes(task) || reverted.includes(task)
    if (isLost === (task.state !== "merged")) continue
    const since = reverted.includes(task)
      ? `reverted: ${target.into} is without it since ${task.revert?.commit.slice(0, 10)}`
      : `has since left ${target.into}`
    const detail = `Its work was merged as ${task.commit?.slice(0, 10)}, and ${since}.`
    const lost = { ...becomes("cancelled", { detail, advice: [toRetry(task)] }), hasLeft: true }
    const found = { ...merged(task, rangeOf(task) ?? { commit: null, base: null }), hasLeft: undefined }
    yield* change(task, ({ state, commit }) =>
      Effect.succeed(state === task.state && commit === task.commit ? (isLost ? lost : found) : undefined),
    )
  }
})

/** The commit that a task starts from, and those of the `earlier` tasks whose work that lacks. */
export const startingPoint = Effect.fnUntraced(function* (
  repo: Repo,
  task: TaskRecord,
  earlier: ReadonlyArray<TaskRecord>,
) {
  const target = yield* targetOf(task)
  const here = earlier.filter(({ project }) => project === task.project)
  const look = Effect.gen(function* () {
    const tip = yield* requireTip(repo, target)
    const start = (task.spawn.base && (yield* repo.commitOf(task.spawn.base))) || tip
    return { tip, missing: [...(yield* missingFrom(repo, start, here)), ...(yield* revertedOn(repo, start, here))] }
  })
  const first = yield* look
  const remote = { ...target, push: true, remote: first.missing.find((one) => one.remote)?.remote }
  if (first.missing.length === 0 || target.push || (yield* repo.tipOf(remote)) === undefined) return first
  // The work may have been merged on the remote, as by a pull request.
  const fetched = yield* repo.tipOf(remote, { fetch: true })
  if (fetched === undefined || (yield* missingFrom(repo, fetched, first.missing)).length > 0) return first
  yield* Effect.scoped(Effect.zipRight(repo.lock, repo.catchUp(task.into, fetched))).pipe(
    Effect.catchTag(
      "Blocked",
      ({ message }) => new Blocked({ message: `What it comes after is on the remote, but ${message}` }),
    ),
  )
  return yield* look
})

/** By repository and branch: how each target was when this machine's tasks were last compared with it. */
const Stamps = Schema.parseJson(
  Schema.Array(Schema.Struct({ repo: Schema.String, into: Schema.String, stamp: Schema.String })),
)
export type Watched = Omit<(typeof Stamps.Type)[number], "stamp">

export const isAt = ({ repo, into }: Watched, task: TaskRecord): boolean =>
  task.work?.repo === repo && task.into === into

/** Of the tasks' targets and those seen before, the ones that may have moved since. It runs no git. */
export const movedTargets = Effect.fnUntraced(function* (tasks: ReadonlyArray<TaskRecord>) {
  const [branches, folder] = [yield* Branches, yield* tasksFolder]
  const text = yield* (yield* FileReader).readText(`${folder}/targets.json`)
  const before = Option.getOrElse(Schema.decodeUnknownOption(Stamps)(text), () => [])
  const keyOf = ({ repo, into }: Watched): string => JSON.stringify([repo, into])
  const wanted = [...before, ...tasks.flatMap(({ work, into }) => (work ? { repo: work.repo, into } : []))]
  const now = yield* Effect.forEach(new Map(wanted.map((one) => [keyOf(one), one])).values(), ({ repo, into }) =>
    Effect.map(
      Effect.orElseSucceed(branches.stamp(repo, into), () => ""),
      (stamp) => ({ repo, into, stamp }),
    ),
  )
  const moved = now.filter((one) => !before.some((other) => keyOf(other) === keyOf(one) && other.stamp === one.stamp))
  /** Notes that they have been compared, and forgets those that none of these tasks has. */
  const save = Effect.fnUntraced(function* (all: ReadonlyArray<TaskRecord>) {
    yield* makePrivateFolder(folder)
    yield* writePrivate(
      `${folder}/targets.json`,
      JSON.stringify(now.filter((one) => all.some((task) => isAt(one, task)))),
    )
  }, Effect.ignoreLogged)
  return { moved, save }
})

import { Effect } from "effect"
import { Blocked, type Repo } from "../merging/Branches.ts"
import { checkAlone } from "../merging/examine.ts"
import { someOf } from "../someOf.ts"
import { earlierOf } from "./earlier.ts"
import { isFinished, type TaskRecord } from "./record.ts"
import { TaskStore } from "./TaskStore.ts"
import { startingPoint, targetOf } from "./targets.ts"

/**
 * A stacked task works on its footing: the target, with the examined change of each earlier task that isn't merged yet.
 * None of that is its own change, so it follows whatever becomes of them, and it lands only once they have.
 */

/** Differs whenever one of these tasks has other work, is merged or is given up. */
export const markOf = (earlier: ReadonlyArray<TaskRecord>): string =>
  earlier.map((task) => `${task.id} ${isFinished(task) ? task.state : task.work?.offer?.tip}`).join()

/** Whether a task may be stacked on this one, so that its work is to be checked before it is in a line. */
export const mayCarry = Effect.fnUntraced(function* ({ project }: TaskRecord) {
  return (yield* (yield* TaskStore).list({ project, open: true, stacked: true, first: 1 })).some(({ stack }) => stack)
})

/** The unmerged among these, and those that they are stacked on, each after all that it stands on. */
const beneath = Effect.fnUntraced(function* (direct: ReadonlyArray<TaskRecord>) {
  const [found, seen] = [new Array<TaskRecord>(), new Set<string>()]
  const visit = (task: TaskRecord): Effect.Effect<void, Effect.Effect.Error<ReturnType<typeof earlierOf>>, TaskStore> =>
    Effect.gen(function* () {
      if (task.state === "merged" || seen.has(task.id)) return
      seen.add(task.id)
      if (task.stack) yield* Effect.forEach(yield* earlierOf(task), visit)
      found.push(task)
    })
  yield* Effect.forEach(direct, visit)
  return found
})

/** `tip` with the change of each of these tasks. */
const build = Effect.fnUntraced(function* (repo: Repo, tip: string, under: ReadonlyArray<TaskRecord>) {
  let footing = tip
  for (const { name, state, work } of under) {
    if (work?.offer === undefined || state === "cancelled") {
      const why = state === "cancelled" ? "was cancelled" : "is being done again"
      return yield* new Blocked({ message: `It stands on the work of ${name}, which ${why}.` })
    }
    const { onto, tree, tip: own } = work.offer
    const merged = yield* repo.trial(yield* repo.graft(footing, [footing, onto]), yield* repo.graft(tree, [onto]))
    if (merged.conflicts.length > 0) {
      const message = `It stands on the work of ${name}, which conflicts with what comes before it in ${someOf(merged.conflicts)}.`
      return yield* new Blocked({ message })
    }
    const isAsItIs = (yield* repo.treeOf(own)) === merged.tree && (yield* repo.contains(own, footing))
    footing = isAsItIs ? own : yield* repo.graft(merged.tree, [footing])
  }
  return footing
})

/** `at` is undefined once all of `earlier` are merged. `after` are the workers whose work must land first. */
export const footingFor = Effect.fnUntraced(function* (
  task: TaskRecord,
  repo: Repo,
  earlier: ReadonlyArray<TaskRecord>,
) {
  const under = yield* beneath(earlier)
  const { tip, missing } = yield* startingPoint(
    repo,
    task,
    earlier.filter(({ state }) => state === "merged"),
  )
  if (missing.length > 0)
    return yield* new Blocked({ message: `${task.into} lacks the work of ${someOf(missing.map(({ name }) => name))}.` })
  return {
    at: under.length === 0 ? undefined : yield* build(repo, tip, under),
    after: under.map(({ name, work }) => ({ name, worker: work?.worker?.id ?? "" })),
  }
})

/** Where a stacked task starts. Work that was examined before anything was stacked on it is checked now. */
export const firstFooting = Effect.fnUntraced(function* (
  task: TaskRecord,
  repo: Repo,
  earlier: ReadonlyArray<TaskRecord>,
) {
  for (const other of earlier) {
    const offer = isFinished(other) ? undefined : other.work?.offer
    const failure =
      offer &&
      (yield* checkAlone(
        repo,
        yield* targetOf(other),
        { ...offer, checks: yield* repo.checksFor(other.check) },
        other.work?.sandbox === true,
      ))
    if (failure)
      return yield* new Blocked({ message: `It would stand on the work of ${other.name}. ${failure.reason}` })
  }
  return yield* footingFor(task, repo, earlier)
})

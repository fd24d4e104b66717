import { TaskStateError } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Repo } from "../merging/Branches.ts"
import { throughLine } from "../merging/line/wait.ts"
import { stillHolds } from "../merging/own.ts"
import { type Outcome, subjectOf } from "../merging/source.ts"
import { Settings } from "../settings/Settings.ts"
import { someOf } from "../someOf.ts"
import { change } from "./change.ts"
import { followersOf } from "./earlier.ts"
import { reconcile } from "./look.ts"
import { isFinished, type TaskRecord } from "./record.ts"
import { repoOf } from "./report/diff.ts"
import { noticeLosses, requireTip, targetOf } from "./targets.ts"
import type { TaskRevertOptions } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"
import { find, viewsOf } from "./view.ts"

/**
 * Takes merged work off its target by one more commit, which waits in the line and is checked like any other. That
 * commit is noted on its tasks before it lands, and they are reverted for as long as the target holds it.
 */

const OUTPUT_LINES = 20

interface Merged extends TaskRecord {
  readonly commit: string
  readonly base: string
}

const namesOf = (tasks: ReadonlyArray<TaskRecord>): string =>
  someOf(
    tasks.map(({ name }) => name),
    20,
  )

const refuse = (message: string, advice?: TaskStateError["advice"]): TaskStateError =>
  new TaskStateError({ message, advice })

const requireRange = ({ commit, base, ...task }: TaskRecord): Effect.Effect<Merged, TaskStateError> => {
  if (commit === null) return refuse(`${task.name} changed nothing, so there is nothing to revert.`)
  if (!base)
    return refuse(`Where ${task.name}'s work began was not recorded. It ends at ${commit}: use \`git revert\`.`)
  return Effect.succeed({ ...task, commit, base })
}

/** The merged tasks that stand on this one. One that is at work on top of it would land without it. */
const laterThan = Effect.fnUntraced(function* (task: TaskRecord) {
  const all = followersOf(task, yield* (yield* TaskStore).list({ project: task.project }))
  const here = all.filter(({ into }) => into === task.into)
  const begun = here.filter((one) => !isFinished(one) && one.holder !== null)
  if (begun[0] !== undefined)
    return yield* refuse(`${namesOf(begun)} began from the work of ${task.name}, and would merge without it.`, [
      {
        action: "task cancel",
        task: begun[0].name,
        args: begun.slice(1).map(({ name }) => name),
        to: "stop that first",
      },
    ])
  return here.filter(({ state, commit }) => state === "merged" && commit !== null)
})

/** A commit on top of `onto` that has none of the tasks' changes. */
const undoing = Effect.fnUntraced(function* (repo: Repo, onto: string, tasks: ReadonlyArray<Merged>) {
  const history = yield* repo.history(
    tasks.map(({ commit }) => commit),
    tasks.slice(0, 1).map(({ base }) => base),
  )
  const placeOf = ({ commit }: Merged): number => history.findIndex(({ id }) => id === commit)
  // A squash of one commit would keep that one's message and author, so there are always two or more.
  let tip = yield* repo.graft(onto, [onto])
  for (const { name, into, commit, base } of tasks.toSorted((a, b) => placeOf(a) - placeOf(b))) {
    if (!(yield* stillHolds(repo, { commit, base }, onto)))
      return yield* refuse(`${into} in ${repo.root} doesn't hold the work of ${name}. Pull it first.`)
    const { tree, conflicts } = yield* repo.trial(
      yield* repo.graft(tip, [tip, commit]),
      yield* repo.graft(base, [commit]),
    )
    if (conflicts.length > 0)
      return yield* refuse(
        `Later commits changed the same lines as ${name}, in ${someOf(conflicts)}. Revert those first, or add a task that takes it out.`,
      )
    tip = yield* repo.graft(tree, [tip])
  }
  return tip
})

const messageFor = (tasks: ReadonlyArray<Merged>): string =>
  [
    subjectOf(`Revert ${namesOf(tasks)}`),
    tasks
      .map(({ name, base, commit }) => `This reverts ${name}: ${base.slice(0, 10)}..${commit.slice(0, 10)}`)
      .join("\n"),
    tasks.map(({ name }) => `Muster-Revert: ${name}`).join("\n"),
  ].join("\n\n")

const whyNot = ({ name, into }: TaskRecord, { status, reason, output, advice }: Outcome): TaskStateError => {
  const lines = output ? output.trimEnd().split("\n").slice(-OUTPUT_LINES) : []
  return refuse(
    [`${name} was not reverted, and ${into} is as it was. ${reason ?? status}`, ...lines].join("\n"),
    status === "check-failed" ? [{ options: { check: "COMMAND" }, to: "check it another way" }] : advice,
  )
}

export const revert = Effect.fnUntraced(function* (ref: string, options: TaskRevertOptions = {}) {
  const store = yield* TaskStore
  const current = (tasks: ReadonlyArray<TaskRecord>): ReturnType<typeof store.list> =>
    store.list({ ids: tasks.map(({ id }) => id) })
  yield* reconcile
  const found = yield* find(ref)
  if (found.state !== "merged" && found.revert === undefined)
    return yield* refuse(`${found.name} is ${found.state}. Only a merged task can be reverted.`)
  if (found.pr)
    return yield* refuse(
      `${found.name} came by a pull request, and so must its revert: ${found.pullRequest?.url ?? found.commit}`,
    )
  const [repo, target] = [yield* repoOf(found), yield* targetOf(found)]
  const onto = yield* requireTip(repo, target)
  // An earlier call may have been killed once the target had moved.
  const pending = (yield* store.list({ project: found.project })).filter((one) => one.revert && one.into === found.into)
  yield* noticeLosses(repo, target, pending)
  const [task = found] = yield* current([found])
  if (task.state !== "merged") return yield* viewsOf([task])

  const own = yield* requireRange(task)
  const later = yield* laterThan(task)
  if (later.length > 0 && !options.withLater)
    return yield* refuse(`${namesOf(later)} came after ${task.name}, and ${later.length > 1 ? "are" : "is"} merged.`, [
      { options: { withLater: true }, to: "revert them all" },
    ])
  const tasks = [own, ...(yield* Effect.forEach(later, requireRange))]
  const note = (
    range: TaskRecord["revert"],
  ): Effect.Effect<unknown, Effect.Effect.Error<ReturnType<typeof current>>, TaskStore> =>
    Effect.forEach(tasks, (one) =>
      change(one, ({ state, commit }) =>
        Effect.succeed(state === "merged" && commit === one.commit ? { revert: range } : undefined),
      ),
    )

  const [tip, message, name] = [yield* undoing(repo, onto, tasks), messageFor(tasks), `the revert of ${task.name}`]
  const outcome = yield* throughLine(
    {
      id: `revert-${task.id}`,
      name,
      branch: { repo },
      target,
      report: (step, text) => options.onProgress?.({ worker: task.name, step, text }) ?? Effect.void,
    },
    {
      since: yield* Clock.currentTimeMillis,
      wantsOutput: options.onProgress !== undefined,
      lineage: { tip, held: [tip], made: [tip], tookIn: [onto], targets: [target.into] },
      checks: yield* repo.checksFor(options.check ?? task.check),
      sandbox: task.spawn.sandbox ?? (yield* Settings.current).sandbox.enabled,
      strategy: "squash",
      messages: { merge: message, squash: message },
    },
    {
      joined: Effect.void,
      allow: Effect.fnUntraced(function* ({ commit, base }) {
        const since = (yield* laterThan(task)).filter(({ id }) => !tasks.some((one) => one.id === id))
        if (since.length > 0) return yield* refuse(`${namesOf(since)} merged meanwhile, after ${task.name}. Try again.`)
        yield* note({ commit, base })
      }),
    },
  ).pipe(Effect.catchTag("Blocked", ({ message, advice }) => refuse(message, advice)))
  if (outcome.status !== "merged" && outcome.status !== "nothing") return yield* whyNot(task, outcome)
  // Someone has taken the changes out already.
  if (outcome.status === "nothing") {
    const now = yield* requireTip(repo, target)
    yield* note({ commit: now, base: now })
  }
  yield* noticeLosses(repo, target, yield* current(tasks))
  return yield* viewsOf(yield* current(tasks))
})

import { advise, type Task, TaskStateError } from "@muster/contracts"
import { Effect, Struct } from "effect"
import { Branches } from "../merging/Branches.ts"
import { withdraw } from "../merging/line/wait.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { checkMessage } from "../workers/store/outbox.ts"
import { assessLanding } from "./assess.ts"
import { retryMessage, retryNote } from "./briefing.ts"
import { change } from "./change.ts"
import { closeFor } from "./forge/follow.ts"
import { momentNow, reconcile, standingOfTask } from "./look.ts"
import { ThisMachine } from "./machine.ts"
import { isFinished, type TaskRecord } from "./record.ts"
import { answered, becomes, type Changes, leaving, newWork, telling, toGoOn, UNCLAIMED } from "./transitions.ts"
import { tidy } from "./steps.ts"
import type { RetryOptions } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"
import { find, viewsOf } from "./view.ts"

/** What a person does to tasks. */

type Decision = Effect.Effect<Changes, TaskStateError>

/** How long `cancel` waits to learn what came of a push that another machine has begun. */
const PUSH_PATIENCE = { pause: "500 millis", looks: 60 } as const

const refuse = (task: TaskRecord, why: string, advice?: TaskStateError["advice"]): TaskStateError =>
  new TaskStateError({ message: `${task.name} ${why}`, advice })

const findAll = Effect.fnUntraced(function* (refs: ReadonlyArray<string>) {
  return [...new Map((yield* Effect.forEach(refs, find)).map((task) => [task.id, task])).values()]
})

/** Changes none of the tasks if one refuses. */
const control = Effect.fnUntraced(function* (
  tasks: ReadonlyArray<TaskRecord>,
  decide: (task: TaskRecord, view: Task | undefined) => Decision,
) {
  const views = yield* viewsOf(tasks)
  yield* Effect.forEach(tasks, (task, at) => decide(task, views[at]))
  const changed = yield* Effect.forEach(tasks, (task, at) => change(task, (stored) => decide(stored, views[at])))
  return changed.flatMap((task) => task ?? [])
})

interface Retry extends RetryOptions {
  readonly isHere: boolean
  readonly isSilent: boolean
  /** Its worker's last turn, where that is known. */
  readonly turn: string | undefined
}

const retried = (task: TaskRecord, { isHere, isSilent, turn, message }: Retry): Decision => {
  const { state, work } = task
  const why = task.hasLeft ? task.detail : work?.worker ? task.error : null
  const afresh = Effect.succeed({
    ...UNCLAIMED,
    ...answered(task, message),
    message: retryNote(why, message) || task.message,
    commit: null,
    base: undefined,
    hasLeft: undefined,
    revert: undefined,
    // The target still has the commit that was reverted, which must not count as this attempt's.
    landings: task.revert ? [] : task.landings,
    review: undefined,
    summary: undefined,
    leftovers: isFinished(task) ? task.leftovers : leaving(task),
  })
  if (task.isDamaged)
    return refuse(task, "can't be read.", [{ action: "task cancel", task: task.name, to: "get rid of it" }])
  if (state === "merged") return refuse(task, "is merged. Revert it first, or add a new task.")
  if (state === "cancelled" || task.holder === null) return afresh
  const needsPerson = state === "failed" || state === "waiting" || (state === "review" && message !== undefined)
  if (!isHere && (isSilent || !needsPerson)) return afresh
  if (state === "running")
    return refuse(task, "is running.", [{ action: "task cancel", task: task.name, to: "give it up first" }])
  if (work?.worker === undefined || work.isGone) return afresh
  if (state === "review" && message === undefined && (work.proposal || work.rest?.because === "stacked"))
    return refuse(task, `needs no retry. ${task.detail}`, [toGoOn(work.worker)])
  if (state === "review" && message === undefined)
    return refuse(task, "is ready for review.", [advise("merge", work.worker, { to: "merge it" }), toGoOn(work.worker)])

  // What only blocks its merge, or its agent, is nothing that the agent could do anything about.
  const isAgentsPart = state === "failed" || work.rest?.because === "person"
  const text =
    isAgentsPart || message !== undefined
      ? retryMessage(task, isAgentsPart ? (task.error ?? task.detail) : null, message)
      : undefined
  const kept = Struct.pick(
    work,
    "agent",
    "worker",
    "costBefore",
    "told",
    "reviews",
    "reviewer",
    "summedUp",
    "remarks",
    "toldOf",
    "handedBack",
    "mends",
    "queuedAt",
    "offer",
    "proposal",
  )
  const again = { ...newWork(work), ...kept, isRetried: true }
  const next = text === undefined ? Struct.pick(work, "stage", "trouble") : telling(work, turn ?? "", text)
  return Effect.succeed({
    ...becomes("queued"),
    ...answered(task, message),
    held: undefined,
    setback: undefined,
    replaceWork: { ...again, ...next },
  })
}

export const retry = Effect.fnUntraced(function* (refs: ReadonlyArray<string>, { message }: RetryOptions = {}) {
  const [store, machine] = [yield* TaskStore, yield* ThisMachine]
  if (message !== undefined) yield* checkMessage(message)
  yield* reconcile
  const tasks = yield* findAll(refs)
  for (const task of tasks) {
    const [namesake] = task.state === "cancelled" ? yield* store.list({ names: [task.name], open: true }) : []
    if (namesake !== undefined) return yield* refuse(task, `is now the name of another task (${namesake.id}).`)
  }
  const records = yield* (yield* SessionRegistry).list
  const decide = (task: TaskRecord, view?: Task): Decision => {
    const turn = records.find(({ session_id }) => session_id === task.work?.worker?.id)?.last_turn
    return retried(task, { isHere: task.holder === machine.id, isSilent: !!view?.silent, turn, message })
  }
  return yield* viewsOf(yield* control(tasks, decide))
})

const tooLate = (task: TaskRecord): TaskStateError =>
  refuse(task, `is merged already${task.commit ? `, as ${task.commit}` : ""}.`)

/** Takes the work out of the line, which ends its check. A move of the target that had begun ends first, and counts. */
const keepFromLanding = Effect.fnUntraced(function* (task: TaskRecord) {
  const { work } = task
  if (work?.worker === undefined || task.holder !== (yield* ThisMachine).id || task.leftovers.length === 0) return task
  if (task.pullRequest?.isOpen) {
    const closed = yield* Effect.flatMap((yield* Branches).repo(work.repo), (repo) => closeFor(task, repo)).pipe(
      Effect.catchTag("ForgeError", "WorktreeError", ({ message }) =>
        Effect.as(Effect.logWarning(`${message} ${task.pullRequest?.url} stays open until the next run.`), task),
      ),
    )
    if (closed.state === "merged") return yield* tooLate(closed)
  }
  const standing = yield* Effect.gen(function* () {
    yield* withdraw(
      yield* (yield* Branches).repo(work.repo),
      work.worker?.id ?? "",
      `The task ${task.name} was cancelled.`,
    )
    return yield* standingOfTask(task)
  }).pipe(
    // Nothing lands in a repository that is gone.
    Effect.catchIf(
      (error) => error._tag === "WorktreeError" && !error.isPassing,
      () => Effect.succeed(undefined),
    ),
  )
  const { facts } = assessLanding({ task: { ...task, state: "running" }, standing }, yield* momentNow)
  if (facts?.state !== "merged") return task
  return yield* tooLate((yield* change(task, () => Effect.succeed(facts))) ?? task)
})

export const cancel = Effect.fnUntraced(function* (refs: ReadonlyArray<string> | "all") {
  const { id } = yield* ThisMachine
  yield* reconcile
  const isPushing = ({ work, holder, state }: TaskRecord): boolean =>
    state === "running" && holder !== id && work?.isLanding === true
  const read = refs === "all" ? (yield* TaskStore).list({ open: true }) : findAll(refs)
  let found = yield* read
  for (let looks = 0; looks < PUSH_PATIENCE.looks && found.some(isPushing); looks++)
    found = yield* Effect.delay(read, PUSH_PATIENCE.pause)
  const cancelled = (task: TaskRecord, view?: Task): Decision => {
    if (task.state === "merged") return refs === "all" ? Effect.succeed({}) : tooLate(task)
    if (isPushing(task))
      return refuse(task, `is being pushed by ${view?.machine}, and can't be stopped from here. Cancel it there.`)
    return Effect.succeed(
      isFinished(task) ? {} : { ...becomes("cancelled"), setback: undefined, leftovers: leaving(task) },
    )
  }
  const marked = (yield* control(found, cancelled)).filter(({ state }) => state === "cancelled")
  const [late, tasks] = yield* Effect.partition(marked, keepFromLanding)
  // A worker that is still being spawned is left to the run that spawns it.
  const started = tasks.filter(({ work, leftovers }) => work?.worker !== undefined && leftovers.length > 0)
  const [troubles] = yield* Effect.partition(started, tidy, { concurrency: 3 })
  for (const { message } of troubles) yield* Effect.logWarning(`${message} The next run closes that worker.`)
  return late[0] === undefined ? yield* viewsOf(tasks) : yield* late[0]
})

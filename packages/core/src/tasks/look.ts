import type { Worker, WorkerRecord } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { Branches } from "../merging/Branches.ts"
import { type Standing, standingOf } from "../merging/standing.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { Settings } from "../settings/Settings.ts"
import { Workers } from "../workers/Workers.ts"
import { assess, assessLanding } from "./assess.ts"
import type { Assessment, Moment, Sighting } from "./sighting.ts"
import { tryChange } from "./change.ts"
import { earlierOf } from "./earlier.ts"
import { ThisMachine } from "./machine.ts"
import { isFinished, RECENT, type TaskRecord } from "./record.ts"
import { isRunning } from "./runs.ts"
import { markOf } from "./stack.ts"
import { setTerms } from "./start.ts"
import { isAt, movedTargets, noticeLosses, targetOf } from "./targets.ts"
import { TaskStore } from "./TaskStore.ts"

/** Sets this machine's tasks beside its workers and their targets. Git is asked only where something has changed. */

/** For a task of a backlog that isn't shared, the remote's branch counts as the local one does. */
export const standingOfTask = Effect.fnUntraced(function* (task: TaskRecord) {
  const target = yield* targetOf(task)
  const unknown: Standing = { isDirty: false, isEmpty: false }
  if (task.work?.worker === undefined) return unknown
  return yield* standingOf(task.work.worker.id, [target, { ...target, push: !target.push }]).pipe(
    Effect.catchTag("WorkerNotFoundError", () => Effect.succeed(unknown)),
  )
})

/** The open workers, each with the turn that its reply belongs to. One that has moved on meanwhile is `unsure`. */
const readWorkers = Effect.fnUntraced(function* (wanted: ReadonlySet<string>) {
  const [workers, registry] = [yield* Workers, yield* SessionRegistry]
  const found = new Map<string | undefined, Omit<Sighting, "task"> | "unsure">()
  if (wanted.size === 0) return found
  const records = Effect.map(
    registry.list,
    (all) => new Map(all.map((one): [string, WorkerRecord] => [one.session_id, one])),
  )
  const open = (yield* workers.list({ machine: null })).filter(({ id }) => wanted.has(id))
  const before = yield* records
  const idle = open.flatMap(({ id, state }) => (state === "idle" ? id : []))
  const again =
    idle.length === 0
      ? undefined
      : yield* Effect.catchTag(workers.wait(idle, { timeout: 0 }), "WorkerNotFoundError", Effect.die)
  const after = yield* records
  for (const worker of [...open, ...(again?.workers ?? [])]) {
    const record = after.get(worker.id)
    if (worker.state === "closed") found.delete(worker.id)
    else if (record?.last_turn !== before.get(worker.id)?.last_turn) found.set(worker.id, "unsure")
    else found.set(worker.id, { worker, record, reply: again?.replies[worker.id] })
  }
  return found
})

const isInTurn = (worker: Worker | undefined): boolean => worker?.state === "busy" || worker?.state === "waiting"

export interface LookOptions<E, R> {
  /** The ids of tasks for which a step is under way, which records what becomes of them. */
  readonly underWay?: Pick<ReadonlySet<string>, "has">
  /** Also see whether the targets have moved. */
  readonly isThorough: boolean
  /** Adds what only the caller knows. */
  readonly enrich?: (seen: Sighting) => Effect.Effect<Sighting, E, R>
  readonly judge: (seen: Sighting) => Assessment
}

/** Records what has become true of the tasks, which are all that this machine holds. */
export const look = Effect.fnUntraced(function* <E = never, R = never>(
  tasks: ReadonlyArray<TaskRecord>,
  options: LookOptions<E, R>,
) {
  const [machine, branches] = [yield* ThisMachine, yield* Branches]
  const isOwn = (task: TaskRecord): boolean => task.holder === machine.id && !isFinished(task) && !task.isDamaged
  const targets = options.isThorough ? yield* movedTargets(tasks.filter(isOwn)) : undefined
  const byId = yield* readWorkers(new Set(tasks.filter(isOwn).flatMap(({ work }) => work?.worker?.id ?? [])))

  const sight = Effect.fnUntraced(function* (task: TaskRecord) {
    const { work } = task
    if (!isOwn(task)) return { task }
    const found = byId.get(work?.worker?.id)
    if (found === "unsure") return undefined
    let seen: Sighting = { task, ...found }
    if (options.enrich) seen = yield* options.enrich(seen)
    if (options.underWay?.has(task.id)) return seen
    // A reader may have been the first to see the move that a run waits for.
    const isRed = options.underWay !== undefined && options.isThorough && work?.rest?.because === "red"
    const hasMoved = isRed || targets?.moved.some((target) => isAt(target, task))
    const isNewlyGone = seen.worker === undefined && !work?.isGone
    if (work?.worker !== undefined && (hasMoved || isNewlyGone) && !isInTurn(seen.worker)) {
      const target = yield* targetOf(task)
      const onto =
        work.rest?.because === "red"
          ? Effect.flatMap(branches.repo(work.repo), (repo) => repo.tipOf(target))
          : Effect.succeed(undefined)
      const told = yield* Effect.either(Effect.all({ standing: standingOfTask(task), onto }))
      // Without git's answer, a closed worker could be a merge or a failure.
      const isPassing = told._tag === "Left" && (told.left._tag !== "WorktreeError" || told.left.isPassing)
      if (isPassing && seen.worker === undefined) return yield* told.left
      seen = { ...seen, ...(told._tag === "Right" ? told.right : { standing: { isDirty: false, isEmpty: false } }) }
      if (seen.worker !== undefined) yield* setTerms(task, work.key)
    }
    if (work?.rest?.because === "stacked" || work?.rest?.because === "adrift")
      seen = { ...seen, onto: markOf(yield* earlierOf(task)) }
    const { facts = {} } = options.judge(seen)
    const isGone = seen.standing && seen.worker === undefined ? { work: { ...facts.work, isGone: true } } : {}
    const sessionId = seen.worker?.sessionId ?? seen.task.sessionId
    const changed = yield* tryChange(seen.task, { ...facts, ...isGone, sessionId })
    return changed && { ...seen, task: changed }
  })
  const sightings = yield* Effect.forEach(tasks, sight, { concurrency: 4 })
  const unsure = tasks.filter((_, at) => sightings[at] === undefined)

  if (targets !== undefined && targets.moved.length > 0) {
    const recent = yield* (yield* TaskStore).list({ finished: { last: RECENT } })
    const own = recent.filter(({ holder }) => holder === machine.id)
    for (const moved of targets.moved) {
      const some = own.filter((task) => isAt(moved, task))
      const target = yield* targetOf(moved)
      if (some.length > 0)
        yield* Effect.ignoreLogged(
          Effect.flatMap(branches.repo(moved.repo), (repo) => noticeLosses(repo, target, some)),
        )
    }
    if (unsure.length === 0) yield* targets.save([...tasks, ...own])
  }
  return { seen: sightings.flatMap((seen): ReadonlyArray<Sighting> => (seen ? [seen] : [])), unsure }
})

export const momentNow = Effect.gen(function* () {
  const moment: Moment = {
    now: yield* Clock.currentTimeMillis,
    isShared: (yield* ThisMachine).isShared,
    settings: (yield* Settings.current).tasks,
    outages: new Map(),
  }
  return moment
})

/** Brings the records up to date for someone who reads them. Where nothing has changed it runs no git, and writes nothing. */
export const reconcile = Effect.gen(function* () {
  const held = yield* (yield* TaskStore).list({ heldBy: (yield* ThisMachine).id })
  const moment = yield* momentNow
  const judge = held.length > 0 && (yield* isRunning) ? assessLanding : assess
  yield* look(held, { isThorough: true, judge: (seen) => judge(seen, moment) })
})

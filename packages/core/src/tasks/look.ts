import type { Worker } from "@muster/contracts"
import { Effect } from "effect"
import { Merging } from "../merging/Merging.ts"
import { Workers } from "../workers/Workers.ts"
import { tryChange } from "./change.ts"
import { noteCost } from "./cost.ts"
import { ThisMachine } from "./machine.ts"
import { isFinished, type TaskRecord } from "./record.ts"
import { assess, type Moment, type Sighting } from "./scheduler.ts"
import { Targets } from "./Targets.ts"

/** The one of `commits` that the task's target holds, if any. */
export const heldOf = Effect.fnUntraced(function* (task: TaskRecord, repo: string, commits: ReadonlyArray<string>) {
  if (commits.length === 0) return undefined
  const [targets, { isShared }] = [yield* Targets, yield* ThisMachine]
  const tip = yield* targets.tip({ repo, into: task.into, isShared })
  for (const commit of commits) if (yield* targets.holds(repo, tip, commit)) return commit
  return undefined
})

/** Where the task's work arrived, whether a run merged it or a person did. */
const landingOf = Effect.fnUntraced(function* ({ task, worker }: Sighting) {
  const { work } = task
  if (work?.worker === undefined) return undefined
  const own = yield* heldOf(task, work.repo, task.landings)
  if (own !== undefined) return { commit: own }
  const landing = yield* (yield* Merging)
    .landed(work.worker.id)
    .pipe(Effect.catchTag("WorkerNotFoundError", () => Effect.succeed(null)))
  if (landing !== null) {
    // A merge into another branch, or one that is not pushed yet, doesn't count.
    const isTarget = landing.into === task.into && !(yield* ThisMachine).isShared
    const commit = isTarget ? landing.commit : yield* heldOf(task, work.repo, [landing.commit])
    return commit === undefined ? undefined : { commit }
  }
  if (worker !== undefined || task.state !== "review" || work.rest?.because !== "empty") return undefined
  // To close a worker that changed nothing is to accept that.
  const diff = yield* Effect.orElseSucceed((yield* Workers).diff(work.worker.id), () => "")
  return diff === "" ? { commit: null } : undefined
})

const isInTurn = (worker: Worker | undefined): boolean => worker?.state === "busy" || worker?.state === "waiting"

export interface LookOptions extends Moment {
  /** The ids of tasks for which a step is under way, and which that step will record as merged. */
  readonly underWay?: ReadonlySet<string>
  /** Ask git about the tasks that rest, too. */
  readonly isThorough: boolean
}

/** Sets this machine's tasks beside its workers and their targets, and records what has become true of them. */
export const look = Effect.fnUntraced(function* (tasks: ReadonlyArray<TaskRecord>, options: LookOptions) {
  const [workers, machine] = [yield* Workers, yield* ThisMachine]
  const idOf = (task: TaskRecord): string | undefined =>
    task.holder === machine.id && !isFinished(task) ? task.work?.worker?.id : undefined
  const wanted = new Set(tasks.flatMap((task) => idOf(task) ?? []))
  const open = wanted.size === 0 ? [] : (yield* workers.list({ machine: null })).filter(({ id }) => wanted.has(id))
  const idle = open.flatMap(({ id, state }) => (state === "idle" ? id : []))
  const again =
    idle.length === 0
      ? undefined
      : yield* Effect.catchTag(workers.wait(idle, { timeout: 0 }), "WorkerNotFoundError", Effect.die)
  const byId = new Map<string | undefined, Worker>([...open, ...(again?.workers ?? [])].map((one) => [one.id, one]))

  const sight = Effect.fnUntraced(function* (task: TaskRecord) {
    if (task.holder !== machine.id || isFinished(task)) return { task }
    const found = byId.get(idOf(task))
    const worker = found?.state === "closed" ? undefined : found
    const seen: Sighting = { task, worker, reply: worker && again?.replies[worker.id] }
    if (options.underWay?.has(task.id) && worker === undefined) return seen
    const mayHaveLanded =
      task.state === "review" || task.state === "failed" || task.state === "waiting"
        ? options.isThorough || (worker === undefined && task.state !== "failed")
        : worker === undefined || task.landings.length > 0
    const asks = mayHaveLanded && !isInTurn(worker) && !options.underWay?.has(task.id)
    const landed = asks ? yield* Effect.either(landingOf(seen)) : undefined
    // Without git's answer, a closed worker could be a merge or a failure.
    if (landed?._tag === "Left" && worker === undefined && landed.left._tag !== "InvalidInputError") return undefined
    const whole = { ...seen, landed: landed?._tag === "Right" ? landed.right : undefined }
    const changed = yield* tryChange(task, assess(whole, options).facts ?? {})
    if (changed === undefined) return undefined
    return { ...whole, task: changed.state === task.state ? changed : yield* noteCost(changed) }
  })
  const sightings = yield* Effect.forEach(tasks, sight, { concurrency: 4 })
  return {
    seen: sightings.flatMap((seen): ReadonlyArray<Sighting> => (seen ? [seen] : [])),
    /** Those that another process changed meanwhile, or that git couldn't tell about. */
    unsure: tasks.filter((_, at) => sightings[at] === undefined),
  }
})

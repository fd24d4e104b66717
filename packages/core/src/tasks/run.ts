import type { Task, TaskReport } from "@muster/contracts"
import { Clock, Duration, Effect, Exit, FiberMap, Option, Schedule, Scope, Stream } from "effect"
import { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import { isoTime } from "../time.ts"
import { Workers } from "../workers/Workers.ts"
import { makeRunBudget } from "./cost.ts"
import { look } from "./look.ts"
import { roomForWorkers, ThisMachine } from "./machine.ts"
import type { TaskRecord } from "./record.ts"
import { type RunScope, scopeOf, stopMark } from "./runs.ts"
import { schedule } from "./scheduler.ts"
import { tryStep } from "./setbacks.ts"
import type { TaskRunOptions } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"
import { BEAT_MS, listWith, RECENT, viewsOf } from "./view.ts"

/** Workers wake a run as they change. New tasks, resets and other machines' merges are found at this pace. */
const PAUSE_MS = 1000
/** A person's plain `git merge` is found at this pace. */
const THOROUGH_MS = 15_000
/** How long a run outlasts trouble on its own machine, such as a slip in the settings. */
const PATIENCE_MS = 10 * 60_000

const WOULD_GO_ON: ReadonlyArray<Task["state"]> = ["queued", "running", "limited"]

/** Tells of each change in `held`, also the last one of a task that is no longer held. `told` is what was told. */
const tell = Effect.fnUntraced(function* (
  held: ReadonlyArray<TaskRecord>,
  told: Map<string, string>,
  onChange: (task: Task) => Effect.Effect<void>,
) {
  const ids = [...told.keys()].filter((id) => !held.some((task) => task.id === id))
  const gone = ids.length > 0 ? yield* (yield* TaskStore).list({ ids }) : []
  for (const task of yield* viewsOf([...gone, ...held])) {
    const news = `${task.state} ${task.detail} ${task.machine}`
    if (told.get(task.id) !== news) yield* onChange(task)
    told.set(task.id, news)
  }
  for (const id of ids) told.delete(id)
})

const isMovingElsewhere = Effect.fnUntraced(function* (project: string | undefined) {
  const { id, isShared } = yield* ThisMachine
  const active = isShared ? yield* (yield* TaskStore).list({ project, open: true, states: ["running", "limited"] }) : []
  return (yield* viewsOf(active.filter(({ holder }) => holder !== id))).some(({ silent }) => !silent)
})

/** Opens the latch at each change of a worker's state. While it watches, the `notify` command runs too. */
const wakeOnWorkers = Effect.fnUntraced(function* (wake: Effect.Latch) {
  yield* (yield* Workers).watch({ machine: null }).pipe(
    Stream.map((workers) =>
      workers.map(({ id, state, stateSince, queued }) => [id, state, stateSince, queued.length]).join(),
    ),
    Stream.changes,
    Stream.runForEach(() => wake.open),
    // A pass meets the same trouble, and reports it.
    Effect.retry(Schedule.spaced(PAUSE_MS)),
  )
})

const work = Effect.fnUntraced(function* ({ jobs, project, clone, lock }: RunScope, options: TaskRunOptions) {
  const [store, machine, locks] = [yield* TaskStore, yield* ThisMachine, yield* FileLock]
  const [since, mark, wake] = [yield* Clock.currentTimeMillis, yield* stopMark, yield* Effect.makeLatch()]
  const [setbacks, told] = [new Map<string, number>(), new Map<string, string>()]
  // Made before the steps' fibers, so that the lock is freed only once they have ended.
  const outer = yield* Scope.fork(yield* Effect.scope, (yield* Effect.scope).strategy)
  const steps = yield* FiberMap.make<string>()
  let lead: Scope.CloseableScope | undefined
  let thoroughAt = 0
  const budgetOf = makeRunBudget(options.budget)
  let whySpent: string | undefined

  if (project !== undefined) {
    const beat = store.beat({ machine: machine.id, name: machine.name, project })
    yield* beat
    yield* Effect.forkScoped(Effect.forever(Effect.delay(Effect.ignore(beat), BEAT_MS)))
  }
  yield* Effect.forkScoped(wakeOnWorkers(wake))

  const tryToLead = Effect.gen(function* () {
    const scope = yield* Scope.fork(outer, outer.strategy)
    return (yield* Scope.extend(locks.tryAcquire(lock), scope))
      ? scope
      : yield* Effect.as(Scope.close(scope, Exit.void), undefined)
  })

  const pass = Effect.gen(function* () {
    if ((yield* stopMark) !== mark) return "stopped"
    lead ??= yield* tryToLead
    // Taken before the tasks are read, so that no step is planned from a record that one under way has outdated.
    const underWay = new Set([...steps].map(([id]) => id))
    const now = yield* Clock.currentTimeMillis
    const isThorough = now - thoroughAt >= THOROUGH_MS
    if (isThorough) thoroughAt = now
    const moment = {
      now,
      since: lead ? since : 0,
      underWay,
      autoContinue: (yield* Settings.current).limits.auto_continue,
    }
    const { seen, unsure } = yield* look(yield* store.list({ heldBy: machine.id, project }), { ...moment, isThorough })
    for (const { id } of unsure) underWay.add(id)
    const all = [...seen, ...unsure.map((task) => ({ task }))]
    const why = whySpent ?? (yield* budgetOf(all.map(({ task }) => task)))
    if (why !== whySpent)
      yield* Effect.logWarning(`${(whySpent = why)} No further task or turn starts, and the work is kept.`)
    const isSpent = why !== undefined
    const plan = schedule({ ...moment, isSpent, machine: machine.id, seen: all, jobs, room: yield* roomForWorkers })
    if (options.onChange)
      yield* tell(
        all.map(({ task }) => task),
        told,
        options.onChange,
      )

    const ready = { project, exceptAgents: plan.exceptAgents }
    if (lead !== undefined) {
      for (const [one, step] of plan.steps) {
        const fiber = yield* FiberMap.run(steps, one.task.id, tryStep(one, step, clone, setbacks))
        fiber.addObserver(() => wake.unsafeOpen())
      }
      const claim = { machine: machine.id, count: plan.take, at: isoTime(now) }
      if (plan.take > 0 && (yield* store.claim(ready, claim)).length > 0) return "again"
    }
    if (isSpent && !plan.isMoving)
      return (yield* store.hasReady(ready)) ||
        options.follow ||
        all.some(({ task }) => WOULD_GO_ON.includes(task.state))
        ? "budget"
        : "done"
    if (plan.isMoving || options.follow || (yield* isMovingElsewhere(project))) return "pause"
    if (!isThorough) {
      thoroughAt = 0
      return "again"
    }
    // A task that is added from here on is seen now, or by a run that finds the lock free.
    if (lead !== undefined) yield* Scope.close(lead, Exit.void)
    lead = undefined
    return plan.take > 0 && (yield* store.hasReady(ready)) ? "pause" : "done"
  })

  let trouble: { readonly since: number; readonly tag: string } | undefined
  const outlast = Effect.fnUntraced(function* (error: Effect.Effect.Error<typeof pass>) {
    const now = yield* Clock.currentTimeMillis
    if (trouble?.tag !== error._tag) {
      trouble = { since: now, tag: error._tag }
      yield* Effect.logWarning(`${error.message} The workers go on, and so will this run.`)
    }
    const isAway = machine.isShared && error._tag === "TaskStoreError"
    return isAway || now - trouble.since < PATIENCE_MS ? "pause" : yield* error
  })
  const recovered = Effect.suspend(() => (trouble ? Effect.logWarning("The run goes on.") : Effect.void)).pipe(
    Effect.map(() => (trouble = undefined)),
  )

  const loop = Effect.gen(function* () {
    for (let next = yield* pass; ; next = yield* Effect.catchAll(Effect.zipLeft(pass, recovered), outlast)) {
      if (next === "done" || next === "stopped" || next === "budget") return next
      if (next === "pause") yield* Effect.timeoutOption(wake.await, PAUSE_MS)
      yield* wake.close
    }
  })
  // A step never fails, so this can only be a bug's defect, which must not pass unseen.
  return yield* Effect.raceFirst(loop, Effect.zipRight(Effect.orDie(FiberMap.join(steps)), Effect.never))
}, Effect.scoped)

export const run = Effect.fnUntraced(function* (options: TaskRunOptions = {}) {
  const scope = yield* scopeOf(options)
  const { project } = scope
  const [oldest] = yield* (yield* TaskStore).list({ project, open: true, first: 1 })
  const began = isoTime(yield* Clock.currentTimeMillis)
  const ended = yield* Effect.timeoutOption(work(scope, options), options.timeout ?? Duration.infinity)
  // What an earlier run merged of the same backlog belongs to the report too.
  const finished = oldest === undefined && !options.follow ? { last: RECENT } : { since: oldest?.createdAt ?? began }
  const report: TaskReport = {
    tasks: yield* listWith(project, finished),
    ended: Option.getOrElse(ended, () => "timeout"),
  }
  return report
})

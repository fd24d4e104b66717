import { type Task, type TaskReport, TaskStoreError } from "@muster/contracts"
import { Clock, Duration, Effect, Exit, FiberMap, Option, Schedule, Scope, Stream } from "effect"
import { Branches } from "../merging/Branches.ts"
import { FileLock } from "../system/FileLock.ts"
import { elapsedMs, isoTime } from "../time.ts"
import { Workers } from "../workers/Workers.ts"
import { makeAgentWatch } from "./agents.ts"
import { assess } from "./assess.ts"
import type { Sighting, TaskStep } from "./sighting.ts"
import { newBudget, postBudget, RunBudgets, takePostedBudgets } from "./budget.ts"
import { announceEnd } from "./ending.ts"
import { checkLabel, followLabel } from "./forge/label.ts"
import { makeForgeWatch } from "./forge/watch.ts"
import { look, momentNow } from "./look.ts"
import { roomForWorkers, ThisMachine } from "./machine.ts"
import { isFinished, RECENT, type TaskRecord } from "./record.ts"
import { checkRun, type RunScope, scopeOf, stopMark } from "./runs.ts"
import { schedule } from "./scheduler.ts"
import { tryStep } from "./steps.ts"
import type { TaskRunOptions } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"
import { outageInWords } from "./trouble.ts"
import { BEAT_MS, listWith, viewsOf } from "./view.ts"

/** Workers wake a run as they change. New tasks, resets and other machines' merges are found at this pace. */
const PAUSE_MS = 1000
/** A budget is compared with what running turns have cost at this pace. */
const BUDGET_PAUSE_MS = 200
/** A person's plain `git merge` is found at this pace, and a merge on the remote at that. */
const THOROUGH_MS = 15_000
const FETCH = { everyMs: 60_000, patience: "20 seconds" } as const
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
  const newsOf = ({ state, detail, holder }: TaskRecord): string => `${state} ${detail} ${holder}`
  const changed = [...gone, ...held].filter((task) => told.get(task.id) !== newsOf(task))
  if (changed.length > 0) yield* Effect.forEach(yield* viewsOf(changed), onChange)
  for (const task of changed) told.set(task.id, newsOf(task))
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

/** The work of a task that rests may have been merged on the remote. One that doesn't answer only delays the news. */
const fetchTargets = Effect.fnUntraced(function* (held: ReadonlyArray<TaskRecord>) {
  const resting = held.flatMap(({ state, work, into, remote }) =>
    work?.worker && !WOULD_GO_ON.includes(state) ? [{ dir: work.repo, into, remote }] : [],
  )
  for (const { dir, into, remote } of new Map(resting.map((one) => [JSON.stringify(one), one])).values())
    yield* Effect.flatMap((yield* Branches).repo(dir), ({ tipOf }) =>
      tipOf({ into, push: true, remote }, { fetch: true }),
    ).pipe(Effect.timeout(FETCH.patience), Effect.ignore)
})

type Ending = Pick<TaskReport, "ended" | "reason">

const DONE: Ending = { ended: "done", reason: null }

/** For a run that only follows another, which may be there to stay. */
const hasWork = Effect.fnUntraced(function* (project: string | undefined, held: ReadonlyArray<TaskRecord>) {
  const isMoving = held.some(({ state, leftovers }) => WOULD_GO_ON.includes(state) || leftovers.length > 0)
  const canStart =
    (yield* roomForWorkers) > 0 &&
    (yield* (yield* TaskStore).hasReady({
      project,
      machine: (yield* ThisMachine).id,
      exceptAgents: held.flatMap(({ work }) => work?.trouble?.agent ?? []),
    }))
  return isMoving || canStart || (yield* isMovingElsewhere(project))
})

const work = Effect.fnUntraced(function* (
  { jobs, project, clone, lock }: RunScope,
  options: TaskRunOptions,
  onLead: () => void,
) {
  const [store, machine, locks] = [yield* TaskStore, yield* ThisMachine, yield* FileLock]
  const [since, mark, wake] = [yield* Clock.currentTimeMillis, yield* stopMark, yield* Effect.makeLatch()]
  const [failures, setUp, told] = [new Map<string, number>(), new Set<string>(), new Map<string, string>()]
  const [agents, budgets] = [makeAgentWatch(since), new RunBudgets()]
  const budget = options.budget === undefined ? undefined : yield* newBudget(options.budget)
  if (budget !== undefined) budgets.add(budget)
  // Made before the steps' fibers, so that the lock is freed only once they have ended.
  const outer = yield* Scope.fork(yield* Effect.scope, (yield* Effect.scope).strategy)
  const fibers = yield* FiberMap.make<string, void, TaskStoreError>()
  const taken = new Map<string, { readonly step: TaskStep; readonly attempt: number }>()
  let lead: Scope.CloseableScope | undefined
  let [thoroughAt, fetchedAt, pauseMs] = [-Infinity, -Infinity, PAUSE_MS]
  let whySpent: string | undefined
  let hasFollowed = false

  if (project !== undefined) {
    const beat = store.beat({ machine: machine.id, name: machine.name, project })
    yield* beat
    yield* Effect.forkScoped(Effect.forever(Effect.delay(Effect.ignore(beat), BEAT_MS)))
  }
  yield* Effect.forkScoped(wakeOnWorkers(wake))
  const forges = yield* makeForgeWatch({ project, clone }, wake.open)
  const labelled = yield* checkLabel(options)
  if (labelled !== undefined) yield* Effect.forkScoped(followLabel(labelled))

  const tryToLead = Effect.gen(function* () {
    const scope = yield* Scope.fork(outer, outer.strategy)
    if (yield* Scope.extend(locks.tryAcquire(lock), scope))
      return yield* Effect.as(hasFollowed ? budgets.takeOver(lock) : Effect.void, scope)
    if (budget !== undefined) yield* postBudget(lock, { ...budget, at: yield* Clock.currentTimeMillis })
    return yield* Effect.as(Scope.close(scope, Exit.void), undefined)
  })

  /** A task that was cancelled or moved needs its check, its reviewer and its place in the line no more. */
  const endStaleSteps = Effect.fnUntraced(function* (held: ReadonlyArray<TaskRecord>) {
    for (const [id, { step, attempt }] of taken) {
      const task = held.find((one) => one.id === id)
      const isOurs =
        task?.holder === machine.id && task.attempts === attempt && (!isFinished(task) || task.state === "merged")
      if (!isOurs && (step === "examine" || step === "review" || step === "land"))
        yield* Effect.fork(FiberMap.remove(fibers, id))
    }
  })

  const pass = Effect.gen(function* () {
    if ((yield* stopMark) !== mark) return { ended: "stopped", reason: "It was stopped." } satisfies Ending
    lead ??= yield* tryToLead
    // One that takes over only as another ends has no end of its own to tell of.
    hasFollowed ||= lead === undefined
    if (!hasFollowed) onLead()
    const hasHeard = lead !== undefined && (yield* forges.tick)
    // Taken before the tasks are read, so that no step is planned from a record that one under way has outdated.
    const underWay = new Map<string, TaskStep | "unsure">([...taken].map(([id, { step }]) => [id, step]))
    const held = yield* store.list({ heldBy: machine.id, project })
    yield* endStaleSteps(held)
    const clock = yield* elapsedMs
    const isThorough = clock - thoroughAt >= THOROUGH_MS
    if (isThorough) thoroughAt = clock
    if (isThorough && lead && clock - fetchedAt >= FETCH.everyMs) {
      fetchedAt = clock
      yield* fetchTargets(held)
    }
    const moment = { ...(yield* momentNow), since, outages: agents.outages(), isSpent: whySpent !== undefined }
    const { seen, unsure } = lead
      ? yield* look(held, {
          underWay,
          isThorough,
          enrich: (one) => agents.enrich(one, moment.now, budgets.isSet),
          judge: (one) => assess(one, moment),
        })
      : { seen: held.map((task): Sighting => ({ task })), unsure: [] }
    for (const { id } of unsure) if (!underWay.has(id)) underWay.set(id, "unsure")
    const all = [...seen, ...unsure.map((task) => ({ task }))]
    const tasks = all.map(({ task }) => task)
    yield* budgets.count(tasks)
    if (lead) {
      for (const given of yield* takePostedBudgets(lock, since)) budgets.add(given)
      yield* budgets.save(lock)
    }
    if (options.onChange) yield* tell(tasks, told, options.onChange)
    if (lead === undefined) return options.follow || (yield* hasWork(project, tasks)) ? "pause" : DONE
    if (whySpent === undefined && budgets.whySpent !== undefined) {
      whySpent = budgets.whySpent
      yield* Effect.logWarning(`${whySpent} Turns are interrupted, none starts, and the work is kept.`)
      return "again"
    }
    if (yield* agents.learn(all, moment)) return "again"
    const isBudgeted = seen.some(
      ({ worker }) => worker?.state === "busy" && (budgets.isSet || worker.budgetUsd !== undefined),
    )
    pauseMs = isBudgeted ? BUDGET_PAUSE_MS : PAUSE_MS

    const plan = schedule({ ...moment, machine: machine.id, seen: all, underWay, jobs, room: yield* roomForWorkers })
    for (const [one, step] of plan.steps) {
      const { id, attempts } = one.task
      taken.set(id, { step, attempt: attempts })
      onLead()
      const surroundings = { moment, clone, failures, setUp, isSpent: () => whySpent !== undefined }
      const fiber = yield* FiberMap.run(fibers, id, tryStep(one, step, surroundings))
      fiber.addObserver(() => {
        taken.delete(id)
        wake.unsafeOpen()
      })
    }
    const ready = { project, machine: machine.id, exceptAgents: plan.exceptAgents }
    const claim = { machine: machine.id, count: plan.take, at: isoTime(moment.now) }
    if (plan.take > 0 && (yield* store.claim(ready, claim)).length > 0) return "again"
    if (whySpent !== undefined && !plan.isMoving) {
      const isCutShort =
        options.follow || (yield* store.hasReady(ready)) || tasks.some(({ state }) => WOULD_GO_ON.includes(state))
      return (isCutShort ? { ended: "budget", reason: whySpent } : DONE) satisfies Ending
    }
    if (plan.isMoving || options.follow || !hasHeard || (yield* isMovingElsewhere(project))) return "pause"
    if (!isThorough) {
      thoroughAt = -Infinity
      return "again"
    }
    if (!(yield* forges.finish)) return "pause"
    yield* budgets.save(lock, true)
    // A task that is added from here on is seen now, or by a run that finds the lock free.
    yield* Scope.close(lead, Exit.void)
    lead = undefined
    if (plan.take > 0 && (yield* store.hasReady(ready))) return "again"
    const out = plan.exceptAgents.flatMap((agent) => moment.outages.get(agent) ?? [])
    return { ended: "done", reason: out.map(outageInWords).join("\n") || null } satisfies Ending
  })

  let trouble: { readonly since: number; readonly tag: string } | undefined
  const outlast = Effect.fnUntraced(function* (error: Effect.Effect.Error<typeof pass>) {
    if (error._tag === "TaskStoreError" && !error.isPassing) return yield* error
    const now = yield* elapsedMs
    if (trouble?.tag !== error._tag) {
      trouble = { since: now, tag: error._tag }
      yield* Effect.logWarning(`${error.message} The workers go on, and so will this run.`)
    }
    const isAway = machine.isShared && error._tag === "TaskStoreError"
    return isAway || now - trouble.since < PATIENCE_MS ? ("pause" as const) : yield* error
  })
  const recovered = Effect.suspend(() => (trouble ? Effect.logWarning("The run goes on.") : Effect.void)).pipe(
    Effect.map(() => (trouble = undefined)),
  )

  const loop = Effect.gen(function* () {
    for (let next = yield* pass; ; next = yield* Effect.catchAll(Effect.zipLeft(pass, recovered), outlast)) {
      if (typeof next !== "string") return next
      if (next === "pause") yield* Effect.timeoutOption(wake.await, pauseMs)
      yield* wake.close
    }
  })
  const ending: Ending = yield* Effect.raceFirst(loop, Effect.zipRight(FiberMap.join(fibers), Effect.never))
  return ending
}, Effect.scoped)

export const run = Effect.fnUntraced(function* (options: TaskRunOptions = {}) {
  const scope = yield* Effect.tap(scopeOf(options), (scope) => checkRun(scope, options))
  const { project } = scope
  const [oldest] = yield* (yield* TaskStore).list({ project, open: true, first: 1 })
  const began = isoTime(yield* Clock.currentTimeMillis)
  let hasLed = false
  const { ended, reason } = yield* work(scope, options, () => (hasLed = true)).pipe(
    Effect.timeoutOption(options.timeout ?? Duration.infinity),
    Effect.map(Option.getOrElse((): Ending => ({ ended: "timeout", reason: "Its time ran out." }))),
    Effect.tapError(({ message }) => (hasLed ? announceEnd("failed", message, []) : Effect.void)),
  )
  if (oldest !== undefined && (yield* (yield* TaskStore).list({ ids: [oldest.id] })).length === 0) {
    const message = `The backlog was deleted or replaced during the run, and no longer has the task ${oldest.name}.`
    if (hasLed) yield* announceEnd("failed", message, [])
    return yield* new TaskStoreError({ message, isPassing: false })
  }
  // What an earlier run merged of the same backlog belongs to the report too.
  const finished = oldest === undefined && !options.follow ? { last: RECENT } : { since: oldest?.createdAt ?? began }
  const report: TaskReport = { tasks: yield* listWith(project, finished), ended, reason }
  if (hasLed && (oldest !== undefined || options.follow)) yield* announceEnd(ended, reason, report.tasks)
  return report
})

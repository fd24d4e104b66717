import { type Advice, type Backlog, type Task, TaskNotFoundError } from "@muster/contracts"
import { Array, Effect, Order, Stream, Struct } from "effect"
import { placesIn } from "../merging/line/wait.ts"
import { didYouMean } from "../nearest.ts"
import { Settings } from "../settings/Settings.ts"
import { makeResolvePath } from "../system/Host.ts"
import { elapsedMs } from "../time.ts"
import { costOfTask } from "./cost.ts"
import { type Awaited, earlierOf, keyOf, labelOf, makeFinder } from "./earlier.ts"
import { quoted } from "./file/Draft.ts"
import { lastRun } from "./ending.ts"
import { reconcile } from "./look.ts"
import { identify, roomForWorkers, ThisMachine } from "./machine.ts"
import { isContained, isFinished, RECENT, type TaskRecord } from "./record.ts"
import { toRetry } from "./transitions.ts"
import { nextStep } from "./report/next.ts"
import { isRunning } from "./runs.ts"
import { locate } from "./targets.ts"
import type { TaskListOptions } from "./Tasks.ts"
import { type TaskQuery, TaskStore } from "./TaskStore.ts"

/** Tasks as callers see them. */

export const BEAT_MS = 5000
/** Six beats. Nothing follows from it but the word. */
const SILENT_MS = 30_000
/** Between two readings for someone who watches, unless a reading takes more than a tenth of that. */
const WATCH_MS = 1000

const FULL = "Waits for room: max_workers are running. Merge or close some, or raise that setting."

/** What keeps an entry of `after` from being met: in words, such as `prices (failed)`, and one that never will merge. */
interface HoldUp {
  readonly words: string
  readonly cancelled: TaskRecord | undefined
}

/** Undefined for an entry that is met. */
const makeHoldUps = Effect.fnUntraced(function* (records: ReadonlyArray<TaskRecord>) {
  const given = new Set(records.map(({ id }) => id))
  const beyond = records
    .filter(({ state }) => state === "queued")
    .map(({ after }) => ({ after: after.filter(({ id, last }) => last !== undefined || !given.has(id)) }))
  const membersOf = makeFinder([...(yield* earlierOf(...beyond)), ...records])
  const describe = (awaited: Awaited): HoldUp | undefined => {
    const states = membersOf(awaited).flatMap(({ state }) => (state === "merged" ? [] : state))
    const counts = Object.entries(Array.groupBy(states, String)).map(([state, { length }]) => `${length} ${state}`)
    const words = `${labelOf(awaited)} (${awaited.last ? counts.join(", ") : states[0]})`
    const cancelled = membersOf(awaited).find(({ state }) => state === "cancelled")
    return states.length === 0 ? undefined : { words, cancelled }
  }
  const described = new Map<string, HoldUp | undefined>()
  return (awaited: Awaited): HoldUp | undefined => {
    if (!described.has(keyOf(awaited))) described.set(keyOf(awaited), describe(awaited))
    return described.get(keyOf(awaited))
  }
})

/** By worker id, for the tasks that wait to land on this machine. */
const placesOf = Effect.fnUntraced(function* (records: ReadonlyArray<TaskRecord>) {
  const { id, isShared } = yield* ThisMachine
  const waiting = records.flatMap(({ holder, state, work, into }) =>
    holder === id && state === "running" && work?.stage?.next === "land" ? [{ root: work.stage.root, into }] : [],
  )
  const lines = Array.dedupeWith(waiting, (a, b) => a.root === b.root && a.into === b.into)
  const places = yield* Effect.forEach(lines, ({ root, into }) => placesIn(root, { into, push: isShared }))
  return new Map(places.flatMap((some) => [...some]))
})

export const viewsOf = Effect.fnUntraced(function* (records: ReadonlyArray<TaskRecord>) {
  const [store, machine] = [yield* TaskStore, yield* ThisMachine]
  const [holdUpOf, places] = [yield* makeHoldUps(records), yield* placesOf(records)]
  const isElsewhere = ({ holder }: TaskRecord): boolean => holder !== null && holder !== machine.id
  const runners = records.some(isElsewhere) ? yield* store.runners : []
  const isFull = !machine.isShared && records.some(({ state }) => state === "queued") && (yield* roomForWorkers) <= 0
  const isEnabled = yield* Effect.match(Settings.current, {
    onSuccess: ({ sandbox }) => sandbox.enabled,
    onFailure: () => true,
  })

  return records.map((task): Task => {
    const { state, work } = task
    const runner = runners.find((one) => one.machine === task.holder && one.project === task.project)
    const holder = task.holder === machine.id ? machine.name : (runner?.name ?? task.holder)
    const silent = isElsewhere(task) && !isFinished(task) && (runner?.quietMs ?? Infinity) > SILENT_MS
    const blockers = state === "queued" ? task.after.filter(holdUpOf) : []
    const line = (state === "running" && places.get(work?.worker?.id)) || null
    const said = (): readonly [string | null, ReadonlyArray<Advice> | undefined] => {
      if (silent && state !== "failed" && state !== "review")
        return [`${holder} is silent. It goes on once a run is at work there.`, [{ ...toRetry(task), to: "move it" }]]
      const holdUps = blockers.flatMap((one) => holdUpOf(one) ?? [])
      const gone = holdUps.find(({ cancelled }) => cancelled)?.cancelled
      const ways = gone && [
        { ...toRetry(gone), to: `queue ${gone.name} again` },
        { action: "task edit", task: task.name, options: { after: "TASKS" }, to: "do without it" },
      ]
      if (holdUps.length > 0) return [`Waits for ${holdUps.map(({ words }) => words).join(", ")}.`, ways]
      if (isFull && state === "queued" && task.holder === null) return [FULL, undefined]
      if (line)
        return [
          `Number ${line.place} in the line for ${task.into}${line.checking ? ", and being checked" : ""}.`,
          undefined,
        ]
      return [task.detail, task.advice]
    }
    const [detail, advice] = said()
    const { costUsd = null, unpriced } = costOfTask(task)
    return {
      id: task.id,
      name: task.name,
      prompt: task.prompt,
      state,
      after: task.after.map(labelOf),
      waitsFor: blockers.map(labelOf),
      worker: work?.worker?.name ?? null,
      workerId: work?.worker?.id ?? null,
      sessionId: task.sessionId ?? null,
      branch: work?.worker?.branch ?? null,
      machine: machine.isShared ? holder : null,
      silent,
      attempts: task.attempts,
      commit: state === "merged" ? task.commit : null,
      base: state === "merged" ? (task.base ?? null) : null,
      summary: task.summary ?? null,
      review: task.review ?? null,
      held: task.held ?? [],
      sandbox: isContained(task, isEnabled),
      refused: task.refused ?? [],
      output: task.output ?? null,
      line,
      timeline: task.timeline ?? [],
      costUsd,
      error: task.error,
      detail,
      next: nextStep({ ...task, silent, held: task.held ?? [], advice, elsewhere: isElsewhere(task) ? holder : null }),
      resetsAt: task.resetsAt,
      project: task.project,
      into: task.into,
      agent: work?.agent ?? task.agent,
      autoMerge: task.autoMerge,
      ...(task.pr && { pr: true }),
      ...(task.stack && { stack: true }),
      ...(task.issue && { issue: Struct.pick(task.issue, "number", "url") }),
      ...(task.pullRequest && { pullRequest: Struct.pick(task.pullRequest, "number", "url") }),
      check: task.check ?? null,
      createdAt: task.createdAt,
      stateSince: task.stateSince,
      // Last, since V8 adds each key that follows a spread by itself.
      ...(task.criteria && { criteria: task.criteria }),
      ...(task.ownPriority !== undefined && { priority: task.ownPriority }),
      ...(unpriced.length > 0 && { unpriced }),
      ...(advice?.length && { advice }),
    }
  })
})

/** The open tasks, and the finished ones that `finished` asks for. */
export const recordsWith = Effect.fnUntraced(function* (project: string | undefined, finished: TaskQuery["finished"]) {
  const store = yield* TaskStore
  yield* reconcile
  // In this order, a task that finishes between the two reads is in both rather than in neither.
  const both = [...(yield* store.list({ project, open: true })), ...(yield* store.list({ project, finished }))]
  const records = [...new Map(both.map((task) => [task.id, task])).values()]
  const isLast = ({ state }: TaskRecord): number => Number(state === "cancelled")
  return records.sort(
    (a, b) => isLast(a) - isLast(b) || Order.string(a.createdAt, b.createdAt) || a.position - b.position,
  )
})

export const listWith = Effect.fnUntraced(function* (project: string | undefined, finished: TaskQuery["finished"]) {
  return yield* viewsOf(yield* recordsWith(project, finished))
})

export const projectOf = Effect.fnUntraced(function* ({ project: dir }: TaskListOptions) {
  return dir && (yield* locate((yield* makeResolvePath)(dir), (yield* ThisMachine).isShared)).project
})

const listIn = (project: string | undefined, { all }: TaskListOptions): ReturnType<typeof listWith> =>
  listWith(project, all ? {} : { last: RECENT })

export const list = Effect.fnUntraced(function* (options: TaskListOptions = {}) {
  return yield* listIn(yield* projectOf(options), options)
})

const backlogIn = Effect.fnUntraced(function* (project: string | undefined, options: TaskListOptions) {
  const backlog: Backlog = {
    tasks: yield* listIn(project, options),
    running: yield* isRunning,
    lastRun: yield* lastRun,
  }
  return backlog
})

export const backlog = Effect.fnUntraced(function* (options: TaskListOptions = {}) {
  return yield* backlogIn(yield* projectOf(options), options)
})

/** `Tasks.backlog`, for a command that would load the rest of that service for nothing. */
export const readBacklog = Effect.fnUntraced(function* (hostName: string, options: TaskListOptions) {
  return yield* Effect.provideServiceEffect(backlog(options), ThisMachine, identify(hostName))
})

/** Other processes and machines write to the store, and nothing tells of that. */
export const watch = Effect.fnUntraced(function* (options: TaskListOptions = {}) {
  const project = yield* projectOf(options)
  let pauseMs = 0
  const next = Effect.gen(function* () {
    yield* Effect.sleep(pauseMs)
    const began = yield* elapsedMs
    const found = yield* backlogIn(project, options)
    pauseMs = Math.max(WATCH_MS, 10 * ((yield* elapsedMs) - began))
    return { found, text: JSON.stringify(found) }
  })
  return Stream.repeatEffect(next).pipe(
    Stream.changesWith((before, now) => before.text === now.text),
    Stream.map(({ found }) => found),
    Stream.provideContext(yield* Effect.context<Effect.Effect.Context<typeof next>>()),
  )
})

/** A name stands for its open task, or else for the latest one that had it. */
export const find = Effect.fnUntraced(function* (ref: string) {
  const store = yield* TaskStore
  const byRef = (query: TaskQuery): ReturnType<typeof store.list> =>
    /[\p{Cc}\p{Cs}]/u.test(ref) ? Effect.succeed([]) : store.list(query)
  const named = yield* byRef({ names: [ref] })
  const found = named.find((task) => !isFinished(task)) ?? named.at(-1) ?? (yield* byRef({ ids: [ref] }))[0]
  if (found !== undefined) return found
  const names = (yield* store.list({ open: true })).map(({ name }) => name)
  const hint = didYouMean(ref, names)
  const advice = hint ? undefined : [{ action: "task ls", to: "list them" }]
  return yield* new TaskNotFoundError({ ref, message: `There is no task ${quoted(ref)}.${hint}`, advice })
})

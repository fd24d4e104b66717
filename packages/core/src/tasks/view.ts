import { type Task, TaskNotFoundError } from "@muster/contracts"
import { Array, Clock, Effect, Order } from "effect"
import { didYouMean } from "../nearest.ts"
import { makeResolvePath } from "../system/Host.ts"
import { commandFor } from "../workers/refusals.ts"
import { costOfTask } from "./cost.ts"
import { type Awaited, earlierOf, keyOf, labelOf, makeFinder } from "./earlier.ts"
import { quoted } from "./file/Draft.ts"
import { look } from "./look.ts"
import { roomForWorkers, ThisMachine } from "./machine.ts"
import { isFinished, type TaskRecord } from "./record.ts"
import { Targets } from "./Targets.ts"
import type { TaskListOptions } from "./Tasks.ts"
import { type TaskQuery, TaskStore } from "./TaskStore.ts"

/** Tasks as callers see them. */

export const BEAT_MS = 5000
/** Six beats. Nothing follows from it but the word. */
const SILENT_MS = 30_000
export const RECENT = 100

const FULL = "Waits for room: max_workers are running. Merge or close some, or raise that setting."

/** Says what keeps an entry of `after` from being met: `prices (failed)`. Undefined if nothing does. */
const makeHoldUps = Effect.fnUntraced(function* (records: ReadonlyArray<TaskRecord>) {
  const given = new Set(records.map(({ id }) => id))
  const beyond = records
    .filter(({ state }) => state === "queued")
    .map(({ after }) => ({ after: after.filter(({ id, last }) => last !== undefined || !given.has(id)) }))
  const membersOf = makeFinder([...(yield* earlierOf(...beyond)), ...records])
  const describe = (awaited: Awaited): string | undefined => {
    const states = membersOf(awaited).flatMap(({ state }) => (state === "merged" ? [] : state))
    const counts = Object.entries(Array.groupBy(states, String)).map(([state, { length }]) => `${length} ${state}`)
    return states.length === 0 ? undefined : `${labelOf(awaited)} (${awaited.last ? counts.join(", ") : states[0]})`
  }
  const described = new Map<string, string | undefined>()
  return (awaited: Awaited): string | undefined => {
    if (!described.has(keyOf(awaited))) described.set(keyOf(awaited), describe(awaited))
    return described.get(keyOf(awaited))
  }
})

export const viewsOf = Effect.fnUntraced(function* (records: ReadonlyArray<TaskRecord>) {
  const [store, machine] = [yield* TaskStore, yield* ThisMachine]
  const holdUpOf = yield* makeHoldUps(records)
  const isElsewhere = ({ holder }: TaskRecord): boolean => holder !== null && holder !== machine.id
  const runners = records.some(isElsewhere) ? yield* store.runners : []

  const isFull = !machine.isShared && records.some(({ state }) => state === "queued") && (yield* roomForWorkers) <= 0

  return records.map((task): Task => {
    const { id, name, prompt, state, attempts, commit, error, resetsAt, project, into, agent, autoMerge } = task
    const runner = runners.find((one) => one.machine === task.holder && one.project === project)
    const holder = task.holder === machine.id ? machine.name : (runner?.name ?? task.holder)
    const silent = isElsewhere(task) && !isFinished(task) && (runner?.quietMs ?? Infinity) > SILENT_MS
    const blockers = state === "queued" ? task.after.filter(holdUpOf) : []
    const waits = blockers.map(holdUpOf).join(", ")
    const silence = `${holder} is silent. Run \`muster task run\` there, or ${commandFor("task retry", task)} to move it.`
    const delay = waits
      ? `Waits for ${waits}.`
      : isFull && state === "queued" && task.holder === null
        ? FULL
        : task.detail
    const detail = silent && state !== "failed" && state !== "review" ? silence : delay
    const worker = task.work?.worker
    const { costUsd = null, unpriced } = costOfTask(task)
    return {
      ...{ id, name, prompt, state, after: task.after.map(labelOf) },
      ...(task.criteria && { criteria: task.criteria }),
      ...(task.ownPriority !== undefined && { priority: task.ownPriority }),
      waitsFor: blockers.map(labelOf),
      ...{ worker: worker?.name ?? null, workerId: worker?.id ?? null, branch: worker?.branch ?? null },
      machine: machine.isShared ? holder : null,
      ...{ silent, attempts, commit, error, detail, resetsAt, project, into, agent, autoMerge },
      ...{ costUsd, ...(unpriced.length > 0 && { unpriced }) },
      ...{ check: task.check ?? null, createdAt: task.createdAt, stateSince: task.stateSince },
    }
  })
})

/** The records as they are after a look at this machine. */
export const refreshed = Effect.fnUntraced(function* (records: ReadonlyArray<TaskRecord>) {
  const { id } = yield* ThisMachine
  const held = records.filter((task) => task.holder === id && !isFinished(task))
  const { seen, unsure } = yield* look(held, { now: yield* Clock.currentTimeMillis, since: 0, isThorough: true })
  const reread = unsure.length > 0 ? yield* (yield* TaskStore).list({ ids: unsure.map((task) => task.id) }) : []
  const fresh = new Map([...seen.map(({ task }) => task), ...reread].map((task) => [task.id, task]))
  return records.map((task) => fresh.get(task.id) ?? task)
})

/** The open tasks, and the finished ones that `finished` asks for. */
export const listWith = Effect.fnUntraced(function* (project: string | undefined, finished: TaskQuery["finished"]) {
  const store = yield* TaskStore
  // In this order, a task that finishes between the two reads is in both rather than in neither.
  const both = [...(yield* store.list({ project, open: true })), ...(yield* store.list({ project, finished }))]
  const records = [...new Map(both.map((task) => [task.id, task])).values()]
  const sorted = records.sort((a, b) => Order.string(a.createdAt, b.createdAt) || a.position - b.position)
  return yield* viewsOf(yield* refreshed(sorted))
})

export const list = Effect.fnUntraced(function* ({ all, project: dir }: TaskListOptions = {}) {
  const [targets, { isShared }] = [yield* Targets, yield* ThisMachine]
  const place = dir === undefined ? undefined : yield* targets.locate((yield* makeResolvePath)(dir), isShared)
  return yield* listWith(place?.project, all ? {} : { last: RECENT })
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
  const hint = didYouMean(ref, names) || " `muster task ls` lists them."
  return yield* new TaskNotFoundError({ ref, message: `There is no task ${quoted(ref)}.${hint}` })
})

import { TaskStoreError } from "@muster/contracts"
import { Clock, Effect, Layer, Order } from "effect"
import { covers } from "../tasks/earlier.ts"
import { isFinished, isOnForge, letsStart, nameKey, rankOf, type TaskRecord } from "../tasks/record.ts"
import {
  type Heartbeat,
  type ReadyQuery,
  type TaskQuery,
  TaskStore,
  type TaskStoreService,
} from "../tasks/TaskStore.ts"

const meets = (
  record: TaskRecord,
  { ids, within, source, issues, onForge, stacked, names, project, states, open, finished, heldBy }: TaskQuery,
): boolean =>
  (ids?.includes(record.id) ?? true) &&
  (within?.some((one) => covers(one, record.id)) ?? true) &&
  (source === undefined || source === record.source?.file) &&
  (issues?.includes(record.issue?.url ?? "") ?? true) &&
  (!onForge || isOnForge(record)) &&
  (!stacked || record.stack === true) &&
  (names?.some((name) => nameKey(name) === nameKey(record.name)) ?? true) &&
  (project ?? record.project) === record.project &&
  (states?.includes(record.state) ?? true) &&
  !(open && isFinished(record)) &&
  (finished === undefined || (isFinished(record) && record.stateSince >= (finished.since ?? ""))) &&
  (heldBy === undefined ||
    (record.holder === heldBy && !isFinished(record)) ||
    record.leftovers.some(({ holder }) => holder === heldBy))

/** Give one store to several machines' layers, with `isShared`, to stand for a database. */
export const makeTaskStoreMemory = ({ isShared = false } = {}): TaskStoreService => {
  let records = new Map<string, TaskRecord>()
  const runners = new Map<string, Heartbeat & { readonly seenAt: number }>()

  const write = (changed: ReadonlyArray<TaskRecord>): Effect.Effect<void, TaskStoreError> =>
    Effect.suspend(() => {
      const next = new Map([...records, ...changed.map((record) => [record.id, record] as const)])
      const names = [...next.values()].filter((record) => !isFinished(record)).map(({ name }) => nameKey(name))
      if (new Set(names).size < names.length)
        return new TaskStoreError({ message: "Two open tasks have one name.", isPassing: false })
      records = next
      return Effect.void
    })

  const membersOf = (awaited: TaskRecord["after"][number]): ReadonlyArray<TaskRecord> =>
    awaited.last === undefined
      ? [records.get(awaited.id) ?? []].flat()
      : [...records.values()].filter(({ id }) => covers(awaited, id))

  const ready = ({ project, exceptAgents, machine }: ReadyQuery): ReadonlyArray<TaskRecord> =>
    [...records.values()]
      .filter((record) => meets(record, { project, states: ["queued"] }) && record.holder === null)
      .filter(({ agent }) => !exceptAgents.includes(agent))
      .filter((task) =>
        task.after.every((one) => membersOf(one).every((earlier) => letsStart(earlier, task, machine ?? null))),
      )
      .sort((a, b) => rankOf(b) - rankOf(a))

  const alone = Effect.unsafeMakeSemaphore(1).withPermits(1)
  return {
    isShared: Effect.succeed(isShared),
    add: (added) => alone(write(added)),
    list: (query) =>
      Effect.sync(() => {
        const found = [...records.values()].filter((record) => meets(record, query))
        const newest = found.toSorted((a, b) => Order.string(b.stateSince, a.stateSince))
        const kept = new Set(newest.slice(0, query.finished?.last))
        return found
          .filter((record) => kept.has(record))
          .slice(query.skip)
          .slice(0, query.first)
      }),
    update: (record) =>
      Effect.suspend(() =>
        records.get(record.id)?.version === record.version
          ? Effect.as(write([{ ...record, version: record.version + 1 }]), true)
          : Effect.succeed(false),
      ).pipe(alone),
    hasReady: (query) => Effect.sync(() => ready(query).length > 0),
    claim: (query, { machine: holder, count, at: stateSince }) =>
      Effect.suspend(() => {
        const claimed = ready(query)
          .slice(0, count)
          .map(({ attempts, version, ...record }): TaskRecord => {
            return { ...record, state: "running", stateSince, holder, attempts: attempts + 1, version: version + 1 }
          })
        return Effect.as(write(claimed), claimed)
      }).pipe(alone),
    beat: (runner) =>
      Effect.map(
        Clock.currentTimeMillis,
        (seenAt) => void runners.set(`${runner.machine} ${runner.project}`, { ...runner, seenAt }),
      ),
    runners: Effect.map(Clock.currentTimeMillis, (now) =>
      [...runners.values()].map(({ seenAt, ...runner }) => ({ ...runner, quietMs: now - seenAt })),
    ),
  }
}

/** An empty backlog of one machine. */
export const layerTaskStoreMemory: Layer.Layer<TaskStore> = Layer.sync(TaskStore, makeTaskStoreMemory)

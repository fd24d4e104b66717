import { Path } from "@effect/platform"
import { InvalidInputError, type TaskEdit, type TaskRequest, TaskStateError } from "@muster/contracts"
import { Array, Effect, Struct } from "effect"
import { findCycles } from "../graph.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { takeLock } from "../system/patience.ts"
import { makePrivateFolder } from "../system/privateFiles.ts"
import { amend } from "../workers/store/records.ts"
import { makePlaces, prepare } from "./add.ts"
import { change } from "./change.ts"
import { type Awaited, keyOf, labelOf, makeFinder } from "./earlier.ts"
import { reconcile } from "./look.ts"
import { tasksFolder, ThisMachine } from "./machine.ts"
import { isFinished, nameKey, type TaskRecord } from "./record.ts"
import { becomes, type Changes, leaving, UNCLAIMED } from "./transitions.ts"
import { repoOf } from "./report/diff.ts"
import { setTerms } from "./start.ts"
import { TaskStore } from "./TaskStore.ts"
import { find, viewsOf } from "./view.ts"

/** What a worker is started with, what holds for its finished work, and what only the backlog goes by. */
const START = [
  "prompt",
  "criteria",
  "after",
  "agent",
  "spawn",
  "project",
  "dir",
  "into",
  "pr",
  "remote",
  "stack",
] as const
const LANDING = ["autoMerge", "check", "reviewer", "strategy"] as const
const FIELDS = [...START, ...LANDING, "name", "ownPriority"] as const
type Field = (typeof FIELDS)[number]

/** Equal for equal values. The agent and the target are fields of their own, whether or not `spawn` has them too. */
const textOf = (task: Pick<TaskRecord, Field>, field: Field): string | undefined =>
  JSON.stringify(
    field === "spawn"
      ? Object.entries(Struct.omit(task.spawn, "agent", "into"))
          .filter(([, value]) => value !== undefined)
          .sort()
      : task[field],
  )

const requireAtRest = ({ name, state, isDamaged }: TaskRecord): Effect.Effect<void, TaskStateError> => {
  if (isDamaged) return new TaskStateError({ message: `${name} can't be read.` })
  if (state === "merged") return new TaskStateError({ message: `${name} is merged. Add a new task, or revert it.` })
  if (state !== "running" && state !== "limited") return Effect.void
  const advice = [{ action: "task cancel", task: name, to: "stop it. You can then edit and retry it" }]
  return new TaskStateError({ message: `${name} is at work.`, advice })
}

/** The task as it would be, checked as a new one is. */
const edited = Effect.fnUntraced(function* (task: TaskRecord, edit: TaskEdit) {
  const isOtherAgent = edit.agent !== undefined && edit.agent !== task.agent
  const top = edit.dir === undefined && (yield* ThisMachine).isShared ? (yield* repoOf(task)).root : "/"
  // A span is kept by its label, which is the name of no task.
  const kept = task.after.filter((one) => edit.after?.includes(labelOf(one)) ?? true)
  const request: TaskRequest = {
    ...(isOtherAgent ? Struct.omit(task.spawn, "args", "model", "plugins", "ask") : task.spawn),
    ...Struct.pick(task, "prompt", "criteria", "agent", "into", "pr", "stack", ...LANDING),
    dir: (yield* Path.Path).resolve(top, task.dir),
    priority: task.ownPriority,
    ...edit,
    name: nameKey(edit.name ?? task.name) === nameKey(task.name) ? undefined : edit.name,
    after: edit.after?.filter((label) => !kept.map(labelOf).includes(label)),
  }
  const [fresh = task] = yield* prepare([{ request }], yield* makePlaces)
  const after = Array.dedupeWith([...kept, ...fresh.after], (one, other) => keyOf(one) === keyOf(other))
  return { ...Struct.pick(fresh, ...FIELDS), name: edit.name ?? task.name, after }
})

/** Finished tasks count too, since they can be queued again. */
const refuseCycle = (task: TaskRecord, all: ReadonlyArray<TaskRecord>): Effect.Effect<void, InvalidInputError> => {
  const tasks = new Map([...all, task].map((one) => [one.id, one]))
  const [graph, membersOf] = [new Map<string, ReadonlyArray<string>>(), makeFinder(all)]
  for (const { id, after } of tasks.values()) {
    graph.set(id, after.map(keyOf))
    for (const span of after.filter((one) => one.last && !graph.has(keyOf(one))))
      graph.set(
        keyOf(span),
        membersOf(span).map((member) => member.id),
      )
  }
  const cycle = findCycles(graph, task.id).find((keys) => keys.includes(task.id))
  const names = cycle?.flatMap((key) => tasks.get(key)?.name ?? [])
  if (names === undefined) return Effect.void
  const path = names.length > 8 ? [...names.slice(0, 4), "…", ...names.slice(-3)] : names
  return new InvalidInputError({
    message: `These tasks would wait for each other in a cycle: ${path.join(" after ")}.`,
  })
}

/** No work lands under terms that it wasn't done or examined for. */
const consequences = (task: TaskRecord, changed: ReadonlyArray<Field>): Changes => {
  const touches = (fields: ReadonlyArray<Field>): boolean => fields.some((field) => changed.includes(field))
  if (isFinished(task)) return {}
  if (touches(START) && task.holder !== null)
    return { ...UNCLAIMED, summary: undefined, review: undefined, output: undefined, leftovers: leaving(task) }
  if (!touches(LANDING)) return {}
  const work = { stage: undefined, ...(changed.includes("reviewer") && { rejected: undefined }) }
  return task.work?.rest?.because === "review"
    ? { ...becomes("queued"), held: undefined, work: { ...work, rest: undefined } }
    : { work }
}

/** An open worker takes another budget as it is, so that what it has done isn't paid for again. True if it has. */
const passBudgetOn = Effect.fnUntraced(function* (task: TaskRecord, next: Pick<TaskRecord, Field>) {
  const [{ work }, { budget: old }, { budget }] = [task, task.spawn, next.spawn]
  const isOnlyBudget = textOf({ ...next, spawn: { ...next.spawn, budget: old } }, "spawn") === textOf(task, "spawn")
  const isOpen = task.holder === (yield* ThisMachine).id && !isFinished(task) && !work?.isGone
  if (!work?.worker || !isOpen || !isOnlyBudget || budget === undefined || budget === old) return false
  // One that took over has only what the earlier ones left.
  const own =
    (yield* (yield* SessionRegistry).list).find(({ session_id }) => session_id === work.worker?.id)?.budget_usd ?? 0
  const spentBefore = Math.max(0, (old ?? 0) - own)
  yield* amend(work.worker.id, { budget_usd: Math.max(budget - spentBefore, Number.EPSILON) })
  return true
})

/** Those that come after it are attached by its id, and only show its name. */
const rename = Effect.fnUntraced(function* ({ id, name }: TaskRecord, all: ReadonlyArray<TaskRecord>) {
  const renamed = (one: Awaited): Awaited => ({
    ...one,
    ...(one.id === id && { name }),
    ...(one.last?.id === id && { last: { id, name } }),
  })
  for (const other of all.filter(({ after }) => after.some((one) => one.id === id || one.last?.id === id)))
    yield* change(other, ({ after }) => Effect.succeed({ after: after.map(renamed) }))
})

export const edit = Effect.fnUntraced(function* (ref: string, asked: TaskEdit) {
  const [store, folder] = [yield* TaskStore, yield* tasksFolder]
  const given: TaskEdit = Object.fromEntries(Object.entries(asked).filter(([, value]) => value !== undefined))
  if (Object.keys(given).length === 0) return yield* new InvalidInputError({ message: "Say what to change." })
  // Two edits that are each sound could make a cycle together.
  yield* makePrivateFolder(folder)
  yield* takeLock(`${folder}/edit.lock`)
  yield* reconcile
  const task = yield* Effect.tap(find(ref), requireAtRest)
  const next = yield* edited(task, given)
  const changed = FIELDS.filter((field) => textOf(next, field) !== textOf(task, field))
  const all = changed.includes("after") || changed.includes("name") ? yield* store.list({}) : []
  yield* refuseCycle({ ...task, ...next }, all)

  const hasBudget = yield* passBudgetOn(task, next)
  const others = changed.filter((field) => field !== "spawn" || !hasBudget)
  const fields: Changes = {
    ...Object.fromEntries(changed.map((field) => [field, next[field]])),
    ...(changed.includes("prompt") && { answers: undefined, message: undefined }),
  }
  const decide = (stored: TaskRecord): Effect.Effect<Changes, TaskStateError> => {
    const usual = consequences(stored, others)
    const goesOn = hasBudget && stored.work?.rest?.advice?.some(({ options }) => options?.budget)
    const following = goesOn ? { ...becomes("queued"), ...usual, work: { ...usual.work, rest: undefined } } : usual
    const branch = following.holder === null && stored.work?.worker?.branch
    const what = `Changed: ${Object.keys(given).join(", ")}.`
    const detail = branch ? `${what} It starts afresh, and any earlier work stays on the branch ${branch}.` : what
    return Effect.as(requireAtRest(stored), { ...fields, ...following, note: { what: "edited", detail } })
  }
  const now = (changed.length > 0 && (yield* change(task, decide))) || task
  if (changed.includes("name")) yield* rename(now, all)
  if (now.work?.worker && !isFinished(now) && now.holder === (yield* ThisMachine).id) yield* setTerms(now, now.work.key)
  return yield* Effect.orDie(Array.head(yield* viewsOf([now])))
}, Effect.scoped)

import { Path } from "@effect/platform"
import { type Notice, InvalidInputError, TaskPriority, type TaskRequest, TaskSpawnOptions } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { agentNamed } from "../agents/Agents.ts"
import { Forge } from "../forge/Forge.ts"
import { Branches } from "../merging/Branches.ts"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { makeResolvePath } from "../system/Host.ts"
import { nowIso } from "../time.ts"
import { checkBudget } from "../workers/budget.ts"
import { checkName, randomHex } from "../workers/names.ts"
import { checkMessage } from "../workers/store/outbox.ts"
import { idAt } from "./earlier.ts"
import { type Draft, type Problem, refusal } from "./file/Draft.ts"
import { draftsByLabel, type IssueDraft, withIssues } from "./forge/intake.ts"
import { order, type Ordered } from "./order.ts"
import type { TaskRecord } from "./record.ts"
import { locate, requireTip } from "./targets.ts"
import { MAX_ADDED_BYTES, MAX_OPEN_TASKS, MAX_TASK_BYTES } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"
import { viewsOf } from "./view.ts"

const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })

/** Where a task is to run and merge. Its target must be there now, so that a mistake shows while the person is. */
const placeOf = Effect.fnUntraced(function* (dir: string, wanted: string | undefined, pr: boolean) {
  const isShared = yield* (yield* TaskStore).isShared
  if ((yield* (yield* FileReader).stat(dir))?.kind !== "directory") return yield* invalid(`${dir} is no directory.`)
  const { project, top, within, branch } = yield* locate(dir, isShared)
  const into = wanted ?? branch
  if (into === undefined) return yield* invalid(`No branch is checked out in ${dir}. Name the target with --into.`)
  const repo = yield* (yield* Branches).repo(top)
  const remotes = pr ? (yield* (yield* Forge).open(repo.root, into)).remotes : undefined
  const remote = remotes?.base === remotes?.push ? undefined : remotes?.base
  yield* requireTip(repo, { into, push: isShared || pr, remote })
  const hasCheck = (yield* repo.checksFor(undefined)).length > 0
  return { hasCheck, project, dir: isShared ? within : (yield* Path.Path).resolve(top, within), into, remote }
})

const newBatch = Effect.zipWith(randomHex, randomHex, (a, b) => (a + b).slice(0, 10))

const isPriority = Schema.is(TaskPriority)
const checkPriority = (priority = 0): Effect.Effect<void, InvalidInputError> =>
  isPriority(priority) ? Effect.void : invalid("A priority is a whole number from -1000 to 1000.")

const UNCHECKED: Notice = {
  message:
    'Nothing would check what is merged. Give --check, or set worktrees.check. --check "" says that none is wanted.',
  advice: [{ action: "init", to: "find and set one" }],
}

const spawnOptionsIn = Schema.validateSync(TaskSpawnOptions)

/** Each task is stored with its own copy of the defaults. It measures no further than to the first that is over. */
const findExcess = (drafts: ReadonlyArray<Draft>): Problem | undefined => {
  let total = 0
  for (const { request, lineOf } of drafts) {
    const bytes = new TextEncoder().encode(JSON.stringify(request)).length
    total += bytes
    if (bytes <= MAX_TASK_BYTES && total <= MAX_ADDED_BYTES) continue
    const excess =
      bytes > MAX_TASK_BYTES
        ? `This task, with its defaults, is over the limit of ${MAX_TASK_BYTES / 1e6} MB.`
        : `The tasks up to this one, each with its defaults, are over the limit of ${MAX_ADDED_BYTES / 1e6} MB together.`
    return { line: lineOf?.(), message: `${excess} Put long text in a file, and name that.` }
  }
  return undefined
}

/** Each place is looked at once, however many tasks have it. */
export const makePlaces = Effect.map(makeResolvePath, (resolvePath) => {
  const places = new Map<string, ReturnType<typeof placeOf>>()
  return Effect.fnUntraced(function* ({ dir = ".", into, pr = false }: TaskRequest) {
    const key = JSON.stringify([dir, into, pr])
    const place = places.get(key) ?? (yield* Effect.exit(placeOf(resolvePath(dir), into, pr)))
    places.set(key, place)
    return yield* place
  })
})
export type Places = Effect.Effect.Success<typeof makePlaces>

const promptOf = ({ prompt, label }: TaskRequest): Effect.Effect<string, InvalidInputError> => {
  if (label !== undefined) return invalid("A file can't name a label. Use `muster task add --label`.")
  if (prompt === undefined) return invalid('This task has no "prompt".')
  return Effect.as(checkMessage(prompt), prompt)
}

/** A draft, with what adding a file has found out about it. */
export interface Candidate extends IssueDraft {
  readonly source?: TaskRecord["source"]
  /** The task that was added for it before. It gives none now, but others may follow it. */
  readonly earlier?: TaskRecord
}

/** Checks all of the new tasks, and gives their records. */
export const prepare = Effect.fnUntraced(function* (given: ReadonlyArray<Candidate>, placeFor: Places, file?: string) {
  const all: ReadonlyArray<Candidate> = yield* withIssues(given, placeFor, file)
  const [store, drafts] = [yield* TaskStore, all.filter(({ earlier }) => earlier === undefined)]
  // Reading every open task takes longer than all the rest, so that is done only where the limit or a name asks for it.
  const beyondRoom = yield* store.list({ open: true, first: 1, skip: Math.max(0, MAX_OPEN_TASKS - drafts.length) })
  const open = beyondRoom.length > 0 ? yield* store.list({ open: true }) : []
  if (open.length + drafts.length > MAX_OPEN_TASKS) {
    const message = `${open.length} open tasks and ${drafts.length} new ones are over the limit of ${MAX_OPEN_TASKS}.`
    return yield* refusal([{ line: undefined, message }])
  }
  const excess = findExcess(drafts)
  if (excess !== undefined) return yield* refusal([excess], file)
  const awaited = yield* store.list({ names: [...new Set(drafts.flatMap(({ request }) => request.after ?? []))] })
  const batch = yield* newBatch
  let count = 0
  const entries = all.map(({ earlier, ...draft }) => ({
    ...draft,
    id: earlier?.id ?? idAt(batch, count++),
    name: earlier?.name,
  }))
  const alone = order(entries, awaited)
  const namesakes = yield* store.list({ open: true, names: alone.tasks.map(({ name }) => name), first: 1 })
  const isSettled = alone.problems.length + namesakes.length === 0
  const ordered = isSettled ? alone : order(entries, [...awaited, ...(yield* store.list({ open: true }))])

  const urls = drafts.flatMap(({ issue }) => issue?.url ?? [])
  const taken = urls.length === 0 ? [] : yield* store.list({ open: true, issues: urls })
  const [{ defaults }, now] = [yield* Settings.current, yield* nowIso]
  const recordOf = Effect.fnUntraced(function* (
    { id, name, after, priority, request, lineOf }: Ordered,
    position: number,
  ) {
    const at = (
      key: keyof Draft["request"],
    ): (<A, R>(check: Effect.Effect<A, Notice, R>) => Effect.Effect<A, Problem, R>) =>
      Effect.mapError(({ message, advice }) => ({ line: lineOf?.(key), message, advice }))
    const { autoMerge = false, check, strategy, criteria, reviewer, pr, stack, agent = defaults.agent_type } = request
    yield* at("name")(checkName(name))
    const prompt = yield* at("prompt")(promptOf(request))
    yield* at("priority")(checkPriority(request.priority))
    yield* at("budget")(checkBudget(request.budget, yield* at("agent")(agentNamed(agent))))
    const { hasCheck, ...where } = yield* at(request.into === undefined ? "dir" : "into")(placeFor(request))
    if (autoMerge && check === undefined && !hasCheck) yield* at("autoMerge")(Effect.fail(UNCHECKED))
    if (reviewer !== undefined && reviewer !== "none") yield* at("reviewer")(agentNamed(reviewer))
    if (stack && (request.base ?? request.from ?? request.checkout) !== undefined)
      yield* at("stack")(invalid("A stacked task starts on the work that it comes after, so it takes no other start."))
    const issue = drafts[position]?.issue
    // Another process has just added it. One that is about to would give it the same name, which the store refuses.
    if (issue && taken.some((other) => other.issue?.url === issue.url))
      yield* at("issue")(invalid(`Issue #${issue.number} has a task already.`))
    const record: TaskRecord = {
      id,
      version: 0,
      name,
      prompt,
      criteria,
      source: drafts[position]?.source,
      after,
      priority,
      ownPriority: request.priority,
      agent,
      autoMerge,
      check,
      needsCheck: true,
      strategy,
      reviewer,
      pr,
      stack,
      issue: issue && { number: issue.number, url: issue.url, heard: issue.comments.map(({ id }) => id) },
      createdAt: now,
      position,
      ...where,
      spawn: spawnOptionsIn({ ...request, dir: undefined }),
      ...{ state: "queued", stateSince: now, holder: null, attempts: 0, work: null, landings: [], leftovers: [] },
      ...{ commit: null, error: null, detail: null, resetsAt: null },
    }
    return record
  })
  const [problems, records] = yield* Effect.partition(ordered.tasks, recordOf)
  if (problems.length + ordered.problems.length > 0) return yield* refusal([...ordered.problems, ...problems], file)
  return records
})

/** Stores all of the tasks or none. */
export const add = Effect.fnUntraced(function* (requests: ReadonlyArray<TaskRequest>) {
  const placeFor = yield* makePlaces
  const drafts = yield* Effect.forEach(
    requests,
    Effect.fnUntraced(function* (request) {
      if (request.label === undefined) return [{ request }]
      const { drafts, leftOut } = yield* draftsByLabel(request, placeFor)
      for (const why of leftOut) yield* Effect.logWarning(`${why} It is left out.`)
      return drafts
    }),
  )
  const records = yield* prepare(drafts.flat(), placeFor)
  yield* (yield* TaskStore).add(records)
  return yield* viewsOf(records)
})

import { AgentName, MergeStrategy, TaskSpawnOptions, TaskState, WorkerId } from "@muster/contracts"
import { Schema } from "effect"

const { NullOr, optional } = Schema
const Texts = Schema.Array(Schema.String)
const Reference = Schema.Struct({ id: Schema.String, name: Schema.String })

/** A task's worker, and how far the task has come with it. */
const Work = Schema.Struct({
  /** The key of its spawn. It is stored first, so that a spawn is never made twice or lost. */
  key: Schema.String,
  /** The repository's folder on the machine that holds it. */
  repo: Schema.String,
  worker: optional(Schema.Struct({ id: WorkerId, name: Schema.String, branch: NullOr(Schema.String) })),
  /** How often, in this attempt, its agent was started again, and a turn was taken up after a crash or a limit. */
  resumes: Schema.Int,
  cutOffs: Schema.Int,
  limits: Schema.Int,
  /** `retry` asked to go on, however the last turn ended. */
  isRetried: optional(Schema.Boolean),
  /** A merge has begun, so the worktree may hold a conflict that the worker is to resolve. */
  isMerging: optional(Schema.Boolean),
  /** Why it rests though its turn has ended well, since when, and the worker's `stateSince` at that moment. */
  rest: optional(
    Schema.Struct({
      because: Schema.Literal("review", "empty", "blocked"),
      detail: Schema.String,
      at: Schema.Number,
      turn: Schema.String,
    }),
  ),
})
export type Work = typeof Work.Type

/** A task as it is stored. */
export const TaskRecord = Schema.Struct({
  id: Schema.String,
  /** Goes up by one with each write. */
  version: Schema.Int,
  name: Schema.String,
  prompt: Schema.String,
  /** Each is a task or, with `last`, all whose ids lie from that one's to the last one's. `earlierOf` finds them. */
  after: Schema.Array(Schema.Struct({ ...Reference.fields, last: optional(Reference) })),
  /** What its work must meet to be accepted. */
  criteria: optional(Texts),
  /** Digests of the file that it came from, and of its `Identity` there. */
  source: optional(Schema.Struct({ file: Schema.String, item: Schema.String, place: Schema.String })),
  /** The user's priority, which outranks `priority`. */
  ownPriority: optional(Schema.Int),
  /** The length of the longest chain of tasks that were added with it and come after it. */
  priority: Schema.Int,
  project: Schema.String,
  /** Absolute or, in a shared backlog, from the top of the clone. */
  dir: Schema.String,
  into: Schema.String,
  agent: AgentName,
  /** An option that only a later muster knows is kept for it. */
  spawn: TaskSpawnOptions.annotations({ parseOptions: { onExcessProperty: "preserve" } }),
  autoMerge: Schema.Boolean,
  check: optional(Schema.String),
  strategy: optional(MergeStrategy),
  createdAt: Schema.String,
  /** Its place among the tasks that were added with it. */
  position: Schema.Int,

  state: TaskState,
  stateSince: Schema.String,
  /** The id of the machine that took it. */
  holder: NullOr(Schema.String),
  attempts: Schema.Int,
  work: NullOr(Work),
  commit: NullOr(Schema.String),
  error: NullOr(Schema.String),
  detail: NullOr(Schema.String),
  resetsAt: NullOr(Schema.String),
  /** What each of its workers has cost, by the worker's id. */
  costs: optional(
    Schema.Record({ key: Schema.String, value: Schema.Struct({ usd: NullOr(Schema.Number), unpriced: Texts }) }),
  ),
  /** Each commit that an attempt was allowed to move the target to. If the target holds one, the task is merged. */
  landings: Texts,
  /** Workers that the task no longer needs, by the key of their spawn, until their machines have closed them. */
  leftovers: Schema.Array(Schema.Struct({ holder: Schema.String, key: Schema.String })),
  /** This stands in for a row that can't be read. It is `failed` unless finished, and can only be cancelled. */
  isDamaged: optional(Schema.Literal(true)),
})
export type TaskRecord = typeof TaskRecord.Type

export const isFinished = ({ state }: Pick<TaskRecord, "state">): boolean => state === "merged" || state === "cancelled"

/** Names that differ only in letter case or in how a letter is composed are one name. */
export const nameKey = (name: string): string => name.normalize().toLowerCase()

/** Of the tasks that are ready, the highest starts first. No chain is longer than the 10,000 tasks of one `add`. */
export const rankOf = ({ ownPriority = 0, priority }: TaskRecord): number => ownPriority * 10_000 + priority

export const newWork = (key: string, repo: string): Work => ({ key, repo, resumes: 0, cutOffs: 0, limits: 0 })

/** What is said of a task in one state doesn't outlast that state. */
export const becomes = (
  state: TaskState,
  said: Partial<Pick<TaskRecord, "error" | "detail" | "resetsAt" | "commit">> = {},
): Partial<TaskRecord> => ({ state, error: null, detail: null, resetsAt: null, ...said })

/** The task's leftovers, with its present worker among them. */
export const leaving = ({ leftovers, holder, work }: TaskRecord): TaskRecord["leftovers"] =>
  holder === null || work === null || leftovers.some(({ key }) => key === work.key)
    ? leftovers
    : [...leftovers, { holder, key: work.key }]

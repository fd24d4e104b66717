import {
  Advice,
  AgentName,
  FailureCause,
  Held,
  MergeStrategy,
  Refusal,
  TaskEvent,
  TaskSpawnOptions,
  TaskState,
  WorkerId,
} from "@muster/contracts"
import { Schema } from "effect"

const { NullOr, optional } = Schema
const Texts = Schema.Array(Schema.String)
const advice = optional(Schema.Array(Advice))
const Reference = Schema.Struct({ id: Schema.String, name: Schema.String })

/** Why a task rests until its worker has had another turn than `turn`. */
const Rest = Schema.Struct({
  /**
   * `blocked` is tried again in a while, and `red` once the target has moved from `onto`. So are `stacked`, and
   * `adrift` which lacks its footing, once the tasks that it comes after are no longer as `onto` marks them.
   */
  because: Schema.Literal("review", "empty", "person", "blocked", "red", "stacked", "adrift"),
  detail: Schema.String,
  advice,
  at: Schema.Number,
  turn: Schema.String,
  onto: optional(Schema.String),
})
export type Rest = typeof Rest.Type

/** The work of this turn has passed the gate, as the commit `tip`. */
const Stage = Schema.Struct({
  next: Schema.Literal("review", "land", "follow"),
  turn: Schema.String,
  tip: Schema.String,
  /** The repository, the target as it was then, and the files of the merged result. */
  root: Schema.String,
  onto: Schema.String,
  tree: Schema.String,
  /** What the reviewer is told, and may overrule. */
  held: Schema.Array(Held),
  changesTests: Texts,
  changesCheck: optional(Texts),
})
export type Stage = typeof Stage.Type

/** The work as its pull request has it. */
const Proposal = Schema.Struct({
  branch: Schema.String,
  /** The pull request's checked head, and the worker's commit and turn that it stands for. */
  commit: Schema.String,
  tip: Schema.String,
  turn: Schema.String,
  body: Schema.String,
  /** What a person last pushed to it, and the commit as which that is merged into the worktree. */
  theirs: optional(Schema.Struct({ head: Schema.String, as: Schema.String })),
  /** The comments that were handed back, the head whose failures were, and one that failed as its target did. */
  heard: Texts,
  blamed: optional(Schema.String),
  excused: optional(Schema.String),
  /** It is to take the target in. */
  isBehind: Schema.Boolean,
  /** What it was last seen to wait for and since when, and whether something is to be done instead. */
  state: Schema.Literal("running", "review", "waiting"),
  detail: Schema.String,
  since: Schema.Number,
  isDue: Schema.Boolean,
})
export type Proposal = typeof Proposal.Type

/** A turn that failed, of its worker or its reviewer. `streak` is one of several tasks' in a row, with one error. */
const Trouble = Schema.Struct({
  agent: AgentName,
  cause: Schema.Literal(...FailureCause.literals, "streak"),
  text: Schema.String,
  turn: Schema.String,
  /** When it was first seen, and when a limit resets, in epoch milliseconds. */
  at: Schema.Number,
  until: optional(Schema.Number),
  /** How many have failed in a row. */
  tries: Schema.Int,
})
export type Trouble = typeof Trouble.Type

/** A task's worker, and how far the task has come with it. The counts are those of one attempt. */
const Work = Schema.Struct({
  /** The key of its spawn. It is stored first, so that a spawn is never made twice or lost. */
  key: Schema.String,
  /** The repository's folder on the machine that holds it. */
  repo: Schema.String,
  /** Default: the task's. */
  agent: optional(AgentName),
  worker: optional(Schema.Struct({ id: WorkerId, name: Schema.String, branch: NullOr(Schema.String) })),
  /** Its workers are contained. */
  sandbox: optional(Schema.Boolean),
  /** The worker is closed, and git has told what became of its work. */
  isGone: optional(Schema.Boolean),
  /** The worker that is to take over, and how many sessions the task has had of one agent. */
  heir: optional(Schema.Struct({ agent: AgentName, why: Schema.String, key: optional(Schema.String) })),
  sessions: optional(Schema.Int),
  /** What the task had cost before this worker, whose budget counts from there. */
  costBefore: optional(Schema.Number),

  /** The answer to this turn, or with "" to whichever is last, until it is sent. `told` counts them, and so gives each its key. */
  outgoing: optional(Schema.Struct({ key: Schema.String, text: Schema.String, turn: Schema.String })),
  told: optional(Schema.Int),
  /** How often its agent was started again, was cut off, ended with no verdict, and gave no sign of life. */
  resumes: Schema.Int,
  cutOffs: Schema.Int,
  nudges: optional(Schema.Int),
  stalls: optional(Schema.Int),
  trouble: optional(Trouble),
  /** The run has interrupted this turn. */
  halted: optional(Schema.Struct({ why: Schema.Literal("stall", "long", "budget"), turn: Schema.String })),
  /** `retry` asked to go on now. */
  isRetried: optional(Schema.Boolean),

  /** The turn whose summary is noted, and what a reader should know besides. */
  summedUp: optional(Schema.String),
  remarks: optional(Texts),
  stage: optional(Stage),
  /** How often that was begun again with no new turn. */
  rounds: optional(Schema.Int),
  /** The key of its open reviewer, and how many it has had. */
  reviewer: optional(Schema.String),
  reviews: optional(Schema.Int),
  handBacks: optional(Schema.Int),
  /** The last hand-back, until its work has passed the gate again, and whether the work before it was committed. */
  handedBack: optional(
    Schema.Struct({ what: Schema.String, said: optional(Schema.String), isCommitted: Schema.Boolean }),
  ),
  /** Each hand-back that its agent has answered, for the reviewer. */
  mends: optional(Schema.Array(Schema.Struct({ said: Schema.String, answer: Schema.String }))),
  /** The commit that the reviewer last asked to have changed. */
  rejected: optional(Schema.String),
  /** How often its background work was ended, and until it is committed, the summary that it gave before that. */
  endings: optional(Schema.Int),
  uncommitted: optional(Schema.String),
  /** The gate's reasons that the agent has heard. */
  toldOf: optional(Texts),
  /** When it first joined the line, which is its age there. */
  queuedAt: optional(Schema.Number),
  /** It has been allowed to land, and may have. */
  isLanding: optional(Schema.Boolean),
  /** The last work that passed the gate, for tasks to be stacked on: `tree` is `onto` with the change of `tip`. */
  offer: optional(Stage.pick("tip", "onto", "tree")),
  proposal: optional(Proposal),
  rest: optional(Rest),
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
  /** It merges by itself only where there is a check. 0.2.0 asked that of no task. */
  needsCheck: optional(Schema.Boolean),
  strategy: optional(MergeStrategy),
  reviewer: optional(Schema.String),
  pr: optional(Schema.Boolean),
  /** In a fork: the remote that has its target. */
  remote: optional(Schema.String),
  stack: optional(Schema.Boolean),
  issue: optional(
    Schema.Struct({
      number: Schema.Int,
      url: Schema.String,
      /** The comments that its agent was given, and what muster's own was last to say. */
      heard: Texts,
      /** muster has asked the forge for the merge that is to close it. */
      isToClose: optional(Schema.Boolean),
      posted: optional(Schema.Struct({ state: TaskState, text: Schema.String })),
    }),
  ),
  /** `isOpen` until the forge has said otherwise. */
  pullRequest: optional(Schema.Struct({ number: Schema.Int, url: Schema.String, isOpen: Schema.Boolean })),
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
  base: optional(NullOr(Schema.String)),
  /** It was merged, and is cancelled since its work has left the target. */
  hasLeft: optional(Schema.Boolean),
  /** The range that takes its work out again. It is stored before it lands, so it counts only while the target holds it. */
  revert: optional(Schema.Struct({ commit: Schema.String, base: Schema.String })),
  /** Its last worker's conversation. */
  sessionId: optional(Schema.String),
  error: NullOr(Schema.String),
  detail: NullOr(Schema.String),
  advice,
  summary: optional(Schema.String),
  held: optional(Schema.Array(Held)),
  refused: optional(Schema.Array(Refusal)),
  review: optional(Schema.String),
  output: optional(Schema.String),
  timeline: optional(Schema.Array(TaskEvent)),
  /** What people have told its agent since the prompt. Each later worker and reviewer hears it too. */
  answers: optional(Texts),
  /** What a person has said with `retry`, until a new worker has heard it. */
  message: optional(Schema.String),
  /** A step has met a fault that may pass, so often in a row. `until` is the end of a rate limit. */
  setback: optional(
    Schema.Struct({ at: Schema.Number, tries: Schema.Int, why: Schema.String, advice, until: optional(Schema.Number) }),
  ),
  resetsAt: NullOr(Schema.String),
  /** What each of its workers has cost, by the worker's id. */
  costs: optional(
    Schema.Record({
      key: Schema.String,
      value: Schema.Struct({ usd: NullOr(Schema.Number), unpriced: Texts, isUncounted: optional(Schema.Boolean) }),
    }),
  ),
  /** In a shared backlog: each commit that an attempt was allowed to push, and the commit before each. */
  landings: Texts,
  bases: optional(Schema.Record({ key: Schema.String, value: Schema.String })),
  /** Workers that the task no longer needs, by the key of their spawn, until their machines have closed them. */
  leftovers: Schema.Array(Schema.Struct({ holder: Schema.String, key: Schema.String })),
  /** This stands in for a row that can't be read. It is `failed` unless finished, and can only be cancelled. */
  isDamaged: optional(Schema.Literal(true)),
})
export type TaskRecord = typeof TaskRecord.Type

export const isFinished = ({ state }: Pick<TaskRecord, "state">): boolean => state === "merged" || state === "cancelled"

/** Its issue or its pull request is to be read, or has yet to hear how the task ended. */
export const isOnForge = (task: TaskRecord): boolean =>
  task.pullRequest?.isOpen === true ||
  (task.issue !== undefined && (!isFinished(task) || task.issue.posted?.state !== task.state))

/** The machine on which a task can be stacked on this one now, if any. */
export const offeredOn = ({ state, holder, held, work }: TaskRecord): string | null =>
  work?.offer && !work.handedBack && !held && (state === "running" || state === "review") ? holder : null

/** Whether `task` may start on this machine, as far as `earlier` goes. */
export const letsStart = (earlier: TaskRecord, { stack, project }: TaskRecord, machine: string | null): boolean =>
  earlier.state === "merged" ||
  (stack === true && earlier.project === project && machine !== null && offeredOn(earlier) === machine)

/** A worker stays as it was started. `enabled` is the setting, for a task that has none yet. */
export const isContained = ({ work, spawn }: TaskRecord, enabled: boolean): boolean =>
  work ? work.sandbox === true : (spawn.sandbox ?? enabled)

/** Names that differ only in letter case or in how a letter is composed are one name. */
export const nameKey = (name: string): string => name.normalize().toLowerCase()

/** Of the tasks that are ready, the highest starts first. No chain is longer than the 10,000 tasks of one `add`. */
export const rankOf = ({ ownPriority = 0, priority }: TaskRecord): number => ownPriority * 10_000 + priority

/** How many finished tasks count as recent. */
export const RECENT = 100

import { Schema } from "effect"
import { AgentName, IdempotencyKey } from "../common.ts"
import { SearchRole } from "../history/search.ts"
import { UsageGrouping } from "../history/usage.ts"
import { MergeStrategy } from "../workers/merging.ts"
import { WorkerState } from "../workers/worker.ts"
import { AnswerAs } from "../workers/worker.ts"

// The arguments of the MCP tools. Their names and defaults are claude-team's, so they are in snake case.

/** A parameter that may be left out. Models often send null to mean that. */
const maybe = <A, I>(
  schema: Schema.Schema<A, I>,
  description: string,
): Schema.optionalWith<Schema.Schema<A, I>, { nullable: true }> =>
  Schema.optionalWith(schema, { nullable: true }).annotations({ description })

const withDefault = <A, I>(
  schema: Schema.Schema<A, I>,
  value: A,
  description: string,
): Schema.optionalWith<Schema.Schema<A, I>, { nullable: true; default: () => A }> =>
  Schema.optionalWith(schema, { nullable: true, default: () => value }).annotations({ description, default: value })

const { Boolean: Flag, String: Text } = Schema
const Count = Schema.NonNegativeInt
const PositiveInt = Schema.Int.pipe(Schema.positive())
const GATED = "Needs the setting mcp.allow_permission_changes."

const session_id = Text.annotations({ description: "A worker's id or name" })
const session_ids = Schema.Array(Text).pipe(Schema.minItems(1)).annotations({ description: "Workers' ids or names" })
const timeout = withDefault(Schema.NonNegative, 600, "Seconds to wait")
const since = maybe(Text, "ISO 8601, inclusive; UTC unless it has a zone")
const stale_threshold_minutes = maybe(PositiveInt, "Silence after which a busy worker is stuck. Default: the setting")
const project_filter = maybe(Text, "Part of the project's path")
const request_id = maybe(Text, "From waiting_for: act only if that dialog is still the open one")

export const NoArguments = Schema.Struct({})

export const WorkerInput = Schema.Struct({ session_id })
export const WorkersInput = Schema.Struct({ session_ids })

const key = maybe(IdempotencyKey, "Makes the call safe to repeat: with the same key, nothing is done twice")

export const ResumeWorkerInput = Schema.Struct({
  session_id,
  hold: maybe(Flag, "Keep its queued messages back, until a call without this"),
})

export const WithdrawMessageInput = Schema.Struct({
  session_id,
  message_id: maybe(Text, "From message_workers. Default: all that are queued"),
})

export const WorkerConfig = Schema.Struct({
  project_path: Schema.NonEmptyString.annotations({
    description: 'The directory to work in. "auto" is $MUSTER_PROJECT_DIR',
  }),
  machine: maybe(Text, "Another machine that the user has added. project_path is then a path there"),
  prompt: maybe(Text, "The task. Without it or issue_id, the worker waits for a message"),
  issue_id: maybe(Text, "An issue of the project's tracker to implement, close and commit"),
  bead: maybe(Text, "Another name for issue_id"),
  name: maybe(Text, "Default: a free name"),
  badge: maybe(Text, "A label for people. The worker doesn't see it"),
  annotation: maybe(Text, "Another name for badge"),
  agent_type: maybe(AgentName, "Default: the setting"),
  budget: maybe(Schema.Number, "Dollars at list prices, after which it gets no further turn"),
  model: maybe(Text.pipe(Schema.pattern(/^\w/)), "Default: the agent's own"),
  headless: maybe(Flag, "No terminal: one process a turn, and tools that need permission are denied"),
  ask: maybe(Flag, "With headless: wait for approval instead"),
  use_worktree: maybe(Flag, "Work in a git worktree of its own. Default: the setting, which is on"),
  worktree: maybe(
    Schema.Union(
      Flag,
      Schema.Struct({ branch: maybe(Text, "The new branch"), base: maybe(Text, "What to branch from") }),
    ),
    "Insists on a worktree",
  ),
  skip_permissions: maybe(Flag, `Run every tool unasked. ${GATED}`),
  trust: maybe(Flag, `Accept the "trust this folder" dialog. ${GATED}`),
  plugin_dir: maybe(Schema.Union(Text, Schema.Array(Text)), `Plugins to load, if the agent has any. ${GATED}`),
  key,
})
export type WorkerConfig = typeof WorkerConfig.Type

export const SpawnWorkersInput = Schema.Struct({
  workers: Schema.Array(WorkerConfig).pipe(Schema.minItems(1)).annotations({ description: "One item a worker" }),
  layout: maybe(Schema.Literal("auto", "new"), "iTerm2 only: split the current window, or open a new one"),
})

export const ListWorkersInput = Schema.Struct({
  status_filter: maybe(Schema.Literal("spawning", "ready", ...WorkerState.literals), "A status or a state"),
  project_filter,
  include_closed: withDefault(Flag, false, "Recently closed workers too"),
})

export const AnnotateWorkerInput = Schema.Struct({
  session_id,
  badge: maybe(Text, "The note. An empty one clears it"),
  annotation: maybe(Text, "Another name for badge"),
})

export const MessageWorkersInput = Schema.Struct({
  session_ids,
  message: Text,
  wait_mode: withDefault(Schema.Literal("none", "any", "all"), "none", "Wait for the first reply, or for all"),
  timeout,
  command: withDefault(Flag, false, `The message is a slash command, such as /compact. ${GATED}`),
  queue: maybe(Flag, "Leave it for a worker that is stopped or needs a person, instead of being refused"),
  key,
})

export const WaitIdleWorkersInput = Schema.Struct({
  session_ids,
  mode: withDefault(Schema.Literal("all", "any"), "all", "Wait for all, or for the first"),
  timeout,
  poll_interval: withDefault(Schema.NonNegative, 2, "Has no effect: changes are noticed at once"),
})

export const ReadWorkerLogsInput = Schema.Struct({
  session_id,
  pages: withDefault(PositiveInt, 1, "Pages of 5 messages"),
  offset: withDefault(Count, 0, "Pages to skip, counted from the end"),
})

export const CloseWorkersInput = Schema.Struct({
  session_ids,
  force: withDefault(Flag, false, "Close even a busy worker"),
  discard: withDefault(Flag, false, "Remove the worktree even if that loses uncommitted work"),
})

export const SyncWorkersInput = Schema.Struct({
  session_ids,
  into: maybe(Text, "The target branch. Default: the one that was checked out at the spawn"),
  commit: withDefault(Flag, false, "First commit what the worker left uncommitted"),
  fix: withDefault(Flag, false, "Hand a conflict or a failed check back to the worker and try again, twice at most"),
})

export const MergeWorkersInput = Schema.Struct({
  ...SyncWorkersInput.fields,
  strategy: withDefault(MergeStrategy, "merge", "How the commits reach the target"),
  keep: withDefault(Flag, false, "Leave the worker open, with its worktree and branch"),
  push: withDefault(Flag, false, "Merge into the remote's branch"),
})

export const DiscoverWorkersInput = Schema.Struct({
  max_age: withDefault(Schema.NonNegative, 3600, "Leave out agents that have been silent for more seconds"),
})

export const AdoptWorkerInput = Schema.Struct({
  tmux_pane_id: maybe(Text, "From discover_workers, such as %3"),
  iterm_session_id: maybe(Text, "From discover_workers"),
  session_name: maybe(Text, "The worker's name"),
  max_age: withDefault(Schema.NonNegative, 3600, "Has no effect: any live agent can be adopted"),
})

export const ListWorktreesInput = Schema.Struct({
  repo_path: Schema.NonEmptyString.annotations({ description: "The repository" }),
  remove_orphans: withDefault(Flag, false, "Remove the folders that git doesn't list, where that loses no work"),
})

export const PollWorkerChangesInput = Schema.Struct({
  since,
  stale_threshold_minutes,
  include_snapshots: withDefault(Flag, false, "Snapshot events too"),
})

export const WorkerEventsInput = Schema.Struct({
  since,
  limit: withDefault(Count, 1000, "The newest so many"),
  include_snapshot: withDefault(Flag, false, "Add the last snapshot"),
  include_summary: withDefault(Flag, false, "Add the workers' ids by what happened"),
  stale_threshold_minutes,
  project_filter,
})

export const DialogInput = Schema.Struct({ session_id, request_id })

export const DenyWorkerInput = Schema.Struct({
  ...DialogInput.fields,
  reason: maybe(Text, "Tells its model why, and lets it go on"),
})

export const AnswerWorkerInput = Schema.Struct({
  session_id,
  answer: Text.annotations({ description: "An option's number or label (several with commas), or words of your own" }),
  as: maybe(AnswerAs, "How the answer is meant. Without it, one that could mean two things is refused"),
  and: maybe(Text, "Words of your own beside the options, where several can be chosen"),
  request_id,
})

const historyFilter = {
  project: maybe(Text, "A directory: only the sessions of its project"),
  agent: maybe(AgentName, "Only this agent's sessions"),
  since,
}

export const SearchInput = Schema.Struct({
  query: Text.annotations({ description: "Words that must all occur. Quotes make a phrase" }),
  ...historyFilter,
  role: maybe(SearchRole, "Only prompts, replies or tool inputs"),
  limit: withDefault(Count, 20, "The best so many; 0 for all"),
})

export const UsageInput = Schema.Struct({
  worker: maybe(Text, "Only this worker, with its subagents"),
  by: withDefault(UsageGrouping, "day", "What a row stands for"),
  ...historyFilter,
  until: maybe(Text, "ISO 8601, exclusive; UTC unless it has a zone"),
})

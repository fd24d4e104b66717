import * as Contracts from "@muster/contracts/team/inputs"
import {
  checkIdle,
  discoverPanes,
  examineWorker,
  type ListTeam,
  pollChanges,
  queryEvents,
  readLogs,
  trackerHelp,
  waitIdle,
} from "@muster/core/team"
import { Effect } from "effect"
import { type Tool, withProgress } from "../tool.ts"
import { teamTool } from "./define.ts"
import type { TeamServices } from "./services.ts"

/** The tools that change no worker and no project. */
export const watchTools = (listTeam: ListTeam): ReadonlyArray<Tool<TeamServices>> => [
  teamTool({
    name: "list_workers",
    description:
      "List the workers, oldest first. `state` is starting, busy, waiting (for a person: see waiting_for), idle, " +
      "stopped (can be resumed), closed or unknown.",
    effect: "read",
    input: Contracts.ListWorkersInput,
    handle: (input) => Effect.map(listTeam(input), (workers) => ({ workers, count: workers.length })),
  }),
  teamTool({
    name: "examine_worker",
    description: "One worker's state, with its message counts, last prompt and last reply.",
    effect: "read",
    input: Contracts.WorkerInput,
    handle: ({ session_id }) => examineWorker(session_id),
  }),
  teamTool({
    name: "check_idle_workers",
    description: "Tell at once which workers are idle. A stopped one counts as idle here: see `state`.",
    effect: "read",
    input: Contracts.WorkersInput,
    handle: checkIdle,
  }),
  teamTool({
    name: "wait_idle_workers",
    description:
      "Wait for workers to finish, and get their replies. Returns early when one needs a person (waiting_for). " +
      "Check each reply's outcome, and stopped_session_ids. After a time-out, call it again.",
    effect: "read",
    input: Contracts.WaitIdleWorkersInput,
    handle: (input, call) => withProgress(call, "Waiting for workers", waitIdle(input)),
  }),
  teamTool({
    name: "read_worker_logs",
    description: "Read a worker's conversation, five messages a page, starting from the newest page.",
    effect: "read",
    input: Contracts.ReadWorkerLogsInput,
    handle: readLogs,
  }),
  teamTool({
    name: "discover_workers",
    description: "Find the agents that run in terminal panes, including those that are not workers yet.",
    effect: "read",
    input: Contracts.DiscoverWorkersInput,
    handle: discoverPanes,
  }),
  teamTool({
    name: "poll_worker_changes",
    description: "What happened since a time: who started, was closed or is stuck. Pass poll_ts as the next `since`.",
    effect: "read",
    input: Contracts.PollWorkerChangesInput,
    handle: pollChanges,
  }),
  teamTool({
    name: "worker_events",
    description: "Read the log of workers' events.",
    effect: "read",
    input: Contracts.WorkerEventsInput,
    handle: queryEvents,
  }),
  teamTool({
    name: "issue_tracker_help",
    description: "The commands of this project's issue tracker (beads or pebbles).",
    effect: "read",
    input: Contracts.NoArguments,
    handle: () => trackerHelp,
  }),
]

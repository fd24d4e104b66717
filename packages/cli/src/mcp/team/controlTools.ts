import type { Worker } from "@muster/contracts"
import * as Contracts from "@muster/contracts/team/inputs"
import { Workers } from "@muster/core"
import {
  adoptPane,
  annotateWorker,
  answerQuestion,
  approveDialog,
  closeTeam,
  listWorktrees,
  mergeTeam,
  messageTeam,
  pruneStopped,
  spawnTeam,
  syncTeam,
  workerView,
} from "@muster/core/team"
import { Effect } from "effect"
import { type Tool, withProgress } from "../tool.ts"
import { teamTool } from "./define.ts"
import type { TeamServices } from "./services.ts"

const acted = <E, R>(action: Effect.Effect<Worker, E, R>): Effect.Effect<object, E, R> =>
  Effect.map(action, (worker) => ({ success: true, session: workerView(worker) }))

/** The tools that change something. */
export const controlTools: ReadonlyArray<Tool<TeamServices>> = [
  teamTool({
    name: "spawn_workers",
    description:
      "Start coding agents as workers, each with a task (prompt or issue_id) and by default in a git worktree " +
      "of its own. Returns once they have started: follow with wait_idle_workers.",
    effect: "write",
    input: Contracts.SpawnWorkersInput,
    handle: (input, call) => withProgress(call, "Starting workers", spawnTeam(input)),
  }),
  teamTool({
    name: "message_workers",
    description:
      "Send a message to workers. A busy worker gets it when its turn ends. With wait_mode, the result has each " +
      "one's reply to this message, and comes early if one needs a person.",
    effect: "write",
    input: Contracts.MessageWorkersInput,
    handle: (input, call) => withProgress(call, "Waiting for workers", messageTeam(input)),
  }),
  teamTool({
    name: "annotate_worker",
    description: "Keep a note on a worker, shown in listings. The worker doesn't see it.",
    effect: "write",
    input: Contracts.AnnotateWorkerInput,
    handle: annotateWorker,
  }),
  teamTool({
    name: "interrupt_worker",
    description: "End a worker's running turn. It stays open, with its conversation.",
    effect: "destroy",
    input: Contracts.WorkerInput,
    handle: ({ session_id }) => acted(Effect.flatMap(Workers, ({ interrupt }) => interrupt(session_id))),
  }),
  teamTool({
    name: "retry_worker",
    description:
      "Have a worker go on after a turn that failed, was cut off or hit a usage limit. Any other is left alone.",
    effect: "write",
    input: Contracts.WorkerInput,
    handle: ({ session_id }) =>
      Effect.map(
        Effect.flatMap(Workers, ({ retry }) => retry(session_id)),
        (worker) => ({
          retried: worker !== undefined,
          session: worker && workerView(worker),
        }),
      ),
  }),
  teamTool({
    name: "withdraw_message",
    description: "Take a queued message back before it goes.",
    effect: "write",
    input: Contracts.WithdrawMessageInput,
    handle: ({ session_id, message_id }) =>
      acted(Effect.flatMap(Workers, ({ withdraw }) => withdraw(session_id, message_id ? [message_id] : "all"))),
  }),
  teamTool({
    name: "resume_worker",
    description:
      "Restart a stopped or closed worker in its conversation and worktree. A turn that was cut off isn't repeated.",
    effect: "write",
    input: Contracts.ResumeWorkerInput,
    handle: ({ session_id, hold }) => acted(Effect.flatMap(Workers, ({ resume }) => resume(session_id, { hold }))),
  }),
  teamTool({
    name: "answer_worker",
    description:
      'Answer the question that a worker is waiting on (waiting_for.kind is "question", or multiple is true).',
    effect: "write",
    input: Contracts.AnswerWorkerInput,
    handle: (input) => acted(answerQuestion(input)),
  }),
  teamTool({
    name: "approve_worker",
    description:
      "Allow, once, what a worker is waiting for: a tool call, or trusting its folder. Refused unless the user has " +
      "turned on the setting mcp.allow_permission_changes.",
    effect: "destroy",
    input: Contracts.DialogInput,
    handle: (input) => acted(approveDialog(input)),
  }),
  teamTool({
    name: "deny_worker",
    description: "Refuse what a worker is waiting for, which without a reason ends its turn.",
    effect: "write",
    input: Contracts.DenyWorkerInput,
    handle: ({ session_id, request_id, reason }) =>
      acted(Effect.flatMap(Workers, ({ deny }) => deny(session_id, { request: request_id, reason }))),
  }),
  teamTool({
    name: "merge_workers",
    description:
      "Merge workers' branches into their target, run the user's check on the result, and close them. After a " +
      "conflict or a failed check nothing has changed. Refused unless the user has turned on mcp.allow_merge.",
    effect: "destroy",
    input: Contracts.MergeWorkersInput,
    handle: (input, call) => withProgress(call, "Merging", mergeTeam(input)),
  }),
  teamTool({
    name: "sync_workers",
    description: "Bring the target branch's new commits into idle workers' branches.",
    effect: "write",
    input: Contracts.SyncWorkersInput,
    handle: (input, call) => withProgress(call, "Syncing", syncTeam(input)),
  }),
  teamTool({
    name: "close_workers",
    description:
      "End workers and remove their worktrees. Branches stay, and so does a worktree with uncommitted work. " +
      "A busy worker needs force.",
    effect: "destroy",
    input: Contracts.CloseWorkersInput,
    handle: closeTeam,
  }),
  teamTool({
    name: "prune_recovered_workers",
    description: "Close every stopped worker: those whose process is gone, as after a crash or a reboot.",
    effect: "destroy",
    input: Contracts.NoArguments,
    handle: () => pruneStopped,
  }),
  teamTool({
    name: "adopt_worker",
    description: "Make an agent that discover_workers found into a worker.",
    effect: "write",
    input: Contracts.AdoptWorkerInput,
    handle: adoptPane,
  }),
  teamTool({
    name: "list_worktrees",
    description: "List a repository's worker worktrees, and optionally remove the orphaned folders.",
    effect: "destroy",
    input: Contracts.ListWorktreesInput,
    handle: listWorktrees,
  }),
]

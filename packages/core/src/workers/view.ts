import {
  type Advice,
  advise,
  type Evidence,
  type QueuedMessage,
  type WaitingFor,
  type Worker,
  type WorkerRecord,
  type WorkerState,
} from "@muster/contracts"
import { hasEnded } from "../registry/states.ts"
import { isoTime } from "../time.ts"
import type { BasedWorktree } from "../worktrees/Worktrees.ts"
import { TASK_KEY } from "./names.ts"

export const worktreeOf = (record: WorkerRecord): BasedWorktree | null =>
  record.worktree_path === null || record.main_repo_path === null
    ? null
    : {
        path: record.worktree_path,
        repo: record.main_repo_path,
        branch: record.worktree_branch ?? "",
        base: record.worktree_base,
        target: record.worktree_target,
        start: record.worktree_start,
        ...(record.sandbox && { sandbox: true }),
      }

export interface Seen {
  readonly state: WorkerState
  readonly evidence: Evidence
  readonly waitingFor?: WaitingFor
  readonly queued: ReadonlyArray<QueuedMessage>
  readonly purpose?: string
  /** Its running turn's last sign of life, in epoch milliseconds. */
  readonly activeAt: number
}

export const toResume = (worker: Parameters<typeof advise>[1]): Advice =>
  advise("resume", worker, { to: "start it again" })

/** A foreground worker is its own terminal's to answer and to start. */
const adviceOn = (record: WorkerRecord, state: WorkerState, asked: WaitingFor | null): ReadonlyArray<Advice> => {
  if (record.mode === "foreground") return []
  if (state === "stopped") return [toResume(record)]
  if (asked === null) return record.last_error === null ? [] : (record.advice ?? [])
  return [...asked.answers, ...(record.mode === "terminal" ? ["attach"] : [])].map((action) =>
    advise(action, record, action === "answer" ? { args: ["OPTION"] } : {}),
  )
}

/** A record as callers see it. */
export const toWorker = (record: WorkerRecord, seen: Seen): Worker => {
  const worktree = worktreeOf(record)
  const activeAt = Math.max(Date.parse(record.last_activity), seen.activeAt)
  const waitingFor = seen.state === "waiting" ? (seen.waitingFor ?? record.waiting_for) : null
  const advice = adviceOn(record, seen.state, waitingFor)
  return {
    id: record.session_id,
    name: record.name,
    machine: null,
    agent: record.agent_type,
    mode: record.mode,
    ...(record.asks && { asks: true }),
    ...(record.sandbox && { sandbox: true }),
    state: seen.state,
    waitingFor,
    evidence: seen.evidence,
    cwd: record.project_path,
    project: record.project_root,
    sessionId: record.agent_session_id,
    transcriptPath: record.transcript_path,
    terminalId: record.terminal_id,
    worktree: worktree && { path: worktree.path, branch: worktree.branch, repo: worktree.repo },
    ...(record.worktree_target !== undefined && { target: record.worktree_target }),
    ...(seen.purpose !== undefined && { purpose: seen.purpose }),
    ...(record.port !== undefined && { port: record.port }),
    ...(record.budget_usd !== undefined && { budgetUsd: record.budget_usd }),
    swarm: record.swarm,
    ...(record.spawn_key?.startsWith(TASK_KEY) && { taskId: record.spawn_key.split(":")[1] }),
    ...(record.entered_worktree && { enteredWorktree: record.entered_worktree }),
    issueId: record.issue_id,
    note: record.coordinator_annotation,
    lastError: record.last_error,
    ...(advice.length > 0 && { advice }),
    ...(record.cause && { cause: record.cause }),
    ...(record.limit && { limit: { resetsAt: record.limit.resetsAt } }),
    ...(record.cut_off && { cutOff: true }),
    queued: seen.queued,
    stuck: seen.state === "busy" && record.open_turn !== null && record.stuck_turn === record.open_turn,
    createdAt: record.created_at,
    stateSince: record.state_since,
    lastActivityAt: isoTime(activeAt),
  }
}

const urgency = ({ state, stuck, lastError }: Worker): number =>
  state === "waiting" ? 0 : state === "closed" ? 3 : stuck || lastError !== null ? 1 : 2

/** Those that need a person, then those in trouble, then the rest in the order given. */
export const byUrgency = (workers: ReadonlyArray<Worker>): ReadonlyArray<Worker> =>
  workers.toSorted((a, b) => urgency(a) - urgency(b))

export const hasFinished = ({ state, queued }: Worker): boolean =>
  hasEnded({ state }) || (state === "idle" && queued.every(({ held }) => held))

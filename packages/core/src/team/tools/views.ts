import { fullName, type WaitingFor, type Worker } from "@muster/contracts"
import { type OldWords, oldWords } from "../../registry/oldWords.ts"
import { withHint } from "./advice.ts"

export type WaitingForView = Omit<WaitingFor, "requestId"> & { readonly request_id: string }

export const waitingForView = (waitingFor: WaitingFor | null): WaitingForView | null => {
  if (waitingFor === null) return null
  const { requestId, ...asked } = waitingFor
  return { ...asked, request_id: requestId }
}

/** Idle with nothing left to deliver: between two queued messages a worker has not finished. */
export const isDone = ({ state, queued }: Worker): boolean => state === "idle" && queued.every(({ held }) => held)

export const isInProject = ({ cwd, project }: Worker, part: string = ""): boolean =>
  cwd.includes(part) || project.includes(part)

/** A worker as claude-team's tools give it, under both its vocabularies, and then what it lacked. */
export const workerView = (worker: Worker): OldWords & Readonly<Record<string, unknown>> => ({
  session_id: worker.id,
  terminal_id: worker.terminalId,
  // A coordinator passes the name on as it is.
  name: fullName(worker),
  machine: worker.machine,
  project_path: worker.cwd,
  ...oldWords({ ...worker, state: worker.state === "idle" && !isDone(worker) ? "busy" : worker.state }),
  created_at: worker.createdAt,
  last_activity: worker.lastActivityAt,
  coordinator_annotation: worker.note,
  worktree_path: worker.worktree?.path ?? null,
  main_repo_path: worker.worktree?.repo ?? null,
  agent_type: worker.agent,
  coordinator_badge: worker.note,
  codex_jsonl_path: worker.agent === "codex" ? worker.transcriptPath : null,
  state: worker.state,
  waiting_for: waitingForView(worker.waitingFor),
  mode: worker.mode,
  agent_session_id: worker.sessionId,
  branch: worker.worktree?.branch ?? null,
  issue_id: worker.issueId,
  last_error: worker.lastError,
  ...withHint({ advice: worker.advice }),
  ...(worker.limit && { limit: { resets_at: worker.limit.resetsAt } }),
  queued_messages: worker.queued.length,
})

/** The result of a tool that did one thing to one worker. */
export const acted = (worker: Worker): object => ({ success: true, session: workerView(worker) })

/** At most `length` characters, then `...`. */
export const preview = (text: string, length: number = 200): string => {
  const characters = Array.from(text.slice(0, 2 * length + 1))
  return characters.length > length ? `${characters.slice(0, length).join("")}...` : text
}

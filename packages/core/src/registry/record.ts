import { WorkerId, WorkerRecord } from "@muster/contracts"
import { Either, Predicate, Record, Schema, SchemaAST } from "effect"
import type { Entry } from "../log/ledger.ts"

/** A whole record from the fields that are known. With no state given it is `stopped`. */
export const newRecord = (
  known: Pick<WorkerRecord, "session_id" | "created_at"> & Partial<WorkerRecord>,
): WorkerRecord => ({
  session_id: known.session_id,
  terminal_id: null,
  name: known.session_id,
  project_path: "",
  created_at: known.created_at,
  last_activity: known.created_at,
  coordinator_annotation: null,
  worktree_path: null,
  main_repo_path: null,
  agent_type: "claude",
  mode: "terminal",
  worker_state: "stopped",
  state_since: known.created_at,
  waiting_for: null,
  last_error: null,
  project_root: known.main_repo_path ?? known.project_path ?? "",
  worktree_branch: null,
  worktree_base: null,
  issue_id: null,
  swarm: null,
  agent_home: null,
  agent_session_id: null,
  transcript_path: null,
  transcript_offset: 0,
  open_turn: null,
  terminal_server: null,
  process: null,
  agent_process: null,
  adopted: false,
  ...Record.filter<string, unknown>(known, Predicate.isNotUndefined),
})

const textOf = (value: unknown): string | undefined => (Predicate.isString(value) && value !== "" ? value : undefined)

/** claude-team wrote its workers' times in local time with no zone, which is how `Date` reads such a time. */
const timeOf = (value: unknown): string | undefined => {
  // `Date` would guess at any other form, such as 03.02.2026.
  const time = Predicate.isString(value) && /^\d{4}-\d\d-\d\d/.test(value) ? Date.parse(value) : NaN
  return Number.isNaN(time) ? undefined : new Date(time).toISOString()
}

/** Our fields, from those of claude-team and its successor. */
const translated = (entry: Entry): Entry & { readonly created_at: string } => {
  const terminal = textOf(entry.terminal_id)
  const rollout = textOf(entry.codex_jsonl_path)
  const createdAt = timeOf(entry.created_at) ?? timeOf(entry.state_since) ?? new Date(0).toISOString()
  const seen = [createdAt, timeOf(entry.last_activity), timeOf(entry.last_event_ts)].filter(Predicate.isString)
  return {
    ...entry,
    name: textOf(entry.name),
    terminal_id: terminal === undefined || terminal.includes(":") ? terminal : `iterm:${terminal}`,
    project_path: textOf(entry.project_path) ?? entry.project,
    project_root: entry.project_root ?? entry.main_repo_path ?? entry.project_path ?? entry.project,
    created_at: createdAt,
    last_activity: seen.sort().at(-1),
    state_since: timeOf(entry.state_since),
    coordinator_annotation: entry.coordinator_annotation ?? entry.coordinator_badge,
    issue_id: entry.issue_id ?? entry.bead,
    // It named each branch after its worktree's folder.
    worktree_branch: entry.worktree_branch ?? textOf(entry.worktree_path)?.split("/").at(-1),
    agent_session_id:
      entry.agent_session_id ?? entry.claude_session_id ?? rollout?.match(/([\da-f-]{36})\.jsonl$/)?.[1],
    transcript_path: entry.transcript_path ?? rollout,
  }
}

const repaired = (id: string, entry: Entry): WorkerRecord => {
  const given = translated(entry)
  const valid = SchemaAST.getPropertySignatures(WorkerRecord.ast)
    .map(({ name, type }) => [String(name), given[String(name)], Schema.make(type)] as const)
    .filter(([, value, schema]) => Schema.is(schema)(value))
  const defaults = newRecord({ session_id: WorkerId.make(id), created_at: given.created_at })
  return Schema.validateSync(WorkerRecord)({ ...defaults, ...Object.fromEntries(valid), session_id: id })
}

/** The record that an entry holds; a missing or wrong field gets its default. */
export const recordOf = (id: string, entry: Entry): WorkerRecord =>
  Either.getOrElse(Schema.validateEither(WorkerRecord)(entry), () => repaired(id, entry))

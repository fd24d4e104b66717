import { DEFAULT_AGENT, WorkerId, WorkerRecord } from "@muster/contracts"
import { Either, Predicate, Record, Schema, SchemaAST } from "effect"
import type { Entry } from "../log/ledger.ts"
import { translated } from "./oldWords.ts"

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
  agent_type: DEFAULT_AGENT,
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

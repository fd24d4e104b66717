import { Option, Schema } from "effect"
import { parseJson } from "../../system/lines.ts"
import { isoTime } from "../../time.ts"
import { keyOf } from "../earlier.ts"
import { isFinished, isOnForge, nameKey, offeredOn, rankOf, TaskRecord } from "../record.ts"

/** A task as a row of `muster_tasks`. */

export type SqlParameter = string | number | null
export type SqlRow = ReadonlyArray<unknown>

/** The columns that say where a task stands. */
export const standingOf = (record: TaskRecord): Readonly<Record<string, SqlParameter>> => ({
  revision: record.version,
  state: record.state,
  state_since: record.stateSince,
  finished_at: isFinished(record) ? record.stateSince : null,
  holder: record.holder,
  attempts: record.attempts,
  leftovers: record.leftovers.length,
  on_forge: Number(isOnForge(record)),
  offered_on: offeredOn(record),
})

export const columnsOf = (
  record: TaskRecord,
  toJson: (value: unknown) => string,
): Readonly<Record<string, SqlParameter>> => ({
  id: record.id,
  name_key: nameKey(record.name),
  project: record.project,
  agent: record.agent,
  priority: rankOf(record),
  needs: JSON.stringify(record.after.map(keyOf)),
  source: record.source?.file ?? null,
  issue: record.issue?.url ?? null,
  stacked: Number(record.stack === true),
  ...standingOf(record),
  record: toJson(record),
})

/** What `recordOf` takes: these numbers, and then these texts. */
export const NUMBERS = ["revision", "attempts"]
export const TEXTS = ["id", "state", "state_since", "holder", "needs", "name_key", "project", "agent", "record"]

const decodeRecord = Schema.decodeUnknownOption(Schema.parseJson(Schema.Object))
const decodeTask = Schema.decodeUnknownOption(TaskRecord)
const decodeNeeds = Schema.decodeUnknownOption(Schema.parseJson(Schema.Array(Schema.String)))

/** As much of the prompt as is left. The rest of the record may hold secrets, in `env`. */
const promptIn = (json: string): string => {
  const [, written = ""] = /"prompt":"((?:[^"\\]|\\[^u]|\\u\w{4}){0,10000})/.exec(json) ?? []
  return String(parseJson(`"${written}"`) ?? "")
}

const standIn = (row: SqlRow): TaskRecord => {
  const [id = "", stored, since = "", , , name = "", project = "", agent, json = ""] = row.slice(2).map(String)
  const state = stored === "merged" || stored === "cancelled" ? stored : "failed"
  const stateSince = isoTime(Date.parse(since) || 0)
  const damage = `Its row in the backlog (id ${id}) is damaged, or was written by a later version of muster.`
  return {
    isDamaged: true,
    id,
    version: Number(row[0]),
    name,
    prompt: promptIn(json),
    after: [],
    priority: 0,
    project,
    dir: ".",
    into: "?",
    agent: agent || "?",
    spawn: {},
    autoMerge: false,
    createdAt: stateSince,
    position: 0,
    state,
    stateSince,
    holder: null,
    attempts: Number(row[1]),
    work: null,
    commit: null,
    error: state === "failed" ? damage : null,
    advice: state === "failed" ? [{ action: "task cancel", task: name, to: "give it up" }] : undefined,
    detail: state === "failed" ? null : damage,
    resetsAt: null,
    landings: [],
    leftovers: [],
  }
}

/** A claim changes columns only, so those come before the same fields of `record`. */
export const recordOf = (row: SqlRow): TaskRecord => {
  const [version, attempts, id, state, stateSince, holder, needs, , , , json] = row
  return decodeRecord(json).pipe(
    Option.flatMap((record) => decodeTask({ ...record, id, version, state, stateSince, holder, attempts })),
    Option.filter(() => Option.isSome(decodeNeeds(needs))),
    Option.getOrElse(() => standIn(row)),
  )
}

import { TaskStoreError } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { isFinished, nameKey, TaskRecord } from "../record.ts"
import type { ReadyQuery, TaskQuery, TaskStoreService } from "../TaskStore.ts"

/** The store on any SQL database. Each method is one statement, so no transaction is ever left open. */

export type SqlParameter = string | number | null
export type SqlRow = ReadonlyArray<unknown>

/** Runs a statement whose parameters are `$1`, `$2`… */
export type RunSql = (
  sql: string,
  parameters: ReadonlyArray<SqlParameter>,
) => Effect.Effect<ReadonlyArray<SqlRow>, TaskStoreError>

/** What the databases spell differently. */
export interface Dialect {
  /** The type of a primary key that counts up. */
  readonly counter: string
  /** A table `item` of a JSON array's objects, or of its strings, in a column `value`. */
  readonly objects: (json: string) => string
  readonly strings: (json: string) => string
  /** Ends a SELECT, so that two at once choose different rows. */
  readonly skipLocked: string
  /** Epoch milliseconds. */
  readonly now: string
}

/** One script for each version of the tables. A released one is never changed. */
export const migrations = ({ counter }: Dialect): ReadonlyArray<string> => [
  `CREATE TABLE muster_tasks (
     seq ${counter}, id text NOT NULL UNIQUE, version integer NOT NULL, name_key text NOT NULL, project text NOT NULL,
     agent text NOT NULL, priority integer NOT NULL, needs text NOT NULL, state text NOT NULL,
     state_since text NOT NULL, finished_at text, holder text, attempts integer NOT NULL, leftovers integer NOT NULL,
     record text NOT NULL);
   CREATE UNIQUE INDEX muster_tasks_open_name ON muster_tasks (name_key) WHERE finished_at IS NULL;
   CREATE INDEX muster_tasks_name ON muster_tasks (name_key);
   CREATE INDEX muster_tasks_finished ON muster_tasks (finished_at);
   CREATE INDEX muster_tasks_queue ON muster_tasks (priority DESC, seq) WHERE state = 'queued' AND holder IS NULL;
   CREATE INDEX muster_tasks_held ON muster_tasks (holder) WHERE holder IS NOT NULL AND finished_at IS NULL;
   CREATE INDEX muster_tasks_leftovers ON muster_tasks (leftovers) WHERE leftovers > 0;
   CREATE TABLE muster_runners (
     machine text NOT NULL, project text NOT NULL, name text NOT NULL, seen_at bigint NOT NULL,
     PRIMARY KEY (machine, project))`,
]

export const TOO_NEW = "a later version of muster made its tables, so update this one"

/** A claim changes columns only, so those come before the same fields of `record`. */
const READ = "record, version, state, state_since, holder, attempts"

const columnsOf = (record: TaskRecord): Readonly<Record<string, SqlParameter>> => ({
  id: record.id,
  version: record.version,
  name_key: nameKey(record.name),
  project: record.project,
  agent: record.agent,
  priority: record.priority,
  needs: JSON.stringify(record.after.map(({ id }) => id)),
  state: record.state,
  state_since: record.stateSince,
  finished_at: isFinished(record) ? record.stateSince : null,
  holder: record.holder,
  attempts: record.attempts,
  leftovers: record.leftovers.length,
  record: JSON.stringify(record),
})

const decodeRecord = Schema.decodeUnknownSync(TaskRecord)

const recordsOf = (rows: ReadonlyArray<SqlRow>): Effect.Effect<ReadonlyArray<TaskRecord>, TaskStoreError> =>
  Effect.try({
    try: () =>
      rows.map(([json, version, state, stateSince, holder, attempts]) =>
        decodeRecord({ ...JSON.parse(String(json)), version, state, stateSince, holder, attempts }),
      ),
    catch: () =>
      new TaskStoreError({
        message: "A task in the backlog is damaged, or was written by a later version of muster.",
        isPassing: false,
      }),
  })

/** Takes a value as a parameter, and gives its place in the statement. */
type Bind = (value: SqlParameter) => string

export const makeSqlStore = (run: RunSql, dialect: Dialect, isShared: boolean): TaskStoreService => {
  const statement = (write: (bind: Bind) => string): Effect.Effect<ReadonlyArray<SqlRow>, TaskStoreError> =>
    Effect.suspend(() => {
      const parameters: Array<SqlParameter> = []
      const sql = write((value) => `$${parameters.push(value)}`)
      return run(sql, parameters)
    })
  const among = (bind: Bind, values: ReadonlyArray<string>): string =>
    `(SELECT value FROM ${dialect.strings(bind(JSON.stringify(values)))})`
  const allOf = (...conditions: ReadonlyArray<string | false | undefined>): string =>
    ["TRUE", ...conditions].filter(Boolean).join(" AND ")

  const where = (bind: Bind, { ids, names, project, states, open, finished, heldBy }: TaskQuery): string =>
    allOf(
      ids && `id IN ${among(bind, ids)}`,
      names && `name_key IN ${among(bind, names.map(nameKey))}`,
      project !== undefined && `project = ${bind(project)}`,
      states && `state IN ${among(bind, states)}`,
      open && "finished_at IS NULL",
      finished && `finished_at >= ${bind(finished.since ?? "")}`,
      heldBy !== undefined && `((holder = ${bind(heldBy)} AND finished_at IS NULL) OR leftovers > 0)`,
    )

  const ready = (bind: Bind, { project, exceptAgents }: ReadyQuery, count: number): string =>
    `SELECT seq FROM muster_tasks task WHERE ${allOf(
      "state = 'queued' AND holder IS NULL",
      project !== undefined && `project = ${bind(project)}`,
      exceptAgents.length > 0 && `agent NOT IN ${among(bind, exceptAgents)}`,
      `NOT EXISTS (SELECT 1 FROM ${dialect.strings("task.needs")}
         WHERE (SELECT state FROM muster_tasks other WHERE other.id = item.value) <> 'merged')`,
    )} ORDER BY priority DESC, seq LIMIT ${bind(count)}`

  return {
    isShared: Effect.succeed(isShared),
    add: (records) => {
      const rows = records.map(columnsOf)
      const columns = Object.entries(rows[0] ?? {})
      const values = columns.map(([name, value]) =>
        typeof value === "number" ? `CAST(value ->> '${name}' AS integer)` : `value ->> '${name}'`,
      )
      const insert = (bind: Bind): string =>
        `INSERT INTO muster_tasks (${columns.map(([name]) => name).join()})
         SELECT ${values.join()} FROM ${dialect.objects(bind(JSON.stringify(rows)))} RETURNING 1`
      return rows.length === 0 ? Effect.void : Effect.asVoid(statement(insert))
    },
    list: (query) =>
      statement((bind) => {
        const last = query.finished?.last
        const limit = last === undefined ? "" : `ORDER BY finished_at DESC LIMIT ${bind(last)}`
        const first = query.first === undefined ? "" : `LIMIT ${bind(query.first)}`
        // The sum keeps SQLite from reading the whole table to save itself the sorting.
        return `SELECT ${READ} FROM (SELECT * FROM muster_tasks WHERE ${where(bind, query)} ${limit}) found ORDER BY seq + 0 ${first}`
      }).pipe(
        Effect.flatMap(recordsOf),
        Effect.map((records) =>
          records.filter(
            (record) =>
              query.heldBy === undefined ||
              (record.holder === query.heldBy && !isFinished(record)) ||
              record.leftovers.some(({ holder }) => holder === query.heldBy),
          ),
        ),
      ),
    update: (record) =>
      statement((bind) => {
        const columns = Object.entries(columnsOf({ ...record, version: record.version + 1 }))
        return `UPDATE muster_tasks SET ${columns.map(([name, value]) => `${name} = ${bind(value)}`).join()}
                WHERE id = ${bind(record.id)} AND version = ${bind(record.version)} RETURNING 1`
      }).pipe(Effect.map((rows) => rows.length > 0)),
    hasReady: (query) => statement((bind) => ready(bind, query, 1)).pipe(Effect.map((rows) => rows.length > 0)),
    claim: (query, { machine, count, at }) =>
      statement(
        (bind) =>
          `WITH chosen AS MATERIALIZED (${ready(bind, query, count)} ${dialect.skipLocked})
           UPDATE muster_tasks SET state = 'running', state_since = ${bind(at)}, holder = ${bind(machine)},
             attempts = attempts + 1, version = version + 1
           WHERE seq IN (SELECT seq FROM chosen) RETURNING ${READ}`,
      ).pipe(Effect.flatMap(recordsOf)),
    beat: ({ machine, project, name }) =>
      statement(
        (bind) =>
          `INSERT INTO muster_runners VALUES (${bind(machine)}, ${bind(project)}, ${bind(name)}, ${dialect.now})
           ON CONFLICT (machine, project) DO UPDATE SET name = excluded.name, seen_at = excluded.seen_at RETURNING 1`,
      ).pipe(Effect.asVoid),
    runners: statement(() => `SELECT machine, project, name, ${dialect.now} - seen_at FROM muster_runners`).pipe(
      Effect.map((rows) =>
        rows.map(([machine, project, name, quiet]) => ({
          machine: String(machine),
          project: String(project),
          name: String(name),
          quietMs: Number(quiet),
        })),
      ),
    ),
  }
}

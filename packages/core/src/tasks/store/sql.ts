import { TaskStoreError } from "@muster/contracts"
import { Effect } from "effect"
import { keyOf } from "../earlier.ts"
import { isFinished, nameKey, type TaskRecord } from "../record.ts"
import type { ReadyQuery, TaskQuery, TaskStoreService } from "../TaskStore.ts"
import { columnsOf, NUMBERS, recordOf, type SqlParameter, type SqlRow, standingOf, TEXTS } from "./rows.ts"

/** The store on any SQL database. Each write is one statement, so no transaction is ever left open. */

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
  /** Whether `strings` can read this, which may be damaged. */
  readonly isStrings: (json: string) => string
  /** Reads a column as text, whatever is in it. */
  readonly text: (column: string) => string
  /** Writes JSON so that the database holds any text in it. */
  readonly json: (value: unknown) => string
  /** The function that gives the place of its second argument in its first. */
  readonly find: string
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
  // The new name makes every statement fail of a 0.2.0 that is connected already, and would merge past the gate.
  `ALTER TABLE muster_tasks RENAME version TO revision;
   ALTER TABLE muster_tasks ADD source text;
   CREATE INDEX muster_tasks_source ON muster_tasks (source) WHERE source IS NOT NULL;
   CREATE INDEX muster_tasks_unmerged ON muster_tasks (id) WHERE state <> 'merged';
   ALTER TABLE muster_tasks ADD issue text;
   ALTER TABLE muster_tasks ADD on_forge integer;
   ALTER TABLE muster_tasks ADD stacked integer;
   ALTER TABLE muster_tasks ADD offered_on text;
   CREATE INDEX muster_tasks_issue ON muster_tasks (issue) WHERE issue IS NOT NULL;
   CREATE INDEX muster_tasks_on_forge ON muster_tasks (on_forge) WHERE on_forge = 1;
   CREATE INDEX muster_tasks_stacked ON muster_tasks (stacked) WHERE stacked = 1`,
]

export const TOO_NEW = "a later version of muster made its tables, so update this one"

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

  const read = [...NUMBERS.map((name) => `CAST(${name} AS integer)`), ...TEXTS.map(dialect.text)].join()
  const records = (write: (bind: Bind) => string): Effect.Effect<ReadonlyArray<TaskRecord>, TaskStoreError> =>
    Effect.map(statement(write), (rows) => rows.map(recordOf))
  /** `item.value` is an id, or the first and the last of a span with a slash between them. */
  const isCovered = `other.id BETWEEN substr(item.value, 1, ${dialect.find}(item.value || '/', '/') - 1)
    AND substr(item.value, ${dialect.find}(item.value, '/') + 1)`
  const covered = (bind: Bind, within: TaskRecord["after"]): string =>
    `(SELECT other.seq FROM ${dialect.strings(bind(JSON.stringify(within.map(keyOf))))}
      CROSS JOIN muster_tasks other WHERE ${isCovered})`

  const where = (
    bind: Bind,
    { ids, within, source, issues, onForge, stacked, names, project, states, open, finished, heldBy }: TaskQuery,
  ): string =>
    allOf(
      ids && `id IN ${among(bind, ids)}`,
      within && `seq IN ${covered(bind, within)}`,
      source !== undefined && `source = ${bind(source)}`,
      issues && `issue IN ${among(bind, issues)}`,
      onForge && "on_forge = 1",
      stacked && "stacked = 1",
      names && `name_key IN ${among(bind, names.map(nameKey))}`,
      project !== undefined && `project = ${bind(project)}`,
      states && `state IN ${among(bind, states)}`,
      open && "finished_at IS NULL",
      finished && `finished_at >= ${bind(finished.since ?? "")}`,
      heldBy !== undefined && `((holder = ${bind(heldBy)} AND finished_at IS NULL) OR leftovers > 0)`,
    )

  const ready = (
    bind: Bind,
    { project, exceptAgents, machine }: ReadyQuery,
    count: number,
    except: ReadonlyArray<string>,
  ): string =>
    `FROM muster_tasks task WHERE ${allOf(
      "state = 'queued' AND holder IS NULL",
      project !== undefined && `project = ${bind(project)}`,
      exceptAgents.length > 0 && `agent NOT IN ${among(bind, exceptAgents)}`,
      except.length > 0 && `id NOT IN ${among(bind, except)}`,
      `CASE WHEN ${dialect.isStrings("task.needs")} THEN NOT EXISTS (SELECT 1 FROM ${dialect.strings("task.needs")}
         WHERE (SELECT other.id FROM muster_tasks other WHERE ${isCovered} AND other.state <> 'merged'
           AND (task.stacked = 1 AND other.project = task.project AND other.offered_on = ${bind(machine ?? null)}) IS NOT TRUE
           ORDER BY other.id LIMIT 1) IS NOT NULL) ELSE FALSE END`,
    )} ORDER BY priority DESC, seq LIMIT ${bind(count)}`

  /** Looks past the damaged tasks at the head of the queue. They stay queued, as a later muster may read them. */
  const peek = Effect.fnUntraced(function* (query: ReadyQuery, count: number) {
    const damaged = new Set<string>()
    for (;;) {
      const next = yield* records((bind) => `SELECT ${read} ${ready(bind, query, count, [...damaged])}`)
      const known = damaged.size
      for (const { id, isDamaged } of next) if (isDamaged) damaged.add(id)
      if (damaged.size === known) return { hasSound: next.some(({ isDamaged }) => !isDamaged), damaged: [...damaged] }
    }
  })

  const claim: TaskStoreService["claim"] = Effect.fnUntraced(function* (query, { machine, count, at }) {
    const { hasSound, damaged } = yield* peek(query, count)
    if (!hasSound) return []
    const claimed = yield* records(
      (bind) =>
        `WITH chosen AS MATERIALIZED (SELECT seq ${ready(bind, query, count, damaged)} ${dialect.skipLocked})
         UPDATE muster_tasks SET state = 'running', state_since = ${bind(at)}, holder = ${bind(machine)},
           attempts = attempts + 1, revision = revision + 1
         WHERE seq IN (SELECT seq FROM chosen) RETURNING ${read}`,
    )
    return claimed.filter(({ isDamaged }) => !isDamaged)
  })

  const update: TaskStoreService["update"] = Effect.fnUntraced(function* (record) {
    if (record.isDamaged && record.state !== "cancelled") {
      const advice = [{ action: "task cancel", task: record.name, to: "give it up, so that it can be added again" }]
      return yield* new TaskStoreError({ message: `${record.name} is damaged.`, advice, isPassing: false })
    }
    // What is left of a damaged record is kept.
    const next = { ...record, version: record.version + 1 }
    const columns = Object.entries(record.isDamaged ? standingOf(next) : columnsOf(next, dialect.json))
    const rows = yield* statement(
      (bind) =>
        `UPDATE muster_tasks SET ${columns.map(([name, value]) => `${name} = ${bind(value)}`).join()}
         WHERE id = ${bind(record.id)} AND CAST(revision AS integer) = ${bind(record.version)} RETURNING 1`,
    )
    return rows.length > 0
  })

  return {
    isShared: Effect.succeed(isShared),
    add: (records) => {
      const rows = records.map((record) => columnsOf(record, dialect.json))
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
      records((bind) => {
        const last = query.finished?.last
        const limit = last === undefined ? "" : `ORDER BY finished_at DESC LIMIT ${bind(last)}`
        const first = query.first === undefined ? "" : `LIMIT ${bind(query.first)} OFFSET ${bind(query.skip ?? 0)}`
        // The sum keeps SQLite from reading the whole table to save itself the sorting.
        return `SELECT ${read} FROM (SELECT * FROM muster_tasks WHERE ${where(bind, query)} ${limit}) found ORDER BY seq + 0 ${first}`
      }).pipe(
        Effect.map((found) =>
          found.filter(
            (record) =>
              query.heldBy === undefined ||
              (record.holder === query.heldBy && !isFinished(record)) ||
              record.leftovers.some(({ holder }) => holder === query.heldBy),
          ),
        ),
      ),
    update,
    hasReady: (query) => Effect.map(peek(query, 1), ({ hasSound }) => hasSound),
    claim,
    beat: ({ machine, project, name }) =>
      statement(
        (bind) =>
          `INSERT INTO muster_runners VALUES (${bind(machine)}, ${bind(project)}, ${bind(name)}, ${dialect.now})
           ON CONFLICT (machine, project) DO UPDATE SET name = excluded.name, seen_at = excluded.seen_at RETURNING 1`,
      ).pipe(Effect.asVoid),
    runners: statement(() => `SELECT machine, project, name, abs(${dialect.now} - seen_at) FROM muster_runners`).pipe(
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

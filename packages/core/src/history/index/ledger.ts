import { AgentName, type AgentSessionScanError, type FileError } from "@muster/contracts"
import { Effect, Exit, Schema, type Scope } from "effect"
import type { Head, TranscriptFile } from "../../agents/AgentHistory.ts"
import { number, string } from "../../agents/json.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { type Database, SqliteError } from "../../system/Sqlite.ts"
import { stampOf } from "../../system/stamp.ts"
import { type HistoryBase, listTranscripts, makeSkips, type StoredFile, withInfo } from "../scan/inventory.ts"
import type { IndexOptions } from "../SessionIndex.ts"

/** Which transcripts a database has read, and how far. */
export const LEDGER_TABLE = `CREATE TABLE files (
  id INTEGER PRIMARY KEY, path TEXT, stamp TEXT, agent TEXT, session TEXT, parent TEXT, cwd TEXT, began REAL, progress TEXT
)`

/** Taking up a file costs as much as reading so many of its bytes. */
const BYTES_PER_FILE = 32 * 2 ** 10

export interface IndexedFile {
  readonly id: number
  readonly agent: AgentName
  readonly session: string
  readonly parent: string | null
  readonly cwd: string | null
  readonly began: number
}

/** A transcript that is new or has changed. */
export interface Job extends StoredFile {
  readonly id: number
  /** How far it was read before. */
  readonly progress: string | undefined
  /** About how much there is to read. */
  readonly bytes: number
}

/** Stores what a transcript holds beyond its job's progress, and gives the new progress. `at` is its place in its batch. */
export type Take = (
  job: Job,
  at: number,
) => Effect.Effect<{ readonly head: Head | undefined; readonly progress: string }, FileError, FileReader>

export interface Reader {
  /** How many batches it prepares at a time. */
  readonly concurrency: number
  /** A batch is one transaction, so a killed build loses no more reading than this. */
  readonly bytesPerBatch: number
  /** Does the work that needs no database. */
  readonly prepare: (batch: ReadonlyArray<Job>) => Effect.Effect<Take, never, FileReader>
}

/** What one database keeps of each transcript. */
export interface Digest {
  readonly wants: (file: TranscriptFile) => boolean
  /** Gets ready to read about so many bytes. */
  readonly begin: (bytes: number) => Effect.Effect<Reader, never, Scope.Scope>
  readonly forget: (id: number) => void
}

/** Reads what we stored ourselves. Anything else there means that the database is damaged. */
export const stored = <A, I>(schema: Schema.Schema<A, I>): ((value: unknown) => A) => {
  const decode = Schema.decodeUnknownOption(schema)
  return (value) => {
    const decoded = decode(value)
    if (decoded._tag === "None") throw new SqliteError({ message: "it holds a damaged value" })
    return decoded.value
  }
}

const storedRows = stored(Schema.parseJson())

/** One JSON text crosses from SQLite several times faster than its rows would. */
const rowsOf = (database: Database, columns: string): ReadonlyArray<ReadonlyArray<unknown>> => {
  const rows = storedRows(database.all(`SELECT json_group_array(json_array(${columns})) FROM files`)[0]?.[0])
  return Array.isArray(rows) ? rows : []
}

export const FILE_COLUMNS = "files.id, agent, session, parent, cwd, began"

export const toIndexedFile = ([id, agent, session, parent, cwd, began]: ReadonlyArray<unknown>): IndexedFile => ({
  id: number(id) ?? 0,
  agent: AgentName.literals.find((name) => name === agent) ?? stored(AgentName)(agent),
  session: string(session) ?? "",
  parent: string(parent) ?? null,
  cwd: string(cwd) ?? null,
  began: number(began) ?? 0,
})

export const indexedFiles = (database: Database): ReadonlyArray<IndexedFile> =>
  rowsOf(database, FILE_COLUMNS).map(toIndexedFile)

const inTransaction = <E, R>(database: Database, work: Effect.Effect<void, E, R>): Effect.Effect<void, E, R> =>
  Effect.acquireUseRelease(
    Effect.sync(() => database.exec("BEGIN")),
    () => work,
    (_, exit) =>
      Exit.isSuccess(exit)
        ? Effect.sync(() => database.exec("COMMIT"))
        : // After some failures SQLite has rolled back already.
          Effect.ignoreLogged(Effect.try(() => database.exec("ROLLBACK"))),
  )

const batchesOf = (jobs: ReadonlyArray<Job>, size: number): ReadonlyArray<ReadonlyArray<Job>> => {
  const batches: Array<Array<Job>> = []
  let bytes = Infinity
  for (const job of jobs) {
    if (bytes >= size) bytes = (batches.push([]), 0)
    batches.at(-1)?.push(job)
    bytes += job.bytes + BYTES_PER_FILE
  }
  return batches
}

const drop = (database: Database, digest: Digest, id: number): void => {
  digest.forget(id)
  database.run("DELETE FROM files WHERE id = ?", id)
}

const note = (database: Database, { id, file, info }: Job, head: Head | undefined, progress: string): void => {
  const { id: session = file.id, parent = null, cwd = null, began = info.mtimeMs } = head ?? {}
  const row = [id, file.path, stampOf(info), file.agent, session, parent, cwd, began, progress]
  database.run("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", ...row)
}

/** Compares the files with what the database knows of them. */
const plan = (database: Database, present: ReadonlyArray<StoredFile>): { jobs: Array<Job>; gone: Array<number> } => {
  const unseen = new Map(rowsOf(database, "path, id, stamp").map((row) => [row[0], row]))
  const changed = present.flatMap(({ file, info }) => {
    const [, id, stamp = "0"] = unseen.get(file.path) ?? []
    unseen.delete(file.path)
    return stamp === stampOf(info) ? [] : [{ file, info, id, bytes: Math.abs(info.size - parseInt(String(stamp))) }]
  })
  let lastId = Number(database.all("SELECT max(id) FROM files")[0]?.[0])
  const progressOf = (id: number | undefined): string | undefined =>
    id === undefined ? id : string(database.all("SELECT progress FROM files WHERE id = ?", id)[0]?.[0])
  return {
    // The largest go first, so that threads end together. FTS5 is fastest with rising ids.
    jobs: changed
      .sort((a, b) => b.bytes - a.bytes)
      .map(({ id, ...job }) => ({ ...job, id: number(id) ?? ++lastId, progress: progressOf(number(id)) })),
    gone: [...unseen.values()].map(([, id]) => Number(id)),
  }
}

/** Brings a database up to date with the transcripts, reading only those that changed. */
export const catchUp = (
  database: Database,
  digest: Digest,
  { onProgress }: IndexOptions,
): Effect.Effect<void, AgentSessionScanError, HistoryBase> =>
  Effect.gen(function* () {
    const skips = makeSkips()
    const present = yield* withInfo((yield* listTranscripts(skips, { subagents: true })).filter(digest.wants), skips)
    if (skips.count > 0) yield* Effect.logWarning(`Left out ${skips.count} files or folders that can't be read.`)
    const { jobs, gone } = plan(database, present)
    const dropGone = Effect.sync(() => gone.forEach((id) => drop(database, digest, id)))
    if (gone.length > 0) yield* inTransaction(database, dropGone)

    const total = jobs.reduce((sum, { bytes }) => sum + bytes, 0)
    const reader = yield* digest.begin(total)
    let done = 0
    const store = (take: Take) => (job: Job, at: number) =>
      take(job, at).pipe(
        Effect.map(({ head, progress }) => note(database, job, head, progress)),
        Effect.catchAll(({ message }) =>
          Effect.map(Effect.logWarning(`${message} It is left out.`), () => drop(database, digest, job.id)),
        ),
        Effect.map(() => onProgress?.((done += job.bytes), total)),
      )
    const alone = (yield* Effect.makeSemaphore(1)).withPermits(1)
    const run = Effect.fnUntraced(function* (batch: ReadonlyArray<Job>, position: number) {
      // Reads are synchronous: let timers, signals and sockets have their turn.
      if (position > 0) yield* Effect.sleep(0)
      const take = yield* reader.prepare(batch)
      yield* alone(inTransaction(database, Effect.forEach(batch, store(take), { discard: true })))
    })
    yield* Effect.forEach(batchesOf(jobs, reader.bytesPerBatch), run, {
      concurrency: reader.concurrency,
      discard: true,
    })
  }).pipe(Effect.scoped)

import { AgentName, type AgentSessionScanError, type FileError } from "@muster/contracts"
import { Effect, Exit, Schema } from "effect"
import type { TranscriptFile } from "../../agents/AgentHistory.ts"
import { number, string } from "../../agents/json.ts"
import type { FileInfo, FileReader } from "../../system/FileReader.ts"
import { type Database, SqliteError } from "../../system/Sqlite.ts"
import { openTranscript, type Transcript } from "../conversation/transcript.ts"
import { type HistoryBase, listTranscripts, makeSkips, type StoredFile, withInfo } from "../scan/inventory.ts"
import type { IndexOptions } from "../SessionIndex.ts"

/** Which transcripts a database has read, and how far. */
export const LEDGER_TABLE = `CREATE TABLE files (
  id INTEGER PRIMARY KEY, path TEXT, stamp TEXT, agent TEXT, session TEXT, parent TEXT, cwd TEXT, began REAL, progress TEXT
)`

/** A killed build loses at most so much reading. */
const BYTES_PER_COMMIT = 32 * 2 ** 20

export interface IndexedFile {
  readonly id: number
  readonly agent: AgentName
  readonly session: string
  readonly parent: string | null
  readonly cwd: string | null
  readonly began: number
}

/** What one database keeps of each transcript. */
export interface Digest {
  readonly wants: (file: TranscriptFile) => boolean
  /** Stores what the transcript holds beyond `progress`, and gives the new progress. */
  readonly read: (
    id: number,
    transcript: Transcript,
    info: FileInfo,
    progress: string | undefined,
  ) => Effect.Effect<string, FileError, FileReader>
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

const stampOf = ({ identity, size, mtimeNs }: FileInfo): string => `${size} ${mtimeNs} ${identity}`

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

interface Job extends StoredFile {
  readonly id: number
  readonly bytes: number
}

const batchesOf = (jobs: ReadonlyArray<Job>): ReadonlyArray<ReadonlyArray<Job>> => {
  const batches: Array<Array<Job>> = []
  let bytes = Infinity
  for (const job of jobs) {
    if (bytes >= BYTES_PER_COMMIT) bytes = (batches.push([]), 0)
    batches.at(-1)?.push(job)
    bytes += job.bytes
  }
  return batches
}

const drop = (database: Database, digest: Digest, id: number): void => {
  digest.forget(id)
  database.run("DELETE FROM files WHERE id = ?", id)
}

const take = (database: Database, digest: Digest, { id, file, info }: Job): Effect.Effect<void, never, FileReader> =>
  Effect.gen(function* () {
    const transcript = yield* openTranscript(file)
    const before = string(database.all("SELECT progress FROM files WHERE id = ?", id)[0]?.[0])
    const progress = yield* digest.read(id, transcript, info, before)
    const { id: session = file.id, parent = null, cwd = null, began = info.mtimeMs } = transcript.head ?? {}
    const row = [id, file.path, stampOf(info), file.agent, session, parent, cwd, began, progress]
    database.run("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", ...row)
  }).pipe(
    Effect.catchAll(({ message }) =>
      Effect.andThen(Effect.logWarning(`${message} It is left out.`), () => drop(database, digest, id)),
    ),
  )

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

    const unseen = new Map(rowsOf(database, "path, id, stamp").map((row) => [row[0], row]))
    let lastId = Number(database.all("SELECT max(id) FROM files")[0]?.[0])
    const jobs: Array<Job> = []
    for (const { file, info } of present) {
      const [, id, stamp = "0"] = unseen.get(file.path) ?? []
      unseen.delete(file.path)
      if (stamp === stampOf(info)) continue
      jobs.push({ file, info, id: number(id) ?? ++lastId, bytes: Math.abs(info.size - parseInt(String(stamp))) })
    }
    const dropGone = Effect.sync(() => unseen.forEach(([, id]) => drop(database, digest, Number(id))))
    if (unseen.size > 0) yield* inTransaction(database, dropGone)

    const total = jobs.reduce((sum, { bytes }) => sum + bytes, 0)
    let done = 0
    const run = (job: Job): Effect.Effect<void, never, FileReader> =>
      Effect.map(take(database, digest, job), () => onProgress?.((done += job.bytes), total))
    for (const batch of batchesOf(jobs)) {
      yield* inTransaction(database, Effect.forEach(batch, run, { discard: true }))
    }
  })

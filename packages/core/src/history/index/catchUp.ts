import type { AgentSessionScanError } from "@muster/contracts"
import { Effect, Exit } from "effect"
import type { Database } from "../../system/Sqlite.ts"
import { stampOf } from "../../system/stamp.ts"
import { type HistoryBase, listTranscripts, makeSkips, type StoredFile, withInfo } from "../scan/inventory.ts"
import type { IndexOptions } from "../SessionIndex.ts"
import type { Digest, Take, Unread } from "./Digest.ts"
import { innerSubagentsOf } from "./innerSubagents.ts"
import { deleteFile, keyOf, lastId, progressOf, putFile, readStamps, type Stamps } from "./ledger.ts"

/** Taking up a file costs as much as reading so many of its bytes. */
const BYTES_PER_FILE = 32 * 2 ** 10

/** Spares a host that stays a reading of the whole ledger. `version` changes when another process writes. */
const remembered = new WeakMap<Database, { readonly version: unknown; readonly stamps: Stamps }>()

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

const batchesOf = (jobs: ReadonlyArray<Unread>, size: number): ReadonlyArray<ReadonlyArray<Unread>> => {
  const batches: Array<Array<Unread>> = []
  let bytes = Infinity
  for (const job of jobs) {
    if (bytes >= size) bytes = (batches.push([]), 0)
    batches.at(-1)?.push(job)
    bytes += job.bytes + BYTES_PER_FILE
  }
  return batches
}

/** Compares the files with what the database knows of them. */
const plan = (
  database: Database,
  stamps: Stamps,
  present: ReadonlyArray<StoredFile>,
): { jobs: Array<Unread>; gone: Array<readonly [string, { readonly id: number }]> } => {
  const changed = present
    .filter((stored) => stamps.get(keyOf(stored))?.stamp !== stampOf(stored.info))
    .map((stored) => {
      const { id, stamp = "0" } = stamps.get(keyOf(stored)) ?? {}
      return { ...stored, id, bytes: Math.abs(stored.info.size - parseInt(stamp)) }
    })
  const isAnyGone = present.length - changed.filter(({ id }) => id === undefined).length < stamps.size
  const paths = new Set(isAnyGone ? present.map(keyOf) : [])
  let last = lastId(database)
  return {
    // Inner subagents go before their sessions, and then the largest, so that threads end together. FTS5 is fastest with rising ids.
    jobs: changed
      .sort((a, b) => Number(b.isInner ?? false) - Number(a.isInner ?? false) || b.bytes - a.bytes)
      .map(({ id, ...job }) => ({
        ...job,
        id: id ?? ++last,
        progress: id === undefined ? id : progressOf(database, id),
      })),
    gone: isAnyGone ? [...stamps].filter(([path]) => !paths.has(path)) : [],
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
    const files = yield* withInfo((yield* listTranscripts(skips, { subagents: true })).filter(digest.wants), skips)
    const version = database.all("PRAGMA data_version")[0]?.[0]
    const last = remembered.get(database)
    const stamps = last !== undefined && last.version === version ? last.stamps : readStamps(database)
    const present = digest.wantsInner ? files.concat(yield* innerSubagentsOf(files, stamps, skips)) : files
    if (skips.count > 0) yield* Effect.logWarning(`Left out ${skips.count} files or folders that can't be read.`)
    // If what follows is cut short, the database goes back and the stamps don't.
    remembered.delete(database)
    const drop = (path: string, id: number): void => {
      digest.forget(id)
      deleteFile(database, id)
      stamps.delete(path)
    }

    const { jobs, gone } = plan(database, stamps, present)
    const dropGone = Effect.sync(() => gone.forEach(([path, { id }]) => drop(path, id)))
    if (gone.length > 0) yield* inTransaction(database, dropGone)

    const total = jobs.reduce((sum, { bytes }) => sum + bytes, 0)
    const reader = yield* digest.begin(total)
    let done = 0
    const store = (take: Take) => (job: Unread, at: number) =>
      take(job, at).pipe(
        Effect.map(({ head, progress }) => {
          putFile(database, job.id, job, head, progress)
          stamps.set(keyOf(job), { id: job.id, stamp: stampOf(job.info) })
        }),
        Effect.catchAll(({ message }) =>
          Effect.map(Effect.logWarning(`${message} It is left out.`), () => drop(keyOf(job), job.id)),
        ),
        Effect.map(() => onProgress?.((done += job.bytes), total)),
      )
    const alone = (yield* Effect.makeSemaphore(1)).withPermits(1)
    const run = Effect.fnUntraced(function* (batch: ReadonlyArray<Unread>, position: number) {
      // Reads are synchronous: let timers, signals and sockets have their turn.
      if (position > 0) yield* Effect.sleep(0)
      const take = yield* reader.prepare(batch)
      yield* alone(inTransaction(database, Effect.forEach(batch, store(take), { discard: true })))
    })
    yield* Effect.forEach(batchesOf(jobs, reader.bytesPerBatch), run, {
      concurrency: reader.concurrency,
      discard: true,
    })
    remembered.set(database, { version, stamps })
  }).pipe(Effect.scoped)

import type { FileSystem } from "@effect/platform"
import { type FileError, Reply, type WorkerId } from "@muster/contracts"
import { Effect, Option, Schema, Scope } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileLock } from "../../system/FileLock.ts"
import { FileReader } from "../../system/FileReader.ts"
import { takeLock } from "../../system/patience.ts"
import { makePrivateFolder, removePrivate, writePrivate } from "../../system/privateFiles.ts"
import { readJson } from "../../system/readJson.ts"
import type { Folders } from "../needs.ts"

/** `$MUSTER_HOME/workers/ID/`: what a worker needs that doesn't belong in the log. */

export const folderOf = (id: WorkerId): Effect.Effect<string, never, Settings> =>
  Effect.map(Settings, ({ home }) => `${home}/workers/${id}`)

/** Makes the folder, if it isn't there. A recovered or adopted worker starts without one. */
export const makeFolder = (id: WorkerId): Effect.Effect<string, FileError, FileSystem.FileSystem | Settings> =>
  Effect.tap(folderOf(id), (folder) =>
    Effect.forEach(["outbox", "sent", "turns"], (part) => makePrivateFolder(`${folder}/${part}`)),
  )

type LockName = "lock" | "runner.lock" | "keys.lock" | "keyboard.lock"

const lockOf = (id: WorkerId, name: LockName): Effect.Effect<string, FileError, Folders> =>
  Effect.gen(function* () {
    const folder = yield* folderOf(id)
    if (!(yield* (yield* FileReader).stat(`${folder}/turns`))) yield* makeFolder(id)
    return `${folder}/${name}`
  })

/** Whoever holds `lock` may start, type into or end the worker. */
export const withWorkerLock = <A, E, R>(
  id: WorkerId,
  work: Effect.Effect<A, E, R>,
  name: LockName = "lock",
): Effect.Effect<A, E | FileError, R | Folders> =>
  Effect.gen(function* () {
    const lock = takeLock(yield* lockOf(id, name))
    return yield* Effect.scopedWith((scope) => Effect.andThen(Scope.extend(lock, scope), work))
  })

/** Undefined, with the work not done, if the lock doesn't come free in time. */
export const withWorkerLockWithin = <A, E, R>(
  id: WorkerId,
  patienceMs: number,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A | undefined, E | FileError, R | Folders> =>
  Effect.gen(function* () {
    const [locks, path] = [yield* FileLock, yield* lockOf(id, "lock")]
    const awaited = Effect.map(Effect.timeoutOption(locks.acquire(path), patienceMs), Option.isSome)
    const lock = Effect.filterOrElse(
      locks.tryAcquire(path),
      (isOurs) => isOurs,
      () => awaited,
    )
    return yield* Effect.scopedWith((scope) =>
      Effect.flatMap(Scope.extend(lock, scope), (isOurs) => (isOurs ? work : Effect.succeed(undefined))),
    )
  })

export const isLockHeld = (id: WorkerId, name: LockName): Effect.Effect<boolean, FileError, Folders> =>
  Effect.gen(function* () {
    const path = `${yield* folderOf(id)}/${name}`
    if (!(yield* (yield* FileReader).stat(path))) return false
    return !(yield* Effect.scoped((yield* FileLock).tryAcquire(path)))
  })

export interface JsonFiles<A> {
  readonly read: (id: WorkerId, name: string) => Effect.Effect<A | undefined, FileError, Settings | FileReader>
  readonly write: (
    id: WorkerId,
    name: string,
    value: A,
  ) => Effect.Effect<void, FileError, Settings | FileSystem.FileSystem>
  readonly remove: (id: WorkerId, name: string) => Effect.Effect<void, FileError, Settings | FileSystem.FileSystem>
  /** Those that start with a time, oldest first. */
  readonly names: (id: WorkerId) => Effect.Effect<ReadonlyArray<string>, FileError, Settings | FileReader>
}

const TIMED_FILE = /^([\da-z]{9}-[\da-f]+)\.json$/

/** The JSON files of one part of the folder. */
export const jsonFiles = <A, I>(part: string, schema: Schema.Schema<A, I>): JsonFiles<A> => {
  const json = Schema.parseJson(schema)
  const pathOf = (id: WorkerId, name: string): Effect.Effect<string, never, Settings> =>
    Effect.map(folderOf(id), (folder) => `${folder}/${part}${name}.json`)
  return {
    read: (id, name) => Effect.flatMap(pathOf(id, name), (path) => readJson(path, schema)),
    write: (id, name, value) =>
      Effect.flatMap(pathOf(id, name), (path) => writePrivate(path, Schema.encodeSync(json)(value))),
    remove: (id, name) => Effect.flatMap(pathOf(id, name), removePrivate),
    names: (id) =>
      Effect.gen(function* () {
        const entries = yield* (yield* FileReader).list(`${yield* folderOf(id)}/${part}`)
        return entries.flatMap(({ name }) => TIMED_FILE.exec(name)?.[1] ?? []).sort()
      }),
  }
}

const replyFiles = jsonFiles("turns/", Reply)

/** Each ended turn's reply, by the turn's key. It is written before the end is logged. A damaged one is no longer kept. */
export const replies: JsonFiles<Reply> = {
  ...replyFiles,
  read: (id, turn) =>
    Effect.catchAll(replyFiles.read(id, turn), ({ path }) =>
      Effect.as(Effect.logWarning(`The reply in ${path} can't be read. The conversation still has it.`), undefined),
    ),
}

/** Replies are only for callers who still wait. The transcript keeps the conversation. */
export const KEPT_REPLIES = 500

/** Names sort by time, so some sort after the `newest`, which was just written, if the clock was set back. */
export const forgetOldest = <A>(
  files: JsonFiles<A>,
  id: WorkerId,
  kept: number,
  newest: string,
): Effect.Effect<void, FileError, Folders> =>
  Effect.flatMap(files.names(id), (names) =>
    Effect.forEach(names.filter((name) => name <= newest).slice(0, -kept), (name) => files.remove(id, name), {
      discard: true,
    }),
  )

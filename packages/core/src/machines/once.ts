import type { FileSystem } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Clock, Duration, Effect, Schema } from "effect"
import { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { makePrivateFolder, removePrivate, writePrivate } from "../system/privateFiles.ts"
import { readJson } from "../system/readJson.ts"

/** The outcomes of the writes that other machines asked for, so that a repeat after a broken link does nothing twice. */

export type Remembering = FileLock | FileReader | FileSystem.FileSystem | Settings

/** A laptop can sleep over a weekend between a write and its repeat. */
const KEPT = Duration.days(7)

const folder = Effect.map(Settings, ({ home }) => `${home}/calls`)

/** The outcome of the call with this key: one that is kept, one that another process is about to have, or `work`'s. */
export const once = <A, I, R>(
  key: string,
  schema: Schema.Schema<A, I>,
  work: Effect.Effect<A, never, R>,
): Effect.Effect<A, FileError, R | Remembering> =>
  Effect.gen(function* () {
    const path = `${yield* folder}/${key.replace(/\W/g, "_").slice(0, 100)}`
    yield* Effect.flatMap(folder, makePrivateFolder)
    yield* (yield* FileLock).acquire(`${path}.lock`)
    const kept = yield* readJson(`${path}.json`, schema)
    if (kept !== undefined) return kept
    const outcome = yield* work
    // The work is done, and a failure here would tell the caller otherwise.
    yield* Effect.ignoreLogged(writePrivate(`${path}.json`, JSON.stringify(Schema.encodeSync(schema)(outcome))))
    return outcome
  }).pipe(Effect.scoped)

export const forgetOldCalls: Effect.Effect<void, FileError, Remembering> = Effect.gen(function* () {
  const [files, calls] = [yield* FileReader, yield* folder]
  const oldest = (yield* Clock.currentTimeMillis) - Duration.toMillis(KEPT)
  for (const { name } of yield* files.list(calls)) {
    const info = yield* files.stat(`${calls}/${name}`)
    if (info !== undefined && info.mtimeMs < oldest) yield* removePrivate(`${calls}/${name}`)
  }
})

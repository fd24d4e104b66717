import type { FileSystem } from "@effect/platform"
import { FileError, type Session, SessionId, Timestamp } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import { takeLock } from "../system/patience.ts"
import { FileReader } from "../system/FileReader.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"

export const MAX_DISMISSALS = 1000

/** Oldest first: each session, and when it had last been active. */
const DismissalsFile = Schema.parseJson(Schema.Array(Schema.Tuple(SessionId, Timestamp)))

type Dismissable = Pick<Session, "id" | "lastActiveAt">
export type Dismissals = ReadonlyMap<SessionId, Timestamp>

/** A dismissal holds until the session is active again, which after the clock was set back is at an earlier time. */
export const isDismissed = (dismissals: Dismissals, { id, lastActiveAt }: Dismissable): boolean =>
  lastActiveAt === dismissals.get(id)

const dismissalsPath = Effect.map(Settings, ({ home }) => `${home}/dismissed.json`)

export const readDismissals: Effect.Effect<Dismissals, FileError, FileReader | Settings> = Effect.gen(function* () {
  const path = yield* dismissalsPath
  const text = yield* (yield* FileReader).readText(path)
  const damaged = (): FileError =>
    new FileError({ path, message: `${path} is damaged. Delete it, and dismissed sessions show again.` })
  return new Map(yield* Effect.mapError(Schema.decode(DismissalsFile)(text ?? "[]"), damaged))
})

type Change = Effect.Effect<void, FileError, FileSystem.FileSystem | FileLock | FileReader | Settings>

/** Safe across processes. */
const setDismissal = (session: Dismissable, isOn: boolean): Change =>
  Effect.gen(function* () {
    const path = yield* dismissalsPath
    yield* makePrivateFolder((yield* Settings).home)
    yield* takeLock(`${path}.lock`)
    const others = [...(yield* readDismissals)].filter(([id]) => id !== session.id)
    const kept = isOn ? [...others, [session.id, session.lastActiveAt]].slice(-MAX_DISMISSALS) : others
    yield* writePrivate(path, JSON.stringify(kept))
  }).pipe(Effect.scoped)

/** Remembers the session across restarts, and forgets the oldest dismissal past the limit. */
export const addDismissal = (session: Dismissable): Change => setDismissal(session, true)

export const removeDismissal = (session: Dismissable): Change => setDismissal(session, false)

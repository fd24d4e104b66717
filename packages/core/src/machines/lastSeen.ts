import type { FileSystem } from "@effect/platform"
import { type SettingsError, Worker } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import { takeLock } from "../system/patience.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"
import { readJson } from "../system/readJson.ts"
import { currentRoutes, type Route } from "./routes.ts"

/** Each machine's open workers as they were last seen, for when it doesn't answer. Trouble with the file fails nothing. */

const LastSeen = Schema.Array(Worker)

export const lastSeenPath = (machine: string): Effect.Effect<string, never, Settings> =>
  Effect.map(Settings, ({ home }) => `${home}/machines/${encodeURIComponent(machine)}.json`)

export const lastSeen = (machine: string): Effect.Effect<ReadonlyArray<Worker>, never, FileReader | Settings> =>
  lastSeenPath(machine).pipe(
    Effect.flatMap((path) => readJson(path, LastSeen)),
    Effect.match({ onFailure: () => [], onSuccess: (workers = []) => workers }),
  )

/** The machines and their workers as last seen. None is asked. */
export const knownMachines: Effect.Effect<
  ReadonlyArray<Route & { readonly workers: ReadonlyArray<Worker> }>,
  SettingsError,
  FileReader | Settings
> = Effect.flatMap(
  currentRoutes,
  Effect.forEach((route) => Effect.map(lastSeen(route.name), (workers) => ({ ...route, workers }))),
)

/** With `isEveryone`, those that aren't among `seen` are forgotten. */
export const remember = (
  machine: string,
  seen: ReadonlyArray<Worker>,
  isEveryone = false,
): Effect.Effect<void, never, FileLock | FileReader | FileSystem.FileSystem | Settings> =>
  Effect.gen(function* () {
    const path = yield* lastSeenPath(machine)
    const textOf = (workers: Iterable<Worker>): string =>
      JSON.stringify(Schema.encodeSync(LastSeen)([...workers].filter(({ state }) => state !== "closed")))
    const after = (before: ReadonlyArray<Worker>): string =>
      textOf(new Map([...(isEveryone ? [] : before), ...seen].map((worker) => [worker.id, worker])).values())
    const before = yield* lastSeen(machine)
    if (after(before) === textOf(before)) return
    yield* makePrivateFolder(`${(yield* Settings).home}/machines`)
    yield* takeLock(`${path}.lock`, "1 second")
    yield* writePrivate(path, after(yield* lastSeen(machine)))
  }).pipe(Effect.scoped, Effect.ignoreLogged)

/** Nothing is known of it now: not even that it still waits, or has stopped. */
export const asUnknown = (worker: Worker, why: string): Worker => ({
  ...worker,
  state: "unknown",
  evidence: { source: "log", detail: `${why} It was ${worker.state} when last seen.` },
  waitingFor: null,
  advice: undefined,
  stuck: false,
})

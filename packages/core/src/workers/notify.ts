import {
  type FileError,
  type LogEvent,
  type ProcessError,
  type SettingsError,
  Timestamp,
  Worker,
  WorkerRecord,
} from "@muster/contracts"
import { Effect, Option, Schema, type Scope, Stream } from "effect"
import type { Agents } from "../agents/Agents.ts"
import { string } from "../agents/json.ts"
import { EventLog } from "../log/EventLog.ts"
import { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import type { Host } from "../system/Host.ts"
import { makePrivateFolder, removePrivate, writePrivate } from "../system/privateFiles.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { readJson } from "../system/readJson.ts"
import { nowIso } from "../time.ts"
import type { Folders } from "./needs.ts"
import { inheritedEnvironment } from "./runtimes/launch.ts"
import { toWorker } from "./view.ts"
import type { SystemError } from "./Workers.ts"

/** A command that hangs must not hold up the next notice for good. */
const COMMAND_LIMIT = "30 seconds"
const AFTER_AN_ERROR = "5 seconds"

const noticeOf = ({ type, data }: LogEvent): "finished" | "failed" | "waiting" | "stuck" | undefined => {
  if (type === "worker_waiting") return "waiting"
  if (type === "worker_stuck") return "stuck"
  if (
    type === "worker_stopped" ||
    data.reason === "delivery_failed" ||
    (type === "worker_idle" && data.outcome === "failed")
  )
    return "failed"
  return type === "worker_idle" && data.outcome === "completed" ? "finished" : undefined
}

/** Gives one notice, as JSON on the command's input. False if there is no command to run. */
export const runNotify = Effect.fnUntraced(function* (
  notice: { readonly event: string; readonly [key: string]: unknown },
  detail: string,
  variables: Readonly<Record<string, string>> = {},
) {
  const { notify: command } = yield* Settings.current
  if (command === null) return false
  const env = {
    ...(yield* inheritedEnvironment),
    ...variables,
    MUSTER_EVENT: notice.event,
    MUSTER_DETAIL: detail.replaceAll("\0", ""),
  }
  const output = yield* Effect.timeoutOption(
    (yield* ProcessLauncher).run({ argv: ["sh", "-c", command], env }, `${JSON.stringify(notice)}\n`),
    COMMAND_LIMIT,
  )
  if (Option.isNone(output)) yield* Effect.logWarning(`The notify command was ended after ${COMMAND_LIMIT}.`)
  else if (output.value.exitCode !== 0)
    yield* Effect.logWarning(`The notify command failed: ${output.value.stderr.trim()}`)
  return true
})

const notify = (
  event: LogEvent,
): Effect.Effect<boolean, ProcessError | SettingsError, Agents | Host | ProcessLauncher | Settings> =>
  Effect.gen(function* () {
    const notice = noticeOf(event)
    const record = Option.getOrUndefined(Schema.decodeUnknownOption(WorkerRecord)(event.data))
    if (notice === undefined || record === undefined) return (yield* Settings.current).notify !== null
    const evidence = { source: "log", detail: event.type } as const
    const worker = toWorker(record, { state: record.worker_state, evidence, queued: [], activeAt: 0 })
    return yield* runNotify(
      { event: notice, worker: Schema.encodeSync(Worker)(worker) },
      worker.waitingFor?.summary ?? worker.lastError ?? string(event.data.reason) ?? "",
      { MUSTER_WORKER_NAME: worker.name, MUSTER_WORKER_STATE: worker.state, MUSTER_CAUSE: worker.cause ?? "" },
    )
  })

/** How far notices have been given. A turn that ended before `since` is no news, however late it is logged. */
const Noticed = Schema.Struct({ seq: Schema.Int, since: Timestamp })
type Noticed = typeof Noticed.Type

const noticedPath = Effect.map(Settings, ({ home }) => `${home}/notified.json`)

const save = (noticed: Noticed): Effect.Effect<void, FileError, Folders> =>
  Effect.flatMap(noticedPath, (path) => writePrivate(path, JSON.stringify(noticed)))

/** Notices are due from the first call that finds `notify` set, and until one finds it unset. */
export const noticed: Effect.Effect<Noticed | undefined, SystemError, Folders | EventLog> = Effect.gen(function* () {
  const [settings, path] = [yield* Settings, yield* noticedPath]
  const saved = yield* Effect.orElseSucceed(readJson(path, Noticed), () => undefined)
  if ((yield* settings.current).notify === null) return saved && (yield* Effect.as(removePrivate(path), undefined))
  const { cursor } = yield* (yield* EventLog).latest
  // A log that ends earlier has been replaced.
  if (saved && saved.seq <= cursor) return saved
  const first = { seq: cursor, since: yield* nowIso }
  yield* Effect.andThen(makePrivateFolder(settings.home), save(first))
  return first
})

/** For an event after `seq`. If that was logged before `since`, the clock has been set back. */
const isNews = (event: LogEvent, { since }: Noticed): boolean =>
  noticeOf(event) !== undefined && ((string(event.data.at) ?? event.ts) >= since || event.ts < since)

export const hasNoticesDue: Effect.Effect<boolean, SystemError, Folders | EventLog> = Effect.gen(function* () {
  const known = yield* noticed
  if (known === undefined) return false
  return yield* (yield* EventLog).read({ after: known.seq }).pipe(
    Effect.map(({ events }) => events.some((event) => isNews(event, known))),
    Effect.catchTag("CursorPrunedError", () => Effect.succeed(true)),
  )
})

/** Runs the `notify` command until the scope closes. Of all the watchers of a home, the one with the lock does. */
export const startNotifying: Effect.Effect<
  void,
  never,
  Agents | Folders | EventLog | Host | ProcessLauncher | Scope.Scope
> = Effect.gen(function* () {
  const { home } = yield* Settings
  const [locks, log] = [yield* FileLock, yield* EventLog]
  const warn = ({ message }: { readonly message: string }): Effect.Effect<void> =>
    Effect.logWarning(`Can't notify: ${message}`)
  const follow = Effect.gen(function* () {
    yield* Effect.andThen(makePrivateFolder(home), locks.acquire(`${home}/notify.lock`))
    const start = (yield* noticed) ?? { seq: (yield* log.latest).cursor, since: yield* nowIso }
    // Noted after the command has run: a kill in between repeats a notice, and loses none.
    const give = (event: LogEvent): Effect.Effect<void, FileError, Agents | Folders | Host | ProcessLauncher> =>
      Effect.matchEffect(notify(event), {
        onFailure: (error) => Effect.as(warn(error), true),
        onSuccess: Effect.succeed,
      }).pipe(Effect.flatMap((isSet) => (isSet ? save({ ...start, seq: event.seq }) : Effect.void)))
    yield* log.follow({ after: start.seq }).pipe(
      Stream.filter((event) => isNews(event, start)),
      Stream.runForEach(give),
      Effect.catchTag("CursorPrunedError", ({ oldest }) => save({ ...start, seq: oldest - 1 })),
    )
  })
  yield* Effect.ignore(noticed)
  // The lock is given up after a failure, so that another watcher can take over.
  yield* Effect.scoped(follow).pipe(
    Effect.catchAll((error) => Effect.andThen(warn(error), Effect.sleep(AFTER_AN_ERROR))),
    Effect.forever,
    Effect.forkScoped,
  )
})

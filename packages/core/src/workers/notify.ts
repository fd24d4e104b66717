import {
  type EventLogError,
  type FileError,
  type LogEvent,
  type ProcessError,
  type SettingsError,
  Worker,
  WorkerRecord,
} from "@muster/contracts"
import { Clock, Effect, Option, Schedule, Schema, type Scope, Stream } from "effect"
import { string } from "../agents/json.ts"
import { EventLog } from "../log/EventLog.ts"
import { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import type { Host } from "../system/Host.ts"
import { makePrivateFolder } from "../system/privateFiles.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import type { Folders } from "./needs.ts"
import { inheritedEnvironment } from "./runtimes/launch.ts"
import { toWorker } from "./view.ts"

/** A command that hangs must not hold up the next notice for good. */
const COMMAND_LIMIT = "30 seconds"
const AFTER_AN_ERROR = "5 seconds"

const noticeOf = ({ type, data }: LogEvent): "finished" | "failed" | "waiting" | undefined => {
  if (type === "worker_waiting") return "waiting"
  if (
    type === "worker_stopped" ||
    data.reason === "delivery_failed" ||
    (type === "worker_idle" && data.outcome === "failed")
  )
    return "failed"
  return type === "worker_idle" && data.outcome === "completed" ? "finished" : undefined
}

const notify = (
  event: LogEvent,
): Effect.Effect<void, ProcessError | SettingsError, Host | ProcessLauncher | Settings> =>
  Effect.gen(function* () {
    const notice = noticeOf(event)
    const { notify: command } = yield* (yield* Settings).current
    const record = Option.getOrUndefined(Schema.decodeUnknownOption(WorkerRecord)(event.data))
    if (notice === undefined || command === null || record === undefined) return
    const evidence = { source: "log", detail: event.type } as const
    const worker = toWorker(record, { state: record.worker_state, evidence, queued: [], writtenAt: 0, staleBefore: 0 })
    const env = {
      ...(yield* inheritedEnvironment),
      MUSTER_EVENT: notice,
      MUSTER_WORKER_NAME: worker.name,
      MUSTER_WORKER_STATE: worker.state,
      MUSTER_DETAIL: (worker.waitingFor?.summary ?? worker.lastError ?? string(event.data.reason) ?? "").replaceAll(
        "\0",
        "",
      ),
    }
    const input = `${JSON.stringify({ event: notice, worker: Schema.encodeSync(Worker)(worker) })}\n`
    const output = yield* Effect.timeoutOption(
      (yield* ProcessLauncher).run({ argv: ["sh", "-c", command], env }, input),
      COMMAND_LIMIT,
    )
    if (Option.isNone(output)) yield* Effect.logWarning(`The notify command was ended after ${COMMAND_LIMIT}.`)
    else if (output.value.exitCode !== 0)
      yield* Effect.logWarning(`The notify command failed: ${output.value.stderr.trim()}`)
  })

/** Runs the `notify` command until the scope closes. Of all the watchers of a home, the one with the lock does. */
export const startNotifying: Effect.Effect<
  void,
  EventLogError | FileError,
  Folders | EventLog | Host | ProcessLauncher | Scope.Scope
> = Effect.gen(function* () {
  const { home } = yield* Settings
  const [locks, log] = [yield* FileLock, yield* EventLog]
  const path = `${home}/notify.lock`
  const warn = ({ message }: { readonly message: string }): Effect.Effect<void> =>
    Effect.logWarning(`Can't notify: ${message}`)
  // A turn that ended before anyone watched is logged late, and is no news.
  const startedAt = yield* Clock.currentTimeMillis
  const isNews = ({ ts, data }: LogEvent): boolean =>
    Date.parse(typeof data.at === "string" ? data.at : ts) >= startedAt
  // The cursor outlives a stream that fails, so the next one neither repeats nor misses an event.
  const follow = (start: number): Effect.Effect<void, never, Folders | Host | ProcessLauncher> =>
    Effect.suspend(() => {
      let cursor = start
      const events = Stream.suspend(() => log.follow({ after: cursor }))
      return Stream.runForEach(events, (event) => {
        cursor = event.seq
        return isNews(event) ? Effect.catchAll(notify(event), warn) : Effect.void
      }).pipe(
        Effect.tapErrorTag("CursorPrunedError", ({ oldest }) => Effect.sync(() => (cursor = oldest - 1))),
        Effect.catchAll((error) => Effect.andThen(warn(error), Effect.sleep(AFTER_AN_ERROR))),
        Effect.forever,
      )
    })
  const cursor = Effect.map(log.latest, (page) => page.cursor)

  yield* makePrivateFolder(home)
  const start = (yield* locks.tryAcquire(path))
    ? Effect.succeed(yield* cursor)
    : Effect.andThen(locks.acquire(path), Effect.retry(cursor, Schedule.spaced(AFTER_AN_ERROR)))
  yield* start.pipe(Effect.flatMap(follow), Effect.catchAll(warn), Effect.forkScoped)
})

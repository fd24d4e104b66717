import type { Path } from "@effect/platform"
import type {
  ListOptions,
  Reply,
  WaitOptions,
  WaitResult,
  Worker,
  WorkerNotFoundError,
  WorkerRecord,
} from "@muster/contracts"
import { Effect, Schedule, Stream } from "effect"
import { projectRoot } from "../history/projectRoot.ts"
import type { EventLog } from "../log/EventLog.ts"
import { hasEnded, isOpen } from "../registry/states.ts"
import type { FileReader } from "../system/FileReader.ts"
import { type Host, makeResolvePath } from "../system/Host.ts"
import { rescueOutboxes, type Sending } from "./messages/runner.ts"
import { countdown } from "./needs.ts"
import { startNotifying } from "./notify.ts"
import { makePause, repeatUntil } from "./observe/changes.ts"
import { readWorker, reconcile, replyOf } from "./observe/reconcile.ts"
import type { Observation } from "./runtimes/WorkerRuntime.ts"
import { idOf } from "./store/records.ts"
import { byUrgency, hasFinished } from "./view.ts"
import type { SystemError } from "./Workers.ts"

/** Reading workers: once, until they finish, or for good. */

export const readAll = (
  choose: (record: WorkerRecord) => boolean,
): Effect.Effect<ReadonlyArray<Observation>, SystemError, Sending> => Effect.tap(reconcile(choose), rescueOutboxes)

const chooser = ({
  all,
  project,
}: ListOptions): Effect.Effect<(record: WorkerRecord) => boolean, never, FileReader | Host | Path.Path> =>
  Effect.gen(function* () {
    const root = project === undefined ? undefined : yield* projectRoot((yield* makeResolvePath)(project))
    return (record) =>
      !record.abandoned && (all || isOpen(record)) && (root === undefined || record.project_root === root)
  })

const workersOf = (observations: ReadonlyArray<Observation>): ReadonlyArray<Worker> =>
  observations.map(({ worker }) => worker)

const warnIfUnlogged = (observations: ReadonlyArray<Observation>): Effect.Effect<void> => {
  const [cause] = observations.flatMap(({ unlogged }) => unlogged?.cause ?? [])
  return cause === undefined ? Effect.void : Effect.logWarning(`Warning: what has changed isn't logged yet. ${cause}`)
}

export const list = (options: ListOptions = {}): Effect.Effect<ReadonlyArray<Worker>, SystemError, Sending> =>
  chooser(options).pipe(
    Effect.flatMap(readAll),
    Effect.tap(warnIfUnlogged),
    Effect.map(workersOf),
    Effect.map(byUrgency),
  )

export const get = (ref: string): Effect.Effect<Worker, WorkerNotFoundError | SystemError, Sending> =>
  idOf(ref).pipe(
    Effect.flatMap(readWorker),
    Effect.tap((seen) => Effect.andThen(rescueOutboxes([seen]), warnIfUnlogged([seen]))),
    Effect.map(({ worker }) => worker),
  )

const isOfSettings = (error: SystemError): boolean =>
  error._tag === "SettingsError" || (error._tag === "EventLogError" && error.reason === "Settings")

/** A slip while someone edits the settings must not end a watcher that has run for days. */
const despiteSettings = <A, R>(look: Effect.Effect<A, SystemError, R>): Effect.Effect<A, SystemError, R> =>
  Effect.catchIf(look, isOfSettings, ({ message }) =>
    Effect.andThen(
      Effect.logWarning(`${message} Watching goes on once that is mended.`),
      Effect.retry(look, { while: isOfSettings, schedule: Schedule.spaced("1 second") }),
    ),
  )

export const watch = (
  options: ListOptions = {},
): Stream.Stream<ReadonlyArray<Worker>, SystemError, Sending | EventLog> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      yield* startNotifying
      const choose = yield* chooser(options)
      const pause = yield* makePause()
      // Workers that aren't shown are looked at too, since `notify` is for all of them.
      const look = readAll((record) => isOpen(record) || choose(record))
      let last: ReadonlyArray<Observation> | undefined
      const next = Effect.gen(function* () {
        if (last) yield* pause(last)
        last = yield* last ? despiteSettings(look) : look
        return byUrgency(workersOf(last.filter(({ record }) => choose(record))))
      })
      return Stream.repeatEffect(next).pipe(Stream.changesWith((a, b) => JSON.stringify(a) === JSON.stringify(b)))
    }),
  )

const needsNoWait = ({ worker }: Observation): boolean => hasFinished(worker) || worker.state === "waiting"

const everyone = (any: boolean): Effect.Effect<ReadonlyArray<string>, SystemError, Sending> =>
  Effect.map(readAll(isOpen), (all) => {
    const running = all.filter((seen) => !hasEnded(seen))
    const unfinished = running.filter(({ worker }) => !hasFinished(worker))
    return (any && unfinished.length > 0 ? unfinished : running).map(({ worker }) => worker.id)
  })

export const wait = (
  refs: ReadonlyArray<string> | "all",
  { any = false, timeout }: WaitOptions = {},
): Effect.Effect<WaitResult, WorkerNotFoundError | SystemError, Sending> =>
  Effect.gen(function* () {
    const timeLeft = yield* countdown(timeout)
    const ids: ReadonlyArray<string> = refs === "all" ? yield* everyone(any) : yield* Effect.forEach(refs, idOf)
    const isDecided = (all: ReadonlyArray<Observation>): boolean =>
      all.some((seen) => (any ? needsNoWait(seen) : seen.state === "waiting"))
    // One that can't be read isn't waited for, and doesn't end the wait for the others.
    const isOver = (all: ReadonlyArray<Observation>): boolean =>
      isDecided(all) || all.every((seen) => needsNoWait(seen) || seen.unreadable !== undefined)
    const all = yield* repeatUntil(
      readAll(({ session_id }) => ids.includes(session_id)),
      isOver,
      yield* timeLeft,
    )
    const hasTime = (yield* timeLeft) > 0
    const timedOut = !(isDecided(all) || all.every(needsNoWait) || (hasTime && isOver(all)))
    const [cause, ...others] = all.flatMap(({ unreadable }) => unreadable ?? [])
    if (cause && others.length === all.length - 1 && !timedOut) return yield* cause
    yield* warnIfUnlogged(all)
    const lastReplies: Record<string, Reply> = {}
    for (const seen of all) {
      const { session_id, cut_off, last_turn } = seen.record
      const reply = (seen.state === "idle" || cut_off) && last_turn && (yield* replyOf(seen, last_turn))
      if (reply) lastReplies[session_id] = reply
    }
    const reported = (any && isDecided(all) ? all.filter(needsNoWait) : all).toSorted(
      (a, b) => ids.indexOf(a.worker.id) - ids.indexOf(b.worker.id),
    )
    // An earlier prompt beside a reply would be taken for what it answers.
    return { workers: workersOf(reported).map(({ purpose, ...worker }) => worker), replies: lastReplies, timedOut }
  })

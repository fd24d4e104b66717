import type { Reply, WaitResult, Worker, WorkerNotFoundError, WorkerRecord } from "@muster/contracts"
import { Effect, Schedule, Stream } from "effect"
import { projectRoot } from "../history/projectRoot.ts"
import { isOpen } from "../registry/states.ts"
import { makeResolvePath } from "../system/Host.ts"
import { makePause, repeatUntil } from "./changes.ts"
import type { Task, TaskContext } from "./context.ts"
import { canReceive, rescueOutboxes } from "./delivery/deliver.ts"
import { replies } from "./folder.ts"
import { startNotifying } from "./notify.ts"
import { glance, readable, type Observation, reconcile } from "./observe/reconcile.ts"
import { idOf } from "./records.ts"
import { byUrgency, hasFinished } from "./view.ts"
import type { ListOptions, SystemError, WaitOptions } from "./Workers.ts"

/** Reading workers: once, until they finish, or for good. */

const survey = (choose: (record: WorkerRecord) => boolean): Task<ReadonlyArray<Observation>> =>
  Effect.tap(reconcile(choose), rescueOutboxes)

const chooser = ({ all, project }: ListOptions): Task<(record: WorkerRecord) => boolean> =>
  Effect.gen(function* () {
    const root = project === undefined ? undefined : yield* projectRoot((yield* makeResolvePath)(project))
    return (record) =>
      !record.abandoned && (all || isOpen(record)) && (root === undefined || record.project_root === root)
  })

const workersOf = (observations: ReadonlyArray<Observation>): ReadonlyArray<Worker> =>
  observations.map(({ worker }) => worker)

export const list = (options: ListOptions = {}): Task<ReadonlyArray<Worker>> =>
  chooser(options).pipe(Effect.flatMap(survey), Effect.map(workersOf), Effect.map(byUrgency))

export const get = (ref: string): Task<Worker, WorkerNotFoundError> =>
  idOf(ref).pipe(
    Effect.flatMap(glance),
    Effect.tap((seen) => rescueOutboxes([seen])),
    Effect.map(({ worker }) => worker),
  )

const isOfSettings = (error: SystemError): boolean =>
  error._tag === "SettingsError" || (error._tag === "EventLogError" && error.reason === "Settings")

/** A slip while someone edits the settings must not end a watcher that has run for days. */
const despiteSettings = <A>(look: Task<A>): Task<A> =>
  Effect.catchIf(look, isOfSettings, ({ message }) =>
    Effect.andThen(
      Effect.logWarning(`${message} Watching goes on once that is mended.`),
      Effect.retry(look, { while: isOfSettings, schedule: Schedule.spaced("1 second") }),
    ),
  )

export const watch = (options: ListOptions = {}): Stream.Stream<ReadonlyArray<Worker>, SystemError, TaskContext> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      yield* startNotifying
      const choose = yield* chooser(options)
      const pause = yield* makePause()
      // Workers that aren't shown are looked at too, since `notify` is for all of them.
      const look = survey((record) => isOpen(record) || choose(record))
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

const everyone = (any: boolean): Task<ReadonlyArray<string>> =>
  Effect.map(survey(isOpen), (all) => {
    const running = all.filter(canReceive)
    const unfinished = running.filter(({ worker }) => !hasFinished(worker))
    return (any && unfinished.length > 0 ? unfinished : running).map(({ worker }) => worker.id)
  })

export const wait = (
  refs: ReadonlyArray<string> | "all",
  { any = false, timeout }: WaitOptions = {},
): Task<WaitResult, WorkerNotFoundError> =>
  Effect.gen(function* () {
    const ids: ReadonlyArray<string> = refs === "all" ? yield* everyone(any) : yield* Effect.forEach(refs, idOf)
    const isDone = (all: ReadonlyArray<Observation>): boolean =>
      all.every(needsNoWait) || all.some((seen) => (any ? needsNoWait(seen) : seen.state === "waiting"))
    const all = yield* repeatUntil(
      Effect.tap(
        survey(({ session_id }) => ids.includes(session_id)),
        Effect.forEach(readable),
      ),
      isDone,
      timeout,
    )
    const lastReplies: Record<string, Reply> = {}
    for (const { record, state } of all) {
      const reply = state === "idle" && record.last_turn && (yield* replies.read(record.session_id, record.last_turn))
      if (reply) lastReplies[record.session_id] = reply
    }
    const reported = (any && isDone(all) ? all.filter(needsNoWait) : all).toSorted(
      (a, b) => ids.indexOf(a.worker.id) - ids.indexOf(b.worker.id),
    )
    return { workers: workersOf(reported), replies: lastReplies, timedOut: !isDone(all) }
  })

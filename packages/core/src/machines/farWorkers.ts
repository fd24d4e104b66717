import type { FileSystem } from "@effect/platform"
import {
  type AnswerOptions,
  type ListOptions,
  type LogEvent,
  type MachineError,
  type ProcessError,
  type SendResult,
  TerminalError,
  Worker,
  WorkerId,
} from "@muster/contracts"
import { Clock, type Duration, Effect, Option, Predicate, Record, Schema, Stream } from "effect"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import { withDeadline } from "../system/patience.ts"
import { dependencies } from "../tracing.ts"
import { countdown } from "../workers/needs.ts"
import { checkMessage } from "../workers/store/outbox.ts"
import type { ControlError } from "../workers/Workers.ts"
import { noAnswer } from "./causes.ts"
import { farName } from "./labels.ts"
import { asUnknown, lastSeen, remember } from "./lastSeen.ts"
import type { Link } from "./link.ts"
import type { FarWorkers } from "./Machines.ts"
import { isLinkError, persist, repeated, resumed, streamOf } from "./outages.ts"
import { remote } from "./remote.ts"
import { splitRef } from "./routes.ts"
import { Foreground } from "./wire.ts"

/** Another machine's workers. Only the methods that do more than make their call are here. */

/** A machine that doesn't answer may cost a listing 2 s, with starting and ending its ssh. */
const LIST_MS = 1800
/** How long any other question to all machines waits for the link to one. */
export const CONNECT_PATIENCE = "5 seconds"
/** Past a timeout: for the machine to say where things stand, and the answer to get here. */
const WAIT_GRACE_MS = 2000

type Needs = FileLock | FileReader | FileSystem.FileSystem | Settings
type Listed = Effect.Effect<ReadonlyArray<Worker>>

export const ownId = ({ id }: Worker): WorkerId => WorkerId.make(splitRef(id)?.[0] ?? id)

/** Waits through any outage. `None` is a timeout that ran out while the machine was away. */
const outlast = <A, E>(
  work: (timeout: number) => Effect.Effect<A, E>,
  timeLeft: Effect.Effect<number>,
): Effect.Effect<Option.Option<A>, E> =>
  Effect.gen(function* () {
    let hasWarned = false
    const onLost = ({ reason, message }: MachineError): Effect.Effect<void> => {
      if (reason === "Broken" || hasWarned) return Effect.void
      hasWarned = true
      return Effect.logWarning(`Warning: ${message} The wait goes on.`)
    }
    return yield* Effect.timeoutOption(
      persist(Effect.flatMap(timeLeft, work), onLost),
      (yield* timeLeft) + WAIT_GRACE_MS,
    )
  })

/** `foreground` runs `muster rpc --run WORD` there, on the caller's terminal. */
export const makeFarWorkers = (
  link: Link,
  foreground: (word: string) => Effect.Effect<number, ProcessError>,
): Effect.Effect<FarWorkers, never, Needs> =>
  Effect.map(dependencies<Needs>(), (context) => {
    const { machine } = link
    const see = (workers: ReadonlyArray<Worker>, isEveryone = false): Listed =>
      Effect.as(Effect.provide(remember(machine, workers, isEveryone), context), workers)
    const { wait, ...far } = remote(link, "Workers", (result) => {
      const worker = Predicate.hasProperty(result, "worker") ? result.worker : result
      return Schema.is(Worker)(worker) ? see([worker]) : Effect.void
    })

    const unknown = (why: string, { project }: ListOptions = {}): Listed =>
      Effect.map(Effect.provide(lastSeen(machine), context), (workers) =>
        workers
          .filter((worker) => project === undefined || `${project}/`.startsWith(`${worker.project}/`))
          .map((worker) => asUnknown(worker, why)),
      )
    const away = (worker: Worker): Worker => asUnknown(worker, `${machine} didn't answer in time.`)

    /** A server that lists again and again warns once for each outage. */
    let warnedOf: string | undefined
    const list = (options: ListOptions = {}, limit = LIST_MS): Listed =>
      far.list(options).pipe(
        Effect.timeoutFail({ duration: limit, onTimeout: () => noAnswer(machine, Math.round(limit / 1000)) }),
        Effect.matchEffect({
          onSuccess: (workers) => {
            warnedOf = undefined
            return see(workers, options.project === undefined)
          },
          onFailure: ({ message }) => {
            const warn = message === warnedOf ? Effect.void : Effect.logWarning(`Warning: ${message}`)
            warnedOf = message
            return Effect.zipRight(warn, unknown(message, options))
          },
        }),
      )

    const watch = (options: ListOptions = {}): Stream.Stream<ReadonlyArray<Worker>> =>
      streamOf((emit: (workers: ReadonlyArray<Worker>) => Effect.Effect<void>) =>
        Effect.gen(function* () {
          const first = yield* Effect.makeLatch()
          const show = (workers: Listed): Effect.Effect<void> =>
            Effect.zipRight(first.open, Effect.flatMap(workers, emit))
          const lost = ({ message }: { readonly message: string }): Effect.Effect<void> =>
            show(unknown(message, options))
          yield* Effect.fork(Effect.catchAll(Effect.timeout(first.await, LIST_MS), () => lost(noAnswer(machine, 2))))
          const watching = Stream.runForEach(far.watch(options), (now) => show(see(now, options.project === undefined)))
          return yield* persist(watching, lost).pipe(
            Effect.catchAll(lost),
            Effect.zipRight(Effect.sleep("10 seconds")),
            Effect.forever,
          )
        }),
      )

    const get: FarWorkers["get"] = (ref) =>
      Effect.catchIf(far.get(ref), isLinkError, (error) =>
        Effect.flatMap(unknown(error.message), (workers) => {
          const worker = workers.find((one) => one.name === ref || ownId(one) === ref)
          return worker ? Effect.succeed(worker) : error
        }),
      )

    /** Runs `start`, and then waits for the reply in a call of its own, which a broken link doesn't end. */
    const thenReply = <A extends Partial<SendResult> & Pick<SendResult, "worker">, E>(
      start: Effect.Effect<A, E>,
      { wait, timeout }: { readonly wait?: boolean; readonly timeout?: Duration.DurationInput },
    ): Effect.Effect<A, E | ControlError> =>
      Effect.gen(function* () {
        const [timeLeft, sent] = [yield* countdown(timeout), yield* start]
        const { worker, messageId } = sent
        if (!wait || messageId === undefined) return sent
        const replied = yield* outlast((timeout) => far.awaitReply(ownId(worker), messageId, { timeout }), timeLeft)
        return { ...sent, ...Option.getOrElse(replied, () => ({ worker: away(worker), timedOut: true })) }
      })

    /** However late the answer arrives, it is for the request that was open when it was given. */
    const inTheirTime = <Options extends AnswerOptions>(
      options: Options | undefined,
    ): Effect.Effect<AnswerOptions, MachineError> =>
      Effect.gen(function* () {
        const startedAt = options?.startedAt ?? (yield* Clock.currentTimeMillis)
        return { ...options, startedAt: startedAt + (yield* link.connect).clockOffset }
      })

    const run = (ref: string, argv?: ReadonlyArray<string>): Effect.Effect<number, ProcessError> =>
      foreground(Schema.encodeSync(Foreground)({ ref, argv }))

    return {
      ...far,
      list,
      listPatiently: list({}, 20_000),
      watch,
      get,
      spawn: (request = {}, options = {}) => {
        const check = request.prompt === undefined ? Effect.void : checkMessage(request.prompt)
        return thenReply(Effect.zipRight(check, far.spawn(request, { ...options, wait: undefined })), options)
      },
      send: (ref, text, options = {}) =>
        thenReply(Effect.zipRight(checkMessage(text), far.send(ref, text, { ...options, wait: undefined })), options),
      awaitReply: (ref, messageId, { timeout } = {}) => {
        const soFar = Effect.map(withDeadline(timeout)(get(ref)), (worker): SendResult => {
          const isQueued = worker.queued.some(({ id }) => id === messageId)
          return { worker, messageId, delivery: isQueued ? "queued" : "recorded" }
        })
        return thenReply(soFar, { wait: true, timeout })
      },
      waitFor: (workers, options) =>
        Effect.gen(function* () {
          const refs = workers.map(ownId)
          const result = yield* outlast(
            (timeout) => wait(refs, { ...options, timeout }),
            yield* countdown(options.timeout),
          )
          if (Option.isNone(result)) return { workers: workers.map(away), replies: {}, timedOut: true }
          yield* see(result.value.workers)
          return { ...result.value, replies: Record.mapKeys(result.value.replies, (id) => farName(id, machine)) }
        }),
      approve: (ref, options) => Effect.flatMap(inTheirTime(options), (it) => far.approve(ref, it)),
      deny: (ref, options) => Effect.flatMap(inTheirTime(options), (it) => far.deny(ref, it)),
      answer: (ref, text, options) => Effect.flatMap(inTheirTime(options), (it) => far.answer(ref, text, it)),
      events: ({ onBatch, ...query } = {}) =>
        Effect.suspend(() => {
          let { after } = query
          const noted = (batch: ReadonlyArray<LogEvent>): Effect.Effect<void> => {
            after = batch.at(-1)?.seq ?? after
            return onBatch?.(batch) ?? Effect.void
          }
          const attempt = Effect.suspend(() => far.events({ ...query, after, onBatch: onBatch && noted }))
          return withDeadline(CONNECT_PATIENCE)(onBatch ? repeated(attempt, false) : attempt)
        }),
      followEvents: (query = {}) => resumed((last) => far.followEvents({ ...query, after: last?.seq ?? query.after })),
      // Asking first turns a refusal into an error of its own kind.
      attach: (ref) =>
        Effect.flatMap(Effect.zipRight(far.screen(ref), run(ref)), (exitCode) =>
          exitCode === 0
            ? Effect.void
            : new TerminalError({ message: `Showing ${ref}@${machine} ended with exit code ${exitCode}.` }),
        ),
      exec: (ref, argv) => Effect.zipRight(far.directory(ref), run(ref, argv)),
    }
  })

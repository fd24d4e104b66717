import type { FileSystem } from "@effect/platform"
import {
  type LogEvent,
  type MachineError,
  type ProcessError,
  type SendResult,
  TerminalError,
  type Worker,
} from "@muster/contracts"
import { Clock, Duration, Effect, Option, Record, Schema, Stream } from "effect"
import { quote } from "shell-quote"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import { withDeadline } from "../system/patience.ts"
import { dependencies } from "../tracing.ts"
import { checkMessage } from "../workers/store/outbox.ts"
import { countdown } from "../workers/needs.ts"
import type { AnswerOptions, ControlError, ListOptions } from "../workers/Workers.ts"
import { type Caller, isLinkError, newKey, streamOf } from "./caller.ts"
import * as Calls from "./calls.ts"
import { farEvent, farId, farWorker } from "./labels.ts"
import { asUnknown, lastSeen, remember } from "./lastSeen.ts"
import { type Link, noAnswer } from "./link.ts"
import type { FarWorkers } from "./Machines.ts"
import { splitRef } from "./routes.ts"

/** A machine that doesn't answer may cost a listing 2 s, with starting and ending its ssh. */
const LIST_MS = 1800
/** Past a timeout: for the machine to say where things stand, and the answer to get here. */
const WAIT_GRACE_MS = 2000
/** A spawn that is out of time may have to be undone first. */
const WRITE_GRACE_MS = 8000

type Needs = FileLock | FileReader | FileSystem.FileSystem | Settings

export interface FarSide {
  readonly machine: string
  readonly link: Link
  readonly caller: Caller
  /** Runs `muster rpc --run WORD` there, on the caller's terminal. */
  readonly foreground: (word: string) => Effect.Effect<number, ProcessError>
}

/** JSON has no infinity. */
const finite = (ms: number): number | undefined => (Number.isFinite(ms) ? ms : undefined)

export const makeFarWorkers = ({
  machine,
  link,
  caller,
  foreground,
}: FarSide): Effect.Effect<FarWorkers, never, Needs> =>
  Effect.map(dependencies<Needs>(), (context) => {
    const { ask, attempt, persist } = caller
    const known = Effect.provide(lastSeen(machine), context)
    const ownId = ({ id }: Worker): string => splitRef(id)?.[0] ?? id

    const seeAll = (theirs: ReadonlyArray<Worker>, isEveryone = false): Effect.Effect<ReadonlyArray<Worker>> => {
      const workers = theirs.map((worker) => farWorker(machine, worker))
      return Effect.as(Effect.provide(remember(machine, workers, isEveryone), context), workers)
    }
    const see = (worker: Worker): Effect.Effect<Worker> => Effect.as(seeAll([worker]), farWorker(machine, worker))
    const seeIn = <A extends { readonly worker: Worker }>(result: A): Effect.Effect<A> =>
      Effect.map(see(result.worker), (worker) => ({ ...result, worker }))

    const unknown = (why: string, { project }: ListOptions = {}): Effect.Effect<ReadonlyArray<Worker>> =>
      Effect.map(known, (workers) =>
        workers
          .filter((worker) => project === undefined || `${project}/`.startsWith(`${worker.project}/`))
          .map((worker) => asUnknown(worker, why)),
      )
    /** A server that lists again and again warns once for each outage. */
    let warnedOf: string | undefined
    const list = (options: ListOptions, limit: number): Effect.Effect<ReadonlyArray<Worker>> =>
      ask(Calls.List, Effect.succeed(options)).pipe(
        Effect.timeoutFail({ duration: limit, onTimeout: () => noAnswer(machine, Math.round(limit / 1000)) }),
        Effect.matchEffect({
          onSuccess: (workers) => {
            warnedOf = undefined
            return seeAll(workers, options.project === undefined)
          },
          onFailure: ({ message }) => {
            const warn = message === warnedOf ? Effect.void : Effect.logWarning(`Warning: ${message}`)
            warnedOf = message
            return Effect.zipRight(warn, unknown(message, options))
          },
        }),
      )

    const watch = (options: ListOptions): Stream.Stream<ReadonlyArray<Worker>> =>
      streamOf<ReadonlyArray<Worker>, never>((emit) =>
        Effect.gen(function* () {
          const first = yield* Effect.makeLatch()
          const show = (workers: ReadonlyArray<Worker>): Effect.Effect<void> =>
            Effect.zipRight(first.open, emit(workers))
          const onItem = (workers: ReadonlyArray<Worker>): Effect.Effect<void> =>
            Effect.flatMap(Effect.zipRight(first.open, seeAll(workers, options.project === undefined)), show)
          const lost = ({ message }: { readonly message: string }): Effect.Effect<void> =>
            Effect.flatMap(unknown(message, options), show)
          const late = Effect.flatMap(unknown(noAnswer(machine, 2).message, options), (workers) =>
            Effect.catchAll(Effect.timeout(first.await, LIST_MS), () => show(workers)),
          )
          yield* Effect.fork(late)
          return yield* persist(attempt(Calls.Watch, Effect.succeed(options), { onItem }), lost).pipe(
            Effect.catchAll(lost),
            Effect.zipRight(Effect.sleep("10 seconds")),
            Effect.forever,
          )
        }),
      )

    /** Waits through any outage. `None` is a timeout that ran out while the machine was away. */
    const outlast = <A, E>(
      work: (timeout: Effect.Effect<number | undefined>) => Effect.Effect<A, E | MachineError>,
      timeLeft: Effect.Effect<number>,
    ): Effect.Effect<Option.Option<A>, E | MachineError> =>
      Effect.gen(function* () {
        let hasWarned = false
        const onLost = ({ reason, message }: MachineError): Effect.Effect<void> =>
          reason === "Broken" || hasWarned
            ? Effect.void
            : ((hasWarned = true), Effect.logWarning(`Warning: ${message} The wait goes on.`))
        const waiting = persist(work(Effect.map(timeLeft, finite)), onLost)
        return yield* Effect.timeoutOption(waiting, (yield* timeLeft) + WAIT_GRACE_MS)
      })
    const away = (worker: Worker): Worker => asUnknown(worker, `${machine} didn't answer in time.`)

    const untilReply = (sent: SendResult, timeLeft: Effect.Effect<number>): Effect.Effect<SendResult, ControlError> => {
      const named = { ref: ownId(sent.worker), messageId: sent.messageId }
      return outlast(
        (left) =>
          attempt(
            Calls.AwaitReply,
            Effect.map(left, (timeout) => ({ ...named, timeout })),
          ),
        timeLeft,
      ).pipe(
        Effect.flatMap(
          Option.match({
            onSome: seeIn,
            onNone: () => Effect.succeed({ ...sent, worker: away(sent.worker), timedOut: true }),
          }),
        ),
      )
    }

    const get: FarWorkers["get"] = (ref) =>
      ask(Calls.Get, Effect.succeed({ ref })).pipe(
        Effect.flatMap(see),
        Effect.catchIf(isLinkError, (error) =>
          Effect.flatMap(unknown(error.message), (workers) => {
            const worker = workers.find((one) => one.name === ref || ownId(one) === ref)
            return worker ? Effect.succeed(worker) : error
          }),
        ),
      )

    const change = <Input, E extends { readonly message: string }>(
      call: Calls.Call<Input, Worker, E>,
      input: Input,
    ): Effect.Effect<Worker, E | MachineError> => Effect.flatMap(ask(call, Effect.succeed(input)), see)

    /** However late the answer arrives, it is for the request that was open when it was given. */
    const inTheirTime = (options: AnswerOptions = {}): Effect.Effect<AnswerOptions, MachineError> =>
      Effect.gen(function* () {
        const startedAt = options.startedAt ?? (yield* Clock.currentTimeMillis)
        return { ...options, startedAt: startedAt + (yield* link.connect).clockOffset }
      })

    const run = (ref: string, argv?: ReadonlyArray<string>): Effect.Effect<number, ProcessError> =>
      foreground(Schema.encodeSync(Calls.Foreground)({ ref, argv }))
    const directory: FarWorkers["directory"] = (ref) => ask(Calls.Directory, Effect.succeed({ ref }))
    const screen: FarWorkers["screen"] = (ref) => ask(Calls.Screen, Effect.succeed({ ref }))
    const repeatWith = (key: string): string =>
      `It may have arrived. To be sure, repeat this with --key ${quote([key])}.`

    return {
      spawn: (request = {}, options = {}) =>
        Effect.gen(function* () {
          if (request.prompt !== undefined) yield* checkMessage(request.prompt)
          const [key, timeLeft] = [options.key ?? (yield* newKey), yield* countdown(options.timeout)]
          const input = Effect.map(timeLeft, (left) => ({ request, key, timeout: finite(left) }))
          const asked = ask(Calls.Spawn, input, { doubt: repeatWith(key), timeout: (yield* timeLeft) + WRITE_GRACE_MS })
          const started = yield* Effect.flatMap(withDeadline(options.timeout)(asked), seeIn)
          const { worker, messageId, delivery = "queued", warnings } = started
          if (!options.wait || messageId === undefined) return started
          return { ...(yield* untilReply({ worker, messageId, delivery }, timeLeft)), warnings }
        }),
      send: (ref, text, options = {}) =>
        Effect.gen(function* () {
          yield* checkMessage(text)
          const [key, timeLeft] = [options.key ?? (yield* newKey), yield* countdown(options.timeout)]
          const input = Effect.map(timeLeft, (left) => ({ ...options, ref, text, key, timeout: finite(left) }))
          const asked = ask(Calls.Send, input, { doubt: repeatWith(key), timeout: (yield* timeLeft) + WRITE_GRACE_MS })
          const sent = yield* Effect.flatMap(withDeadline(options.timeout)(asked), seeIn)
          return options.wait ? yield* untilReply(sent, timeLeft) : sent
        }),
      awaitReply: (ref, messageId, { timeout } = {}) =>
        Effect.gen(function* () {
          const timeLeft = yield* countdown(timeout)
          const worker = yield* withDeadline(timeout)(get(ref))
          const isQueued = worker.queued.some(({ id }) => id === messageId)
          return yield* untilReply({ worker, messageId, delivery: isQueued ? "queued" : "recorded" }, timeLeft)
        }),
      wait: (workers, { any, timeout = Duration.infinity } = {}) =>
        Effect.gen(function* () {
          const refs = workers.map(ownId)
          const result = yield* outlast(
            (left) =>
              attempt(
                Calls.Wait,
                Effect.map(left, (timeout) => ({ refs, any, timeout })),
              ),
            yield* countdown(timeout),
          )
          if (Option.isNone(result)) return { workers: workers.map(away), replies: {}, timedOut: true }
          const replies = Record.mapKeys(result.value.replies, (id): string => farId(machine, id))
          return { ...result.value, workers: yield* seeAll(result.value.workers), replies }
        }),
      list: (options = {}) => list(options, LIST_MS),
      listPatiently: list({}, 20_000),
      watch: (options = {}) => watch(options),
      get,
      screen,
      directory,
      diff: (ref) => ask(Calls.Diff, Effect.succeed({ ref })),
      note: (ref, text) => change(Calls.Note, { ref, text }),
      withdraw: (ref, messageIds) => change(Calls.Withdraw, { ref, messageIds }),
      retry: (ref) =>
        Effect.flatMap(ask(Calls.Retry, Effect.succeed({ ref })), (it) => (it ? see(it) : Effect.succeed(it))),
      usage: (ref, options) => ask(Calls.Usage, Effect.succeed({ ...options, ref })),
      events: (query = {}) =>
        Effect.suspend(() => {
          let { after } = query
          const early: Array<ReadonlyArray<LogEvent>> = []
          const onItem = (theirs: ReadonlyArray<LogEvent>): Effect.Effect<void> => {
            const batch = theirs.map((event) => farEvent(machine, event))
            after = batch.at(-1)?.seq ?? after
            return query.onBatch?.(batch) ?? Effect.sync(() => void early.push(batch))
          }
          return ask(
            Calls.Events,
            Effect.sync(() => ({ ...query, after })),
            { onItem },
          ).pipe(
            withDeadline("5 seconds"),
            Effect.map((page) => ({
              ...page,
              cursors: {},
              events: [...early.flat(), ...page.events.map((event) => farEvent(machine, event))],
            })),
          )
        }),
      followEvents: (query = {}) =>
        streamOf((emit: (event: LogEvent) => Effect.Effect<void>) => {
          let { after } = query
          const onItem = (event: LogEvent): Effect.Effect<void> => {
            after = event.seq
            return emit(farEvent(machine, event))
          }
          return persist(
            attempt(
              Calls.FollowEvents,
              Effect.sync(() => ({ ...query, after })),
              { onItem },
            ),
          )
        }),
      interrupt: (ref) => change(Calls.Interrupt, { ref }),
      resume: (ref, options) => change(Calls.Resume, { ...options, ref }),
      approve: (ref, options) => Effect.flatMap(inTheirTime(options), (it) => change(Calls.Approve, { ...it, ref })),
      deny: (ref, options) => Effect.flatMap(inTheirTime(options), (it) => change(Calls.Deny, { ...it, ref })),
      answer: (ref, text, options) =>
        Effect.flatMap(inTheirTime(options), (it) => change(Calls.Answer, { ...it, ref, text })),
      close: (ref, options) => ask(Calls.Close, Effect.succeed({ ...options, ref })).pipe(Effect.flatMap(seeIn)),
      // Asking first turns a refusal into an error of its own kind.
      attach: (ref) =>
        Effect.flatMap(Effect.zipRight(screen(ref), run(ref)), (exitCode) =>
          exitCode === 0
            ? Effect.void
            : new TerminalError({ message: `Showing ${ref}@${machine} ended with exit code ${exitCode}.` }),
        ),
      exec: (ref, argv) => Effect.zipRight(directory(ref), run(ref, argv)),
    }
  })

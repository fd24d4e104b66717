import type { Headers } from "@effect/platform"
import type { FromClientEncoded } from "@effect/rpc/RpcMessage"
import * as RpcServer from "@effect/rpc/RpcServer"
import { InvalidInputError, MachineError } from "@muster/contracts"
import type { Operation } from "@muster/contracts/operations"
import { Clock, Effect, Either, Mailbox, Option, Record, Schedule, Schema, type Scope, Stream } from "effect"
import { Conversations } from "../history/Conversations.ts"
import type { Merging } from "../merging/Merging.ts"
import { Workers } from "../workers/Workers.ts"
import { forgetOldCalls, once, type Remembering } from "./once.ts"
import { mailboxOf } from "./outages.ts"
import {
  AnyError,
  BEAT_SECONDS,
  Foreground,
  FromClient,
  makeFrameReader,
  MAX_FRAME_LENGTH,
  OPERATIONS,
  Rpcs,
  toFrame,
  WIRE,
} from "./wire.ts"

/** The two streams of a link, and what `serveRpc` needs besides. */
export interface RpcOptions {
  readonly version: string
  readonly input: Stream.Stream<string>
  /** Returns once the link has taken the text, or is gone. */
  readonly write: (text: string) => Effect.Effect<void>
  /** Run when a call needs it, so that a listing doesn't wait for that code to load. */
  readonly merging: Effect.Effect<Merging["Type"]>
}

/** sshd can take hours to notice that a laptop has gone to sleep. */
const SILENT_BEATS = 24
const ITEMS_PER_FRAME = 64
/** More writes than are ever under way. Taking all of these permits waits for the last. */
const WRITES = 2 ** 30

/** The caller fills in which machine this is. */
const unanswered = (message: string): MachineError => new MachineError({ machine: "", reason: "BadAnswer", message })

const exitOf = (requestId: string, cause: object): object => ({
  _tag: "Exit",
  requestId,
  exit: { _tag: "Failure", cause },
})

/** `asWrite` keeps the process there until a write is done. */
const handlerOf =
  (
    op: Operation,
    service: Effect.Effect<object>,
    method: string,
    asWrite: <A, E, R>(work: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R | Remembering>,
  ) =>
  (
    payload: ReadonlyArray<unknown>,
    { headers: { key } }: { readonly headers: Headers.Headers },
  ): Effect.Effect<unknown, AnyError, Remembering | Scope.Scope> => {
    const { kind, args, callback } = op
    const invoke = (more?: object): Effect.Effect<Effect.Effect<unknown, AnyError>> => {
      const given = more ? [...payload.slice(0, args.length), Object.assign(more, payload[args.length])] : payload
      return Effect.map(service, (it) => Reflect.get(it, method)(...given))
    }
    const bug = (defect: unknown): MachineError => unanswered(`${String(defect)}. This is a bug in muster.`)
    if (kind === "stream")
      return mailboxOf(
        (emit) => Effect.catchAllDefect(Stream.runForEach(Stream.unwrap(invoke()), emit), bug),
        ITEMS_PER_FRAME,
      )
    const result = (more?: object): Effect.Effect<unknown, AnyError, Remembering> => {
      const work = Effect.catchAllDefect(Effect.flatten(invoke(more)), bug)
      if (kind === "read" || key === undefined) return work
      return asWrite(
        Effect.flatten(once(key, Schema.Either({ left: AnyError, right: op.success }), Effect.either(work))),
      )
    }
    if (callback === undefined) return result()
    return mailboxOf(
      (emit: (item: Either.Either<unknown, unknown>) => Effect.Effect<void>) =>
        Effect.flatMap(result({ [callback.name]: (item: unknown) => emit(Either.left(item)) }), (value) =>
          emit(Either.right(value)),
        ),
      // A link that is stalled for good must not hold up a write that reports its progress.
      kind === "write" ? Infinity : 1,
    )
  }

/** Answers another machine's calls until its link ends or stays silent, and then finishes the writes that are under way. */
export const serveRpc = (options: RpcOptions): Effect.Effect<void, never, Conversations | Remembering | Workers> =>
  Effect.gen(function* () {
    const services = {
      Workers: Effect.succeed(yield* Workers),
      Merging: options.merging,
      Conversations: Effect.succeed(yield* Conversations),
    }
    const [writes, gone] = [yield* Effect.makeSemaphore(WRITES), yield* Effect.makeLatch()]
    const tidy = yield* Effect.once(Effect.ignoreLogged(forgetOldCalls))
    const handlers = Record.toEntries(OPERATIONS).flatMap(([service, ops]) =>
      Object.entries<Operation>(ops).map(([method, op]) => {
        const handler = handlerOf(op, services[service], method, (work) =>
          writes.withPermits(1)(Effect.zipRight(tidy, work)),
        )
        return [`${service}.${method}`, handler] as const
      }),
    )

    const write = (frame: object): Effect.Effect<void> => {
      const text = toFrame(frame)
      if (text.length <= MAX_FRAME_LENGTH || !("requestId" in frame))
        return Effect.race(Effect.interruptible(options.write(text)), Effect.interruptible(gone.await))
      const error = unanswered(`The answer is over ${MAX_FRAME_LENGTH / 2 ** 20} MB. Run the command there.`)
      return write(exitOf(String(frame.requestId), { _tag: "Fail", error: Schema.encodeSync(MachineError)(error) }))
    }

    let silent = 0
    const read = makeFrameReader(FromClient)
    const listen = (take: (clientId: number, frame: FromClientEncoded) => Effect.Effect<void>): Effect.Effect<void> =>
      Stream.runForEach(options.input, (text) => {
        silent = 0
        return Effect.forEach(read(text), (one) => {
          const frame = Option.getOrUndefined(one)
          // What the caller can't read tells it that this is no muster of its kind.
          if (frame === undefined) return write({ _tag: "Unreadable" })
          if (frame._tag === "Beat") return Effect.void
          // Left to the server, an unknown call would fail all others too.
          if (frame._tag !== "Request" || Rpcs.requests.has(frame.tag)) return take(0, frame)
          return write(exitOf(frame.id, { _tag: "Die", defect: "No such call." }))
        })
      })
    const protocol = RpcServer.Protocol.of({
      run: (take) => Effect.andThen(Effect.ensuring(listen(take), gone.open), Effect.never),
      send: (_, response) => write(response),
      disconnects: yield* Mailbox.make<number>(),
      end: () => Effect.void,
      clientIds: Effect.succeed(new Set([0])),
      initialMessage: Effect.succeedNone,
      supportsAck: true,
      supportsTransferables: false,
      supportsSpanPropagation: false,
    })
    const beat = Effect.flatMap(Clock.currentTimeMillis, (now) =>
      write({ _tag: "Beat", wire: WIRE, version: options.version, now }),
    )
    yield* Effect.forkScoped(Effect.repeat(beat, Schedule.spaced(BEAT_SECONDS * 1000)))
    yield* RpcServer.make(Rpcs, { disableTracing: true, disableFatalDefects: true }).pipe(
      Effect.provide(yield* Rpcs.toHandlersContext(Object.fromEntries(handlers))),
      Effect.provideService(RpcServer.Protocol, protocol),
      Effect.forkScoped,
    )
    yield* Effect.race(
      gone.await,
      Effect.repeat(Effect.sleep(BEAT_SECONDS * 1000), { until: () => ++silent > SILENT_BEATS }),
    )
    yield* gone.open
    yield* writes.take(WRITES)
  }).pipe(Effect.scoped)

/** Does what `Foreground` encodes, on this process's terminal. Gives the exit code. */
export const runForeground = Effect.fnUntraced(function* (encoded: string) {
  const { ref, argv } = yield* Effect.mapError(
    Schema.decode(Foreground)(encoded),
    () => new InvalidInputError({ message: "--run is for another machine's muster to fill in." }),
  )
  const workers = yield* Workers
  return argv === undefined ? yield* Effect.as(workers.attach(ref), 0) : yield* workers.exec(ref, argv)
})

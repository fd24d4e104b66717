import { MachineError } from "@muster/contracts"
import { Deferred, Effect, Either, Exit, Mailbox, Option, Schema, type Scope } from "effect"
import { bounded, withoutDeadline } from "../system/patience.ts"
import type { Call } from "./calls.ts"
import { whyUnreachable } from "./causes.ts"
import { BEAT_SECONDS, makeFrameReader, MAX_FRAME_LENGTH, type Request, Response, toFrame } from "./frames.ts"
import type { Route } from "./routes.ts"
import { Ssh, type SshCommand } from "./Ssh.ts"

/** One ssh to a machine, shared by all calls. It is made at the first, and again after it has broken. */

/** For ssh to log in and muster to start. */
const CONNECT_LIMIT = "15 seconds"
/** Counted in beats and not by the clock, so that a laptop which wakes gives its links a chance. */
const SILENT_BEATS = 4
const IDLE_BEATS = 60
/** A write goes on when its link is cut, so word of a Ctrl-C has to get there first. */
const CANCEL_LIMIT = "2 seconds"

type Answer = Exclude<Response, { _tag: "Beat" }>

interface Connection {
  readonly version: string
  /** Added to a time here, it gives one that the machine's clock had reached by then. */
  clockOffset: number
  readonly write: (request: Request) => void
  readonly calls: Map<number, Mailbox.Mailbox<Answer, MachineError>>
  /** Why it is over. */
  failure?: MachineError
}

export interface CallOptions<Item> {
  readonly key?: string
  readonly onItem?: (item: Item) => Effect.Effect<void>
}

export interface Link {
  readonly connect: Effect.Effect<Readonly<Pick<Connection, "version" | "clockOffset">>, MachineError>
  /** One attempt. The input is worked out once the link stands. The machine's own refusal is a `Left`. */
  readonly call: <Input, Output, Error, Item>(
    call: Call<Input, Output, Error, Item>,
    input: Effect.Effect<Input>,
    options?: CallOptions<Item>,
  ) => Effect.Effect<Either.Either<Output, Error>, MachineError>
}

/** Keeps a connection until it ends. */
const hold = (
  route: Route,
  command: SshCommand,
  ready: Deferred.Deferred<Connection, MachineError>,
): Effect.Effect<never, MachineError, Ssh> =>
  Effect.gen(function* () {
    const { name: machine } = route
    const clock = yield* Effect.clock
    const garbled = yield* Deferred.make<void>()
    const read = makeFrameReader(Response)
    let connection: Connection | undefined
    let [silent, idle] = [0, 0]

    const take = (frame: Response): void => {
      if (frame._tag !== "Beat") return void connection?.calls.get(frame.id)?.unsafeOffer(frame)
      const clockOffset = frame.now - clock.unsafeCurrentTimeMillis()
      connection ??= { version: frame.version, clockOffset, write, calls: new Map() }
      connection.clockOffset = clockOffset
      Deferred.unsafeDone(ready, Exit.succeed(connection))
    }
    const onOutput = (text: string): void => {
      silent = 0
      for (const frame of read(text)) {
        if (Option.isSome(frame)) take(frame.value)
        else if (connection) Deferred.unsafeDone(garbled, Exit.void)
      }
    }
    const write = (request: Request): void => session.write(toFrame(request))
    const session = yield* Effect.mapError(
      (yield* Ssh).open(command, onOutput),
      ({ message }) => new MachineError({ machine, reason: "NoRoute", message: `Can't reach ${machine}. ${message}` }),
    )

    const broken = (how: string): MachineError =>
      new MachineError({ machine, reason: "Broken", message: `The link to ${machine} ${how}.` })
    const beats = Effect.gen(function* () {
      yield* bounded(CONNECT_LIMIT, (seconds) => noAnswer(machine, seconds))(ready)
      while (silent++ < SILENT_BEATS && idle < IDLE_BEATS) {
        yield* Effect.sleep(BEAT_SECONDS * 1000)
        idle = connection?.calls.size ? 0 : idle + 1
        write({ _tag: "Beat" })
      }
      return broken("went silent")
    })
    const ended = Effect.map(session.ended, ({ exitCode, stderr }) =>
      connection ? broken("broke") : whyUnreachable(route, exitCode, stderr),
    )
    const refused = Effect.as(
      garbled,
      badAnswer(machine, `isn't muster's, or is over ${MAX_FRAME_LENGTH / 2 ** 20} MB`),
    )
    const failure = yield* Effect.raceAll([Effect.merge(beats), ended, refused])
    if (connection) connection.failure = failure
    for (const answers of connection?.calls.values() ?? []) yield* answers.fail(failure)
    yield* Deferred.fail(ready, failure)
    return yield* failure
  }).pipe(Effect.scoped)

export const noAnswer = (machine: string, seconds: number): MachineError =>
  new MachineError({ machine, reason: "NoAnswer", message: `Can't reach ${machine}: no answer in ${seconds} s.` })

const badAnswer = (machine: string, fault: string): MachineError =>
  new MachineError({ machine, reason: "BadAnswer", message: `What ${machine} sent ${fault}, so it was not used.` })

export const makeLink = (route: Route, command: SshCommand): Effect.Effect<Link, never, Ssh | Scope.Scope> =>
  Effect.gen(function* () {
    const [ssh, scope] = [yield* Ssh, yield* Effect.scope]
    const { name: machine } = route
    let current: Deferred.Deferred<Connection, MachineError> | undefined
    let lastId = 0

    const start = Effect.gen(function* () {
      const known = current && Option.getOrUndefined(yield* Deferred.poll(current))
      const isOver = known && (yield* Effect.match(known, { onFailure: () => true, onSuccess: (it) => !!it.failure }))
      if (current && !isOver) return current
      const ready = (current = yield* Deferred.make<Connection, MachineError>())
      yield* hold(route, command, ready).pipe(
        Effect.catchAll((error) => Deferred.fail(ready, error)),
        Effect.provideService(Ssh, ssh),
        withoutDeadline,
        Effect.interruptible,
        Effect.forkIn(scope),
      )
      return ready
    }).pipe(Effect.uninterruptible, (yield* Effect.makeSemaphore(1)).withPermits(1))
    const connect = Effect.flatMap(start, (ready) =>
      bounded(CONNECT_LIMIT, (seconds) => noAnswer(machine, seconds))(Deferred.await(ready)),
    )

    const call: Link["call"] = (call, input, { key, onItem } = {}) =>
      Effect.gen(function* () {
        const decode = <A>(schema: Schema.Schema<A, unknown>, value: unknown): Effect.Effect<A, MachineError> =>
          Effect.mapError(Schema.decode(schema)(value), () => badAnswer(machine, `is no answer to "${call.name}"`))
        const connection = yield* connect
        const encoded = yield* Effect.orDie(Effect.flatMap(input, Schema.encode(call.input)))
        const [id, answers] = [++lastId, yield* Mailbox.make<Answer, MachineError>()]
        const next = Effect.catchTag(answers.take, "NoSuchElementException", Effect.die)

        const untilEnd = Effect.gen(function* () {
          connection.calls.set(id, answers)
          if (connection.failure) return yield* connection.failure
          connection.write({ _tag: "Call", id, name: call.name, input: encoded, key })
          for (;;) {
            const answer = yield* next
            if (answer._tag === "End") return answer.outcome
            if (onItem) yield* Effect.flatMap(decode(call.item, answer.item), onItem)
          }
        })
        const cancel = Effect.suspend(() => {
          connection.write({ _tag: "Cancel", id })
          if (call.kind === "read") return Effect.void
          const confirmed = Effect.repeat(next, { until: ({ _tag }) => _tag === "End" })
          return Effect.ignore(bounded(CANCEL_LIMIT, () => undefined)(confirmed))
        })
        const outcome = yield* untilEnd.pipe(
          Effect.onError(() => cancel),
          Effect.ensuring(Effect.sync(() => connection.calls.delete(id))),
        )
        if ("value" in outcome) return Either.right(yield* decode(call.output, outcome.value))
        const { _tag, message } = outcome.error
        const reason = _tag === "TooOld" ? _tag : "BadAnswer"
        return yield* Effect.mapBoth(Schema.decode(call.error)(outcome.error), {
          onSuccess: Either.left,
          onFailure: () => new MachineError({ machine, reason, message: `On ${machine}: ${message}` }),
        })
      })

    return { connect, call }
  })

import * as RpcClient from "@effect/rpc/RpcClient"
import { RpcClientError } from "@effect/rpc/RpcClientError"
import type { FromClientEncoded, FromServerEncoded } from "@effect/rpc/RpcMessage"
import { MachineError } from "@muster/contracts"
import { Deferred, Effect, Exit, FiberId, FiberSet, Option, type Scope } from "effect"
import { bounded, withoutDeadline } from "../system/patience.ts"
import { badAnswer, noAnswer, otherWire, whyUnreachable } from "./causes.ts"
import type { Route } from "./routes.ts"
import { Ssh, type SshCommand } from "./Ssh.ts"
import {
  type AnyError,
  BEAT_SECONDS,
  FromServer,
  makeFrameReader,
  MAX_FRAME_LENGTH,
  Rpcs,
  toFrame,
  WIRE,
} from "./wire.ts"

/** For ssh to log in and muster to start. */
const CONNECT_LIMIT = "15 seconds"
/** Counted in beats and not by the clock, so that a laptop which wakes gives its links a chance. */
const SILENT_BEATS = 4
const IDLE_BEATS = 60

interface Greeting {
  readonly version: string
  /** Added to a time here, it gives one that the machine's clock had reached by then. */
  readonly clockOffset: number
}

/** One ssh to a machine, shared by all calls. It is made at the first, and again after it has broken. */
export interface Link {
  readonly machine: string
  readonly connect: Effect.Effect<Greeting, MachineError>
  /** One attempt, after `connect`; a stream, if its RPC is one. A broken link's `MachineError` is the error's `cause`. */
  readonly request: (
    tag: string,
    payload: ReadonlyArray<unknown>,
    key?: string,
  ) => Effect.Effect<unknown, AnyError | RpcClientError>
}

export const makeLink = (route: Route, command: SshCommand): Effect.Effect<Link, never, Ssh | Scope.Scope> =>
  Effect.gen(function* () {
    const { name: machine } = route
    const [ssh, clock, fork] = [yield* Ssh, yield* Effect.clock, yield* FiberSet.makeRuntime()]
    const broken = (how: string): MachineError =>
      new MachineError({ machine, reason: "Broken", message: `The link to ${machine} ${how}.` })
    const inTime = bounded(CONNECT_LIMIT, (seconds) => noAnswer(machine, seconds))
    const asRpcError = (cause: MachineError): RpcClientError =>
      new RpcClientError({ reason: "Protocol", message: cause.message, cause })

    let ready: Deferred.Deferred<Greeting, MachineError> | undefined
    let connection: (Greeting & { readonly write: (text: string) => void }) | undefined
    /** The calls under way. A write's latch opens at its end. */
    const open = new Map<string, Effect.Latch | undefined>()

    /** Keeps a connection until it ends, and gives why. */
    const hold = (greeted: NonNullable<typeof ready>): Effect.Effect<MachineError, MachineError, Scope.Scope> =>
      Effect.gen(function* () {
        const refused = yield* Deferred.make<MachineError>()
        const read = makeFrameReader(FromServer)
        let [silent, idle] = [0, 0]
        const take = (frame: typeof FromServer.Type | undefined): unknown => {
          if (ready !== greeted) return
          if (frame === undefined) {
            const fault = `isn't muster's, or is over ${MAX_FRAME_LENGTH / 2 ** 20} MB`
            return connection && Deferred.unsafeDone(refused, Exit.succeed(badAnswer(machine, fault)))
          }
          if (frame._tag === "Beat") {
            const { wire = 1, version, now } = frame
            if (wire !== WIRE)
              return Deferred.unsafeDone(refused, Exit.succeed(otherWire(machine, version, wire < WIRE)))
            connection = {
              version,
              clockOffset: now - clock.unsafeCurrentTimeMillis(),
              write: (text) => session.write(text),
            }
            return Deferred.unsafeDone(greeted, Exit.succeed(connection))
          }
          if (frame._tag === "Exit") {
            open.get(frame.requestId)?.unsafeOpen()
            open.delete(frame.requestId)
          }
          // A stream whose reader is behind must not hold up the others. Its next frame waits for its receipt.
          return fork(deliver(frame))
        }
        const session = yield* Effect.mapError(
          ssh.open(command, (text) => {
            silent = 0
            for (const frame of read(text)) take(Option.getOrUndefined(frame))
          }),
          ({ message }) =>
            new MachineError({ machine, reason: "NoRoute", message: `Can't reach ${machine}. ${message}` }),
        )
        const beats = Effect.gen(function* () {
          yield* inTime(greeted)
          while (silent++ < SILENT_BEATS && idle < IDLE_BEATS) {
            yield* Effect.sleep(BEAT_SECONDS * 1000)
            idle = open.size > 0 ? 0 : idle + 1
            session.write(toFrame({ _tag: "Beat" }))
          }
          return broken("went silent")
        })
        const ended = Effect.map(session.ended, ({ exitCode, stderr }) =>
          connection ? broken("broke") : whyUnreachable(route, exitCode, stderr),
        )
        return yield* Effect.raceAll([Effect.merge(beats), ended, refused])
      })

    const end = (greeted: NonNullable<typeof ready>, failure: MachineError): Effect.Effect<void> =>
      Effect.gen(function* () {
        connection = undefined
        open.clear()
        yield* deliver({ _tag: "ClientProtocolError", error: asRpcError(failure) })
        ready = undefined
        yield* Deferred.fail(greeted, failure)
      })

    const connect = Effect.suspend(() => {
      if (connection) return Effect.succeed(connection)
      if (ready) return inTime(Deferred.await(ready))
      const greeted = (ready = Deferred.unsafeMake<Greeting, MachineError>(FiberId.none))
      fork(
        Effect.merge(hold(greeted)).pipe(
          Effect.flatMap((failure) => end(greeted, failure)),
          Effect.scoped,
          withoutDeadline,
          Effect.interruptible,
        ),
      )
      return inTime(Deferred.await(greeted))
    })

    const send = (message: FromClientEncoded): Effect.Effect<void, RpcClientError> =>
      Effect.suspend(() => {
        if (connection === undefined) return asRpcError(broken("broke"))
        if (message._tag === "Request") open.set(message.id, message.headers[0] && Effect.unsafeMakeLatch())
        // A write goes on when its link is cut, so word of a Ctrl-C has to get there first.
        const ending = message._tag === "Interrupt" ? open.get(message.requestId) : undefined
        connection.write(toFrame(message))
        return ending?.await ?? Effect.void
      })

    let deliver: (message: FromServerEncoded) => Effect.Effect<void> = () => Effect.void
    const protocol = yield* RpcClient.Protocol.make((toClient) => {
      deliver = toClient
      return Effect.succeed({ send, supportsAck: true, supportsTransferables: false })
    })
    const client = yield* RpcClient.make(Rpcs, { flatten: true, disableTracing: true }).pipe(
      Effect.provideService(RpcClient.Protocol, protocol),
    )
    return { machine, connect, request: (tag, payload, key) => client(tag, payload, { headers: key ? { key } : {} }) }
  })

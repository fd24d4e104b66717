import { Cause, Clock, Effect, Exit, FiberMap, Option, Schedule, Stream } from "effect"
import type { Conversations } from "../history/Conversations.ts"
import type { Merging } from "../merging/Merging.ts"
import type { WorkersDependencies } from "../workers/needs.ts"
import type { Workers } from "../workers/Workers.ts"
import {
  BEAT_SECONDS,
  makeFrameReader,
  MAX_FRAME_LENGTH,
  type Outcome,
  Request,
  type Response,
  toFrame,
} from "./frames.ts"
import { failed, makeHandlers } from "./handlers.ts"
import { forgetOldCalls, once } from "./once.ts"

/** The two streams of a link, and what `serveRpc` needs besides. */
export interface RpcOptions {
  readonly version: string
  readonly input: Stream.Stream<string>
  /** Returns once the link has taken the text, or is gone. */
  readonly write: (text: string) => Effect.Effect<void>
  /** Run when a call needs it. */
  readonly merging: Effect.Effect<Merging["Type"]>
}

/** sshd can take hours to notice that a laptop has gone to sleep. */
const SILENT_BEATS = 24

const TOO_LONG = failed("TooLong", `The answer is over ${MAX_FRAME_LENGTH / 2 ** 20} MB. Run the command there.`)

/** Answers another machine's calls until its link ends or stays silent, and then finishes the writes that are under way. */
export const serveRpc = (
  options: RpcOptions,
): Effect.Effect<void, never, Conversations | Workers | WorkersDependencies> =>
  Effect.gen(function* () {
    const handlers = yield* makeHandlers(options.merging)
    const [reads, writes] = [
      yield* FiberMap.make<number, unknown, never>(),
      yield* FiberMap.make<number, unknown, never>(),
    ]
    const tidy = yield* Effect.once(Effect.ignoreLogged(forgetOldCalls))
    const gone = yield* Effect.makeLatch()
    // A link that is stalled for good must not hold up a write that reports its progress.
    const respond = (response: Response): Effect.Effect<void> => {
      const frame = toFrame(response)
      return frame.length > MAX_FRAME_LENGTH && response._tag !== "Beat"
        ? respond({ _tag: "End", id: response.id, outcome: TOO_LONG })
        : Effect.race(Effect.interruptible(options.write(frame)), Effect.interruptible(gone.await))
    }

    const outcomeOf = (exit: Exit.Exit<Outcome, { readonly message: string }>): Outcome =>
      Exit.getOrElse(exit, (cause) => failed("Failed", Cause.prettyErrors(cause)[0]?.message ?? "It was cancelled."))

    const take = (request: Request): Effect.Effect<unknown, never, Conversations | Workers | WorkersDependencies> => {
      if (request._tag === "Beat") return Effect.void
      const { id } = request
      if (request._tag === "Cancel")
        return Effect.forkDaemon(Effect.zip(FiberMap.remove(reads, id), FiberMap.remove(writes, id)))
      const { name, input, key } = request
      const handler = handlers.find((one) => one.name === name)
      if (handler === undefined)
        return respond({
          _tag: "End",
          id,
          outcome: failed("TooOld", `muster is too old for "${name}". Upgrade it there.`),
        })
      const work = handler.run(input, (item) => respond({ _tag: "Item", id, item }))
      const answered = Effect.onExit(key === undefined ? work : Effect.zipRight(tidy, once(key, work)), (exit) =>
        respond({ _tag: "End", id, outcome: outcomeOf(exit) }),
      )
      return FiberMap.run(handler.kind === "write" ? writes : reads, id, Effect.exit(answered))
    }

    let silent = 0
    const read = makeFrameReader(Request)
    const listen = Stream.runForEach(options.input, (text) => {
      silent = 0
      return Effect.forEach(read(text), Option.match({ onNone: () => Effect.void, onSome: take }))
    })
    const beat = Effect.flatMap(Clock.currentTimeMillis, (now) =>
      respond({ _tag: "Beat", version: options.version, now }),
    )
    yield* Effect.forkScoped(Effect.repeat(beat, Schedule.spaced(BEAT_SECONDS * 1000)))
    yield* Effect.race(
      listen,
      Effect.repeat(Effect.sleep(BEAT_SECONDS * 1000), { until: () => ++silent > SILENT_BEATS }),
    )
    yield* gone.open
    yield* FiberMap.clear(reads)
    yield* FiberMap.awaitEmpty(writes)
  }).pipe(Effect.scoped)

import { MachineError } from "@muster/contracts"
import { Clock, Duration, Effect, Either, Mailbox, Random, Stream } from "effect"
import { elapsedMs } from "../time.ts"
import type { Call } from "./calls.ts"
import { farError } from "./labels.ts"
import type { CallOptions, Link } from "./link.ts"

/** What is done when a link breaks: which calls are made again, and for how long. */

/** How long a call whose fate is unknown waits for its machine to come back. */
const REPEAT_MS = 60_000
/** A call that ends the far muster each time is not a matter of the network. */
const MOST_BREAKS = 20

type Failure = { readonly message: string }

export const isLinkError = (error: unknown): error is MachineError => error instanceof MachineError

/** Logins that are refused again and again get an address banned. */
const pauseAfter = ({ reason }: MachineError, failures: number): Effect.Effect<void> =>
  Effect.sleep(
    reason === "Broken" || reason === "NoRoute" || reason === "NoAnswer" ? Math.min(100 * 2 ** failures, 5000) : 60_000,
  )

export const newKey: Effect.Effect<string> = Effect.map(
  Effect.all([Clock.currentTimeMillis, Effect.replicateEffect(Random.nextIntBetween(0, 2 ** 31), 3)]),
  ([now, parts]) => [now, ...parts].map((part) => part.toString(36)).join("_"),
)

export interface Caller {
  /** One attempt. */
  readonly attempt: <Input, Output, Error extends Failure, Item>(
    call: Call<Input, Output, Error, Item>,
    input: Effect.Effect<Input>,
    options?: CallOptions<Item>,
  ) => Effect.Effect<Output, Error | MachineError>
  /** Fails at once if there is no link. If the link breaks in mid-call, the call is repeated, to the same effect. */
  readonly ask: <Input, Output, Error extends Failure, Item>(
    call: Call<Input, Output, Error, Item>,
    input: Effect.Effect<Input>,
    options?: Pick<CallOptions<Item>, "onItem"> & {
      /** What to say if it stays unknown whether the machine acted. */
      readonly doubt?: string
      readonly timeout?: Duration.DurationInput
    },
  ) => Effect.Effect<Output, Error | MachineError>
  /** Repeats an attempt for as long as the link is what fails. `onLost` runs at each such failure. */
  readonly persist: <A, E>(
    attempt: Effect.Effect<A, E | MachineError>,
    onLost?: (error: MachineError) => Effect.Effect<void>,
  ) => Effect.Effect<A, E | MachineError>
}

export const makeCaller = (machine: string, link: Link): Caller => {
  const attempt: Caller["attempt"] = (call, input, options) =>
    Effect.flatMap(
      link.call(call, input, options),
      Either.mapLeft((error) => farError(machine, error)),
    )

  const ask: Caller["ask"] = (call, input, { onItem, timeout = Duration.infinity, ...options } = {}) =>
    Effect.gen(function* () {
      const isWrite = call.kind === "write"
      const { doubt = isWrite ? "It may have acted all the same. `muster ls` shows, once it is back." : undefined } =
        options
      const key = isWrite ? yield* newKey : undefined
      const inDoubt = (message: string): MachineError =>
        new MachineError({ machine, reason: "Broken", message: doubt === undefined ? message : `${message} ${doubt}` })
      const repeated = Effect.gen(function* () {
        let [breaks, failures, brokeAt] = [0, 0, 0]
        for (;;) {
          const result = yield* Effect.either(attempt(call, input, { key, onItem }))
          if (Either.isRight(result) || !isLinkError(result.left)) return yield* result
          const [error, now] = [result.left, yield* elapsedMs]
          if (error.reason === "BadAnswer") return yield* inDoubt(error.message)
          if (error.reason === "Broken") [breaks, failures, brokeAt] = [breaks + 1, 0, now]
          else if (breaks === 0 || doubt === undefined) return yield* error
          if (breaks > MOST_BREAKS || now - brokeAt > REPEAT_MS) return yield* inDoubt(error.message)
          yield* pauseAfter(error, failures++)
        }
      })
      return yield* Effect.timeoutFail(repeated, {
        duration: timeout,
        onTimeout: () => inDoubt(`${machine} didn't answer in time.`),
      })
    })

  const persist: Caller["persist"] = (work, onLost) =>
    Effect.gen(function* () {
      for (let failures = 0; ; failures++) {
        const [took, result] = yield* Effect.timed(Effect.either(work))
        if (Either.isRight(result) || !isLinkError(result.left) || result.left.reason === "BadAnswer")
          return yield* result
        if (result.left.reason === "Broken" && Duration.toSeconds(took) > 1) failures = 0
        if (onLost) yield* onLost(result.left)
        yield* pauseAfter(result.left, failures)
      }
    })

  return { attempt, ask, persist }
}

/** What `run` emits, as a stream. It is held up while the reader is behind. */
export const streamOf = <A, E>(
  run: (emit: (item: A) => Effect.Effect<void>) => Effect.Effect<unknown, E>,
): Stream.Stream<A, E> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const items = yield* Mailbox.make<A, E>(16)
      const emitting = Effect.asVoid(run((item) => Effect.asVoid(items.offer(item))))
      yield* Effect.forkScoped(Effect.interruptible(Mailbox.into(emitting, items)))
      return Mailbox.toStream(items)
    }),
  )

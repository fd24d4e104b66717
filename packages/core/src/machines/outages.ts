import { MachineError } from "@muster/contracts"
import { Duration, Effect, Either, Mailbox, type Scope, Stream } from "effect"
import { elapsedMs } from "../time.ts"

/** What is done when a link breaks: which calls are made again, and for how long. */

/** How long a write whose fate is unknown waits for its machine to come back. */
const REPEAT_MS = 60_000
/** A call that ends the far muster each time is not a matter of the network. */
const MOST_BREAKS = 20

export const isLinkError = (error: unknown): error is MachineError => error instanceof MachineError

/** Whether the machine may have acted. */
export const isInDoubt = ({ reason }: MachineError): boolean => reason === "Broken" || reason === "BadAnswer"

/** Logins that are refused again and again get an address banned. */
const pauseAfter = ({ reason }: MachineError, failures: number): Effect.Effect<void> =>
  Effect.sleep(
    reason === "Broken" || reason === "NoRoute" || reason === "NoAnswer" ? Math.min(100 * 2 ** failures, 5000) : 60_000,
  )

/** Fails at once if there is no link. If the link breaks in mid-call, the call is repeated. */
export const repeated = <A, E, R>(
  attempt: Effect.Effect<A, E, R>,
  isWrite: boolean,
): Effect.Effect<A, E | MachineError, R> =>
  Effect.gen(function* () {
    let [breaks, failures, brokeAt] = [0, 0, 0]
    for (;;) {
      const result = yield* Effect.either(attempt)
      if (Either.isRight(result) || !isLinkError(result.left) || result.left.reason === "BadAnswer")
        return yield* result
      const [error, now] = [result.left, yield* elapsedMs]
      if (error.reason === "Broken") [breaks, failures, brokeAt] = [breaks + 1, 0, now]
      else if (breaks === 0 || !isWrite) return yield* result
      if (breaks > MOST_BREAKS || now - brokeAt > REPEAT_MS)
        return yield* new MachineError({ machine: error.machine, reason: "Broken", message: error.message })
      yield* pauseAfter(error, failures++)
    }
  })

/** Repeats the work for as long as the link is what fails. `onLost` runs at each such failure. */
export const persist = <A, E>(
  work: Effect.Effect<A, E>,
  onLost?: (error: MachineError) => Effect.Effect<void>,
): Effect.Effect<A, E> =>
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

type Emitting<A, E, R> = (emit: (item: A) => Effect.Effect<void>) => Effect.Effect<unknown, E, R>

/** What `run` emits. It is held up while the reader is more than `capacity` behind. */
export const mailboxOf = <A, E, R>(
  run: Emitting<A, E, R>,
  capacity: number = 1,
): Effect.Effect<Mailbox.ReadonlyMailbox<A, E>, never, R | Scope.Scope> =>
  Effect.tap(Mailbox.make<A, E>(capacity), (items) => {
    const emitting = Effect.asVoid(run((item) => Effect.asVoid(items.offer(item))))
    return Effect.forkScoped(Effect.interruptible(Mailbox.into(emitting, items)))
  })

export const streamOf = <A, E>(run: Emitting<A, E, never>): Stream.Stream<A, E> =>
  Stream.unwrapScoped(Effect.map(mailboxOf(run), Mailbox.toStream))

/** A stream that outlasts any outage: it is opened again after the last item that it gave. */
export const resumed = <A, E>(after: (last: A | undefined) => Stream.Stream<A, E>): Stream.Stream<A, E> =>
  streamOf((emit: (item: A) => Effect.Effect<void>) => {
    let last: A | undefined
    return persist(
      Stream.runForEach(
        Stream.suspend(() => after(last)),
        (item) => emit((last = item)),
      ),
    )
  })

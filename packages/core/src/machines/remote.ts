import type { RpcClientError } from "@effect/rpc/RpcClientError"
import { InvalidInputError, MachineError } from "@muster/contracts"
import type { Operation } from "@muster/contracts/operations"
import {
  Cause,
  Clock,
  Duration,
  Effect,
  Either,
  Option,
  ParseResult,
  Predicate,
  Random,
  Record,
  Schema,
  Stream,
} from "effect"
import { withDeadline } from "../system/patience.ts"
import { countdown } from "../workers/needs.ts"
import { badAnswer } from "./causes.ts"
import { farError, labeller } from "./labels.ts"
import type { Link } from "./link.ts"
import { isInDoubt, isLinkError, repeated } from "./outages.ts"
import { type AnyError, argumentsOf, type Crossing, OPERATIONS, type Services } from "./wire.ts"

/** Another machine's methods, derived from their operations. */

type Options = Readonly<Record<string, unknown>>
type Answer = Effect.Effect<unknown, AnyError>

/** Past a write's timeout: a spawn that is out of time may have to be undone first. */
const WRITE_GRACE_MS = 8000

const newKey: Effect.Effect<string> = Effect.map(
  Effect.all([Clock.currentTimeMillis, Effect.replicateEffect(Random.nextIntBetween(0, 2 ** 31), 3)]),
  ([now, parts]) => [now, ...parts].map((part) => part.toString(36)).join("_"),
)

/** The arguments and the options that are set, unless one of those can't cross. */
const payloadOf = (
  machine: string,
  op: Operation,
  args: ReadonlyArray<unknown>,
  options: Options,
): Effect.Effect<ReadonlyArray<unknown>, InvalidInputError> => {
  const set = Record.filter(options, (value, name) => value !== undefined && name !== op.callback?.name)
  const payload = [...args, ...(Record.isEmptyRecord(set) ? [] : [set])]
  return Effect.mapError(Schema.validate(argumentsOf(op))(payload), (error) => {
    const issues = ParseResult.ArrayFormatter.formatErrorSync(error)
    const { _tag, path = [], message } = issues.find(({ _tag }) => _tag === "Unexpected") ?? issues[0] ?? {}
    const fault = _tag === "Unexpected" ? `can't be passed on to ${machine}` : `is wrong: ${message}`
    return new InvalidInputError({ message: `The option ${String(path.at(-1))} ${fault}.` })
  })
}

/** A muster that lacks a call or an option answers with a defect in words. Any other comes of an answer that is wrong. */
const failureOf = (machine: string, tag: string, cause: Cause.Cause<AnyError | RpcClientError>): AnyError => {
  const [[failure], [defect]] = [Cause.failures(cause), Cause.defects(cause)]
  if (failure && failure._tag !== "RpcClientError") return farError(machine, failure)
  if (isLinkError(failure?.cause)) return failure.cause
  if (typeof defect !== "string") return badAnswer(machine, `is no answer to ${tag}`)
  const message = `On ${machine}: muster is too old for this ${tag} or its options. Upgrade it there.`
  return new MachineError({ machine, reason: "TooOld", message })
}

/** Makes a write safe to repeat, and says how to find out about one whose fate stays unknown. */
const written = (machine: string, timeout: Duration.DurationInput, attempt: Answer, key: unknown): Answer =>
  repeated(attempt, true).pipe(
    Effect.timeoutFail({
      duration: Duration.sum(timeout, WRITE_GRACE_MS),
      onTimeout: () => new MachineError({ machine, reason: "Broken", message: `${machine} didn't answer in time.` }),
    }),
    Effect.mapError((error) => {
      if (!isLinkError(error) || !isInDoubt(error)) return error
      const next = Predicate.isString(key)
        ? { options: { key }, to: "be sure" }
        : { action: "ls", to: `see, once ${machine} is back` }
      const message = `${error.message} The call may have arrived.`
      return new MachineError({ machine, reason: error.reason, message, advice: [next] })
    }),
    withDeadline(timeout),
  )

const methodOf =
  (
    { machine, connect, request }: Link,
    tag: string,
    op: Operation,
    onResult: (result: unknown) => Effect.Effect<void>,
  ) =>
  (...given: ReadonlyArray<unknown>): Stream.Stream<unknown, AnyError> => {
    const { kind, callback } = op
    const args = given.slice(0, op.args.length)
    const options: Options = Object.assign({}, op.options && given[op.args.length])
    const timeout = Option.getOrElse(Duration.decodeUnknown(options.timeout), () => Duration.infinity)
    const label = labeller(op.success, machine)
    const fail = (cause: Cause.Cause<AnyError | RpcClientError>): Effect.Effect<never, AnyError> =>
      failureOf(machine, tag, cause)

    if (kind === "stream") {
      return Stream.flatMap(Effect.zipLeft(payloadOf(machine, op, args, options), connect), (payload) =>
        Stream.map(Stream.catchAllCause(request(tag, payload), fail), label),
      )
    }

    /** The result, after all that comes for the callback. */
    const resultOf = (answer: ReturnType<typeof request>): Answer =>
      Effect.gen(function* () {
        if (callback === undefined) return label(yield* Effect.catchAllCause(answer, fail))
        const [onItem, labelItem] = [options[callback.name], labeller(callback.item, machine)]
        const batches: Array<unknown> = []
        let result: Options = {}
        yield* Stream.runForEach(Stream.catchAllCause(answer, fail), (one): Effect.Effect<unknown> => {
          if (!Either.isEither(one)) return Effect.void
          if (Either.isRight(one)) return Effect.sync(() => (result = label(one.right)))
          return Predicate.isFunction(onItem)
            ? onItem(labelItem(one.left))
            : Effect.sync(() => batches.push(labelItem(one.left)))
        })
        return callback.list ? { ...result, [callback.list]: [...batches, result[callback.list]].flat() } : result
      })

    return Effect.gen(function* () {
      const [key, timeLeft] = [kind === "write" ? yield* newKey : undefined, yield* countdown(timeout)]
      const keyed = op.options && "key" in op.options.fields ? { ...options, key: options.key ?? key } : options
      // A wrong option is refused whether or not there is a link.
      const payload = yield* payloadOf(machine, op, args, keyed)
      const attempt = Effect.gen(function* () {
        yield* connect
        const now =
          options.timeout === undefined
            ? payload
            : yield* payloadOf(machine, op, args, { ...keyed, timeout: yield* timeLeft })
        return yield* resultOf(request(tag, now, key))
      })
      // A merge is safe to repeat without its key.
      if (kind === "write") return yield* written(machine, timeout, attempt, tag.startsWith("Workers.") && keyed.key)
      // What a callback has been given can't be taken back.
      return yield* callback && options[callback.name] ? attempt : repeated(attempt, false)
    }).pipe(Effect.tap(onResult))
  }

/** A service's methods on the other machine. Their results name that machine. A stream ends with its link. */
export const remote = <Name extends keyof Services>(
  link: Link,
  service: Name,
  onResult: (result: unknown) => Effect.Effect<void> = () => Effect.void,
): Crossing<Name> => {
  const operations: Readonly<Record<string, Operation>> = OPERATIONS[service]
  const methods: unknown = Record.map(operations, (op, name) => methodOf(link, `${service}.${name}`, op, onResult))
  // eslint-disable-next-line @typescript-eslint/consistent-type-assertions -- `Crossing` holds each method to its operation
  return methods as Crossing<Name>
}

import { Effect, Inspectable, Order, Predicate } from "effect"

/** One rule that every layer of a service must keep. Run each on a fresh layer, in any test framework. */
export interface ContractCase<R> {
  readonly name: string
  readonly run: Effect.Effect<void, unknown, R>
}

const sortKeys = (_: string, value: unknown): unknown =>
  Predicate.isRecord(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => Order.string(a, b)))
    : Predicate.isBigInt(value)
      ? `${value}n`
      : value

export const expectTrue = (holds: boolean, what: string): Effect.Effect<void> =>
  holds ? Effect.void : Effect.dieMessage(`Expected ${what}`)

/** Compares as JSON, in any order of keys. */
export const expectEqual = <A>(actual: A, expected: A): Effect.Effect<void> =>
  expectTrue(
    JSON.stringify(actual, sortKeys) === JSON.stringify(expected, sortKeys),
    `${Inspectable.toStringUnknown(expected)}, but got ${Inspectable.toStringUnknown(actual)}`,
  )

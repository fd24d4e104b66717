import { explain, InvalidInputError, Worker } from "@muster/contracts"
import { forEachWorker, MAX_MESSAGE_BYTES, Workers } from "@muster/core"
import { layerControl } from "@muster/node/control"
import { Duration, Effect, Schema, Stream } from "effect"
import type { Readable } from "node:stream"
import { commandOn, EXIT, exitWith, type Failure, remark } from "../output/run.ts"

/** What the worker commands share. */

export const withWorkers = commandOn(layerControl())

export const workers = Effect.serviceFunctions(Workers)

export interface TimeoutOptions {
  readonly timeout?: number
}

export const timeoutOf = ({ timeout }: TimeoutOptions): Duration.Duration | undefined =>
  timeout === undefined ? undefined : Duration.seconds(timeout)

/** Endless input is read only as far as it takes to refuse it: a little past `limit` characters. */
export const readUpTo = (input: Readable, limit: number, name: string): Effect.Effect<string, InvalidInputError> =>
  Stream.fromAsyncIterable<string, InvalidInputError>(
    input.setEncoding("utf8"),
    (cause) =>
      new InvalidInputError({ message: `Can't read ${name === "-" ? "standard input" : name} (${String(cause)}).` }),
  ).pipe(
    Stream.runFoldWhile(
      "",
      (read) => read.length <= limit,
      (read, chunk) => read + chunk,
    ),
    Effect.map((read) => read.replace(/^\ufeff/, "")),
  )

/** The text, or for `-` standard input. */
export const textOrStdin = (text: string): Effect.Effect<string, InvalidInputError> =>
  text === "-" ? readUpTo(process.stdin, MAX_MESSAGE_BYTES, text) : Effect.succeed(text)

export const namedOrAll = (
  refs: ReadonlyArray<string>,
  all: boolean | undefined,
): Effect.Effect<void, InvalidInputError> =>
  refs.length > 0 === Boolean(all)
    ? new InvalidInputError({ message: "Name one or more workers, or pass --all." })
    : Effect.void

export const Batch = Schema.Struct({
  workers: Schema.Array(Worker),
  /** The first of the failures, when only some workers failed. */
  error: Schema.optional(Schema.Struct({ _tag: Schema.String, message: Schema.String, advice: Worker.fields.advice })),
})

/** Acts on each worker. If only some fail, it says so, and the command exits 1. */
export const eachWorker = <A, E extends Failure, R>(
  refs: ReadonlyArray<string>,
  act: (ref: string) => Effect.Effect<A, E, R>,
): Effect.Effect<{ readonly done: ReadonlyArray<A>; readonly error?: Failure }, E, R> =>
  Effect.gen(function* () {
    const [failures, done] = yield* forEachWorker(refs, act)
    const [error] = failures
    for (const one of done.length === 0 ? failures.slice(1) : failures) yield* remark(`Error: ${explain(one)}`)
    if (error && done.length === 0) return yield* Effect.fail(error)
    if (error) yield* exitWith(EXIT.failed)
    return { done, error: error && { _tag: error._tag, message: explain(error), advice: error.advice } }
  })

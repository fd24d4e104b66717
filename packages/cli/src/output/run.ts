import { explain, type Notice } from "@muster/contracts"
import { Cause, Effect, Exit, Fiber, type Layer, Logger, Predicate, Schema, type Scope, type Utils } from "effect"
import { safe, safeJson, toJson } from "./safe.ts"

export interface OutputOptions {
  readonly json?: boolean
}

export interface Failure extends Notice {
  readonly _tag: string
  readonly timedOut?: boolean
}

export const EXIT = { failed: 1, usage: 2, needsPerson: 3, timedOut: 124 } as const
const EXIT_BY_TAG: Readonly<Record<string, number>> = {
  InvalidInputError: EXIT.usage,
  WorkerWaitingError: EXIT.needsPerson,
}
const SIGNALS = { SIGHUP: 129, SIGINT: 130, SIGQUIT: 131, SIGTERM: 143 } as const

const writeTo = (stream: NodeJS.WriteStream, text: string, end = "\n"): Effect.Effect<void> =>
  Effect.async((resume) => void stream.write(text + end, () => resume(Effect.void)))

export const print = (text: string): Effect.Effect<void> => writeTo(process.stdout, text)

/** A remark for people, kept out of stdout. */
export const remark = (text: string): Effect.Effect<void> => writeTo(process.stderr, safe(text))

export const warnOf = (warnings: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.forEach(warnings, (warning) => remark(`Warning: ${warning}`), { discard: true })

export const exitWith = (code: number): Effect.Effect<void> => Effect.sync(() => void (process.exitCode = code))

/** Prints a result: as one JSON document encoded by its schema, or in words. */
export const show = <A, I>(
  options: OutputOptions,
  schema: Schema.Schema<A, I>,
  value: A,
  inWords: (value: A) => string,
): Effect.Effect<void> => {
  const text = options.json ? safeJson(JSON.stringify(Schema.encodeSync(schema)(value))) : inWords(value)
  return text === "" ? Effect.void : print(text)
}

export interface Parts<Item, A> {
  /** Prints the list's next items. */
  readonly batch: (items: ReadonlyArray<Item>) => Effect.Effect<void>
  /** Prints the result, whose list has the last items. */
  readonly end: (value: A) => Effect.Effect<void>
}

/** Prints one JSON document whose list `key` comes in batches, and may be too long to hold. */
export const jsonInParts = <
  Key extends string,
  Item,
  ItemJson,
  A extends Record<Key, ReadonlyArray<Item>>,
  I extends object,
>(
  schema: Schema.Schema<A, I>,
  key: Key,
  item: Schema.Schema<Item, ItemJson>,
): Parts<Item, A> => {
  const encodeItem = Schema.encodeSync(item)
  let hasBegun = false
  const batch = (items: ReadonlyArray<Item>): Effect.Effect<void> =>
    Effect.forEach(
      items,
      (one) => {
        const before = hasBegun ? "," : `{"${key}":[`
        hasBegun = true
        return writeTo(process.stdout, before + safeJson(JSON.stringify(encodeItem(one))), "")
      },
      { discard: true },
    )
  return {
    batch,
    end: (value) => {
      if (!hasBegun) return show({ json: true }, schema, value, String)
      const rest = { ...Schema.encodeSync(schema)({ ...value, [key]: [] }), [key]: undefined }
      return Effect.zipRight(batch(value[key]), print(`],${toJson(rest).slice(1)}`))
    },
  }
}

const report = (options: OutputOptions, failure: Failure): void => {
  const { _tag, advice, timedOut } = failure
  const message = explain(failure)
  process.stderr.write(`Error: ${safe(message)}\n`)
  if (options.json) process.stdout.write(`${toJson({ error: { _tag, message, advice } })}\n`)
  process.exitCode = timedOut ? EXIT.timedOut : (EXIT_BY_TAG[_tag] ?? EXIT.failed)
}

const stderrLogger = Logger.replace(
  Logger.defaultLogger,
  Logger.make(({ message }) => process.stderr.write(`${safe([message].flat().join(" "))}\n`)),
)

/** Runs a command. A signal interrupts it, so that its finalizers run; a failure becomes a message and an exit code. */
export const runCommand = async (options: OutputOptions, command: Effect.Effect<void, Failure>): Promise<void> => {
  const fiber = Effect.runFork(Effect.provide(command, stderrLogger))
  for (const [signal, code] of Object.entries(SIGNALS)) {
    process.once(signal, () => {
      process.exitCode = code
      Effect.runFork(Fiber.interrupt(fiber))
    })
  }
  // Node exits when nothing is scheduled, even while a fiber waits.
  const keepAlive = setInterval(() => {}, 2 ** 30)
  const exit = await Effect.runPromise(Fiber.await(fiber))
  clearInterval(keepAlive)
  if (Exit.isSuccess(exit) || Cause.isInterruptedOnly(exit.cause)) return
  const [failure] = Cause.failures(exit.cause)
  const bug = process.env.MUSTER_DEBUG ? Cause.pretty(exit.cause) : String(Cause.squash(exit.cause))
  report(
    options,
    failure ?? { _tag: "Defect", message: `${bug}\nThis is a bug in muster. MUSTER_DEBUG=1 shows where.` },
  )
}

/** A command's steps, as `Effect.gen` takes them. It takes its arguments, and last its flags. */
type Body<Args extends ReadonlyArray<unknown>, R> = (
  ...args: Args
) => Generator<Utils.YieldWrap<Effect.Effect<unknown, Failure, R | Scope.Scope>>, unknown, never>

/** Makes commands that run on a layer. */
export const commandOn =
  <R>(layer: Layer.Layer<R, Failure>) =>
  <Args extends ReadonlyArray<unknown>>(body: Body<Args, R>) =>
  (...args: Args): Promise<void> => {
    const flags = args.at(-1)
    const steps = Effect.scoped(Effect.asVoid(Effect.gen(() => body(...args))))
    return runCommand(
      { json: Predicate.hasProperty(flags, "json") && flags.json === true },
      Effect.provide(steps, layer),
    )
  }

import { MergeProgress, MergeResult, MergeStrategy } from "@muster/contracts"
import { Effect, Option, Order, Schema } from "effect"
import { FileLock } from "../../system/FileLock.ts"
import { FileReader } from "../../system/FileReader.ts"
import { takeLock } from "../../system/patience.ts"
import { appendPrivate, makePrivateFolder, removePrivate, writePrivate } from "../../system/privateFiles.ts"
import type { Repo, Target } from "../Branches.ts"
import { Lineage } from "../own.ts"
import { fileNameFor, mergesFolder } from "../receipts.ts"

/**
 * A target's line is a folder, so that it needs no daemon. Whoever has a change waiting holds `TICKET.lock`, and has
 * written `TICKET.entry`. One of them at a time drives the line for all, and writes to each `TICKET.mail`.
 */

const { optional } = Schema
const Texts = Schema.Array(Schema.String)

export interface Line {
  readonly folder: string
  readonly repo: Repo
  readonly target: Target
}

export const Entry = Schema.Struct({
  /** The worker's id, a dot, and what tells this wait from others of that worker. */
  ticket: Schema.String,
  name: Schema.String,
  /** Its age, in epoch milliseconds. */
  since: Schema.Number,
  lineage: Lineage,
  checks: Texts,
  /** Its work is built and checked contained. */
  sandbox: Schema.Boolean,
  strategy: MergeStrategy,
  messages: Schema.Struct({ merge: Schema.String, squash: Schema.String }),
  /** Someone reads the check's output as it comes. */
  wantsOutput: Schema.Boolean,
})
export type Entry = typeof Entry.Type

const Range = Schema.Struct({ commit: Schema.String, base: Schema.String })

const Outcome = Schema.extend(MergeResult.pick("status"), Schema.partial(MergeResult.omit("status", "worker", "into")))

export const Mail = Schema.Union(
  Schema.Struct({ kind: Schema.Literal("progress"), ...MergeProgress.omit("worker").fields }),
  /** It has passed. It lands once its owner has written this question's id to `TICKET.yes`. */
  Schema.Struct({ kind: Schema.Literal("ask"), id: Schema.String, ...Range.fields }),
  /** The target had moved, so it is built and checked again. */
  Schema.Struct({ kind: Schema.Literal("overtaken") }),
  Schema.Struct({ kind: Schema.Literal("outcome"), outcome: Outcome }),
)
export type Mail = typeof Mail.Type

const Run = Schema.Struct({
  /** The files, and the check. */
  key: Schema.String,
  round: Schema.Int,
  at: Schema.Number,
  passed: Schema.Boolean,
  /** A failure counts while one of these waits, so whoever tries again gets a new run. */
  tickets: Texts,
  failure: optional(Schema.String),
  /** It never came to the check. */
  isSetUp: optional(Schema.Boolean),
  output: optional(Schema.String),
  edited: Texts,
})
export type Run = typeof Run.Type

const Stacked = Schema.Struct({ ...Range.fields, tree: Schema.String })
export type Stacked = typeof Stacked.Type

const State = Schema.Struct({
  round: Schema.Int,
  landed: Schema.Number,
  blamed: Schema.Number,
  runs: Schema.Array(Run),
  /** By `TICKET BASE`: the commit that a change makes on top of another. Null where it doesn't go there. */
  built: Schema.Record({ key: Schema.String, value: Schema.NullOr(Stacked) }),
  /** The tickets that a check is running on. */
  checking: Texts,
  /** The target refused a batch, so the next is no larger than this. */
  most: optional(Schema.Int),
  /** The check that was last said to be flaky. */
  flaky: optional(Schema.String),
})
export type State = typeof State.Type

const NEW_STATE: State = { round: 0, landed: 0, blamed: 0, runs: [], built: {}, checking: [] }

export const folderOfLine = Effect.fnUntraced(function* (root: string, { into, push }: Target) {
  return `${yield* mergesFolder}/lines/${fileNameFor(JSON.stringify([root, into, push]))}`
})

export const lineFor = Effect.fnUntraced(function* (repo: Repo, target: Target) {
  const line: Line = { folder: yield* folderOfLine(repo.root, target), repo, target }
  yield* makePrivateFolder(line.folder)
  return line
})

const parseJson = Schema.decodeUnknownOption(Schema.parseJson())

const readAs = Effect.fnUntraced(function* <A, I>(schema: Schema.Schema<A, I>, path: string) {
  const text = yield* (yield* FileReader).readText(path)
  return Option.getOrUndefined(Option.flatMap(parseJson(text), Schema.decodeUnknownOption(schema)))
})

/** All of it can be found out again, so a damaged file is a new line. */
export const readState = Effect.fnUntraced(function* (folder: string) {
  return (yield* readAs(State, `${folder}/state.json`)) ?? NEW_STATE
})

export const changeState = Effect.fnUntraced(function* (folder: string, change: (state: State) => Partial<State>) {
  yield* takeLock(`${folder}/state.lock`)
  const before = yield* readState(folder)
  const state: State = { ...before, ...change(before) }
  yield* writePrivate(`${folder}/state.json`, JSON.stringify(state))
  return state
}, Effect.scoped)

export const send = (folder: string, ticket: string, mail: Mail): ReturnType<typeof appendPrivate> =>
  appendPrivate(`${folder}/${ticket}.mail`, `${JSON.stringify(mail)}\n`)

/** Takes a change out of the line, with the word of how it ended. */
export const dismiss = Effect.fnUntraced(function* (folder: string, ticket: string, outcome: typeof Outcome.Type) {
  yield* send(folder, ticket, { kind: "outcome", outcome })
  yield* removePrivate(`${folder}/${ticket}.entry`)
})

export const removeTicket = Effect.fnUntraced(function* (folder: string, ticket: string) {
  for (const ending of ["entry", "mail", "yes", "lock"]) yield* removePrivate(`${folder}/${ticket}.${ending}`)
})

/** Those that have a file with this ending. */
export const ticketsIn = Effect.fnUntraced(function* (folder: string, ending: string) {
  const names = (yield* (yield* FileReader).list(folder)).map(({ name }) => name)
  return names.flatMap((name) => (name.endsWith(ending) ? name.slice(0, -ending.length) : []))
})

/** Its owner lives. */
export const isAttended = Effect.fnUntraced(function* (folder: string, ticket: string) {
  const lock = `${folder}/${ticket}.lock`
  return (yield* (yield* FileReader).stat(lock)) !== undefined && !(yield* (yield* FileLock).tryAcquire(lock))
}, Effect.scoped)

export const isWaiting = Effect.fnUntraced(function* (folder: string, ticket: string) {
  return (
    (yield* (yield* FileReader).stat(`${folder}/${ticket}.entry`)) !== undefined && (yield* isAttended(folder, ticket))
  )
})

/** Oldest first. A change whose owner was killed waits no more: nothing lands that nobody is asking for. */
export const entriesIn = Effect.fnUntraced(function* (folder: string) {
  const tickets = yield* Effect.filter(yield* ticketsIn(folder, ".entry"), (ticket) => isAttended(folder, ticket))
  const entries = yield* Effect.forEach(tickets, (ticket) => readAs(Entry, `${folder}/${ticket}.entry`))
  return entries
    .filter((entry) => entry !== undefined)
    .sort((a, b) => a.since - b.since || Order.string(a.ticket, b.ticket))
})

/** A file event wakes a waiter. A process that is killed raises none. */
const LONGEST_PAUSE = "2 seconds"

/** Gives an effect that waits until one of the paths may have changed. */
export const watching = Effect.fnUntraced(function* (paths: ReadonlyArray<string>) {
  const changed = yield* Effect.makeLatch()
  yield* (yield* FileReader).watch(paths, () => changed.unsafeOpen())
  return Effect.zipRight(Effect.timeoutOption(changed.await, LONGEST_PAUSE), changed.close)
})

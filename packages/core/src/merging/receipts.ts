import type { FileSystem } from "@effect/platform"
import { type FileError, Worktree } from "@muster/contracts"
import { Effect, Option, Schema } from "effect"
import { Settings } from "../settings/Settings.ts"
import { checksum } from "../system/bytes.ts"
import { FileReader } from "../system/FileReader.ts"
import { makePrivateFolder, removePrivate, writePrivate } from "../system/privateFiles.ts"

const optional = Schema.optional

/** What merging knows of a worker: `$MUSTER_HOME/merges/ID.json`. It outlives the worker and its branch. */
const Receipt = Schema.Struct({
  worktree: Schema.Struct({
    ...Worktree.fields,
    base: Schema.NullOr(Schema.String),
    target: optional(Schema.String),
    start: optional(Schema.String),
  }),
  /** Where its branch was last seen. */
  tip: optional(Schema.String),
  /** The last commit of its branch that was seen to change something, and the target's commit that it stood on. */
  own: optional(Schema.Struct({ tip: Schema.String, base: Schema.String })),
  /** The last commit of its branch that was searched for secrets, and has none. */
  clean: optional(Schema.String),
  /** A digest of the message that was searched with it. */
  cleanMessage: optional(Schema.String),
  /** The commits that muster has merged into its branch as the target's. */
  tookIn: optional(Schema.Array(Schema.String)),
  /** Its task's check, where 0.2.0 noted that here. */
  check: optional(Schema.String),
  /** Written before each push: the remote's branch that is the worker's own, and what muster has put there. */
  pushed: optional(Schema.Struct({ branch: Schema.String, commits: Schema.Array(Schema.String) })),
  /** Written before the target moves, so it counts only once the target holds `commit`. */
  merge: optional(
    Schema.Struct({
      into: Schema.String,
      push: Schema.Boolean,
      tip: Schema.String,
      commit: Schema.String,
      base: optional(Schema.String),
      key: optional(Schema.String),
      isReported: Schema.Boolean,
    }),
  ),
  /** Its worktree is being removed, so files that are missing there are no work. */
  isRetiring: optional(Schema.Boolean),
  /** The worker's `state_since` when its branch was removed. A later worker may have that branch's name. */
  removedAt: optional(Schema.String),
  /** The tries of one run of `fix`. */
  fix: optional(
    Schema.Struct({
      run: Schema.String,
      tries: Schema.Int,
      /** Until the worker has answered it. */
      message: optional(Schema.String),
      /** The worker has answered, and what it left hasn't been tried yet. */
      isUnsettled: optional(Schema.Boolean),
    }),
  ),
})
export type Receipt = typeof Receipt.Type

/** What holds for every merge of a task's work, whoever makes it. They are set before its worker is, by the spawn's key. */
const Terms = Schema.Struct({
  check: optional(Schema.String),
  /** For the commits that muster makes of the work. */
  message: optional(Schema.String),
  /** The commit that it starts from, none of which is its own. */
  start: optional(Schema.String),
  /** Junk that was taken out again is still in its earlier commits, so those don't land. */
  isSquashed: optional(Schema.Boolean),
  /** The tasks whose work it is stacked on, which must land first. */
  after: optional(Schema.Array(Schema.Struct({ name: Schema.String, worker: Schema.String }))),
})
export type Terms = typeof Terms.Type

type Lookup<A> = Effect.Effect<A, FileError, Settings | FileReader>
type Writing = Effect.Effect<void, FileError, Settings | FileReader | FileSystem.FileSystem>

export const mergesFolder: Effect.Effect<string, never, Settings> = Effect.map(Settings, ({ home }) => `${home}/merges`)

/** For the files that belong to a path or the like. */
export const fileNameFor = (text: string): string => checksum(new TextEncoder().encode(text)).toString(16)

export interface Store<A> {
  readonly read: (name: string) => Lookup<A | undefined>
  readonly write: (name: string, value: A) => Writing
  readonly remove: (name: string) => Writing
}

/** A damaged file reads as none: git still tells whether the work was merged. */
export const storeOf = <A, I>(schema: Schema.Schema<A, I>, ending: string): Store<A> => {
  const json = Schema.parseJson(schema)
  const pathOf = (name: string): Effect.Effect<string, never, Settings> =>
    Effect.map(mergesFolder, (folder) => `${folder}/${encodeURIComponent(name)}${ending}`)
  return {
    read: Effect.fnUntraced(function* (name) {
      const text = yield* (yield* FileReader).readText(yield* pathOf(name))
      return Option.getOrUndefined(Schema.decodeUnknownOption(json)(text))
    }),
    write: Effect.fnUntraced(function* (name, value) {
      yield* makePrivateFolder(yield* mergesFolder)
      yield* writePrivate(yield* pathOf(name), Schema.encodeSync(json)(value))
    }),
    remove: (name) => Effect.flatMap(pathOf(name), removePrivate),
  }
}

const receipts = storeOf(Receipt, ".json")
export const readReceipt = receipts.read

export const allReceipts: Lookup<ReadonlyArray<Receipt>> = Effect.gen(function* () {
  const names = (yield* (yield* FileReader).list(yield* mergesFolder)).map(({ name }) => name)
  const ids = names.flatMap((name) =>
    name.endsWith(".json") ? decodeURIComponent(name.slice(0, -".json".length)) : [],
  )
  return (yield* Effect.forEach(ids, readReceipt)).flatMap((receipt) => receipt ?? [])
})

/** The caller holds the worktree's lock. */
export const amendReceipt = (
  { id, worktree }: { readonly id: string; readonly worktree: Receipt["worktree"] },
  patch: Partial<Receipt>,
): Writing => Effect.flatMap(readReceipt(id), (receipt) => receipts.write(id, { ...receipt, ...patch, worktree }))

export const terms = storeOf(Terms, ".terms")

/** By worker: changes each time that its work is withdrawn, which ends every merge that began before. */
export const withdrawals = storeOf(Schema.Number, ".withdrawn")

export const amendTerms = (key: string, patch: Terms): Writing =>
  Effect.flatMap(terms.read(key), (before) => terms.write(key, { ...before, ...patch }))

import type { FileSystem } from "@effect/platform"
import { type FileError, Worktree } from "@muster/contracts"
import { Effect, Option, Schema } from "effect"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"

const optional = Schema.optional

/** What merging knows of a worker: `$MUSTER_HOME/merges/ID.json`. It outlives the worker and its branch. */
const Receipt = Schema.Struct({
  worktree: Schema.Struct({ ...Worktree.fields, base: Schema.NullOr(Schema.String), target: optional(Schema.String) }),
  /** Where its branch was last seen. */
  tip: optional(Schema.String),
  /** Where a sync took a branch that had no commits of its own. */
  start: optional(Schema.String),
  /** Its task's check. */
  check: optional(Schema.String),
  /** Written before the target moves, so it counts only once the target holds `commit`. */
  merge: optional(
    Schema.Struct({
      into: Schema.String,
      push: Schema.Boolean,
      tip: Schema.String,
      commit: Schema.String,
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

const Json = Schema.parseJson(Receipt)

const folder: Effect.Effect<string, never, Settings> = Effect.map(Settings, ({ home }) => `${home}/merges`)

/** A damaged one reads as none: git still tells whether the work was merged. */
export const readReceipt = (id: string): Effect.Effect<Receipt | undefined, FileError, Settings | FileReader> =>
  Effect.gen(function* () {
    const text = yield* (yield* FileReader).readText(`${yield* folder}/${encodeURIComponent(id)}.json`)
    return Option.getOrUndefined(Schema.decodeUnknownOption(Json)(text))
  })

/** The worker's work was merged as `commit`, and its worktree or branch is still to be removed. */
export const awaitsRemoval = (
  id: string,
  commit: string | null,
): Effect.Effect<boolean, FileError, Settings | FileReader> =>
  Effect.map(readReceipt(id), (receipt) => receipt?.merge?.commit === commit && receipt.removedAt === undefined)

/** The caller holds the worktree's lock. */
export const amendReceipt = (
  { id, worktree }: { readonly id: string; readonly worktree: Receipt["worktree"] },
  patch: Partial<Receipt>,
): Effect.Effect<void, FileError, Settings | FileReader | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const receipt = { ...(yield* readReceipt(id)), ...patch, worktree }
    yield* makePrivateFolder(yield* folder)
    yield* writePrivate(`${yield* folder}/${encodeURIComponent(id)}.json`, Schema.encodeSync(Json)(receipt))
  })

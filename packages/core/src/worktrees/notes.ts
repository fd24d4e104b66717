import type { FileSystem } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Effect, Option, Record, Schema } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { replaceFile } from "../system/privateFiles.ts"
import type { Repository } from "./repository.ts"

/** What git doesn't know of a worktree that muster made. It outlives the worker's record in the log. */
const Note = Schema.Struct({
  /** The `$MUSTER_HOME` that made it. No other knows whether its worker is open. */
  home: Schema.String,
  workerId: Schema.NullOr(Schema.String),
  base: Schema.NullOr(Schema.String),
  /** The branch that its work is for. */
  target: Schema.optional(Schema.String),
  /** The existing branch that the person named for it. */
  checkout: Schema.optional(Schema.String),
  /** Its worker's `MUSTER_PORT`. */
  port: Schema.optional(Schema.Int),
  /** In a repository without a main checkout: the checkout that its included files and submodules came from. */
  source: Schema.optional(Schema.String),
  /** The fingerprint of each included file, as the worker was given it. */
  included: Schema.Record({ key: Schema.String, value: Schema.String }),
  /** The same for the files that the set-up command made or changed and that git doesn't ignore. */
  setUp: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String })),
})
export type Note = typeof Note.Type

const Notes = Schema.parseJson(Schema.Record({ key: Schema.String, value: Note }))
export type Notes = typeof Notes.Type

const fileOf = ({ gitDir }: Repository): string => `${gitDir}/muster-worktrees.json`

/** By path. A damaged file reads as empty, which only makes muster keep more. */
export const readNotes = (repository: Repository): Effect.Effect<Notes, FileError, FileReader> =>
  Effect.map(
    Effect.flatMap(FileReader, (reader) => reader.readText(fileOf(repository))),
    (text) => Option.getOrElse(Schema.decodeUnknownOption(Notes)(text), () => ({})),
  )

/** Sets a worktree's note, or drops it. The caller holds the repository's lock. */
export const writeNote = (
  repository: Repository,
  path: string,
  note: Note | undefined,
): Effect.Effect<void, FileError, FileReader | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const notes = yield* readNotes(repository)
    const changed = note === undefined ? Record.remove(notes, path) : { ...notes, [path]: note }
    yield* replaceFile(fileOf(repository), Schema.encodeSync(Notes)(changed))
  })

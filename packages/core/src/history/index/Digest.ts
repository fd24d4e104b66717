import type { FileError } from "@muster/contracts"
import type { Effect, Scope } from "effect"
import type { Head, TranscriptFile } from "../../agents/AgentHistory.ts"
import type { Agents } from "../../agents/Agents.ts"
import type { FileReader } from "../../system/FileReader.ts"
import type { StoredFile } from "../scan/inventory.ts"

/** A transcript that is new or has changed. */
export interface Unread extends StoredFile {
  readonly id: number
  /** How far it was read before. */
  readonly progress: string | undefined
  /** About how much there is to read. */
  readonly bytes: number
}

/** Stores what a transcript holds beyond its job's progress, and gives the new progress. `at` is its place in its batch. */
export type Take = (
  job: Unread,
  at: number,
) => Effect.Effect<{ readonly head: Head | undefined; readonly progress: string }, FileError, Agents | FileReader>

export interface Reader {
  /** How many batches it prepares at a time. */
  readonly concurrency: number
  /** A batch is one transaction, so a killed build loses no more reading than this. */
  readonly bytesPerBatch: number
  /** Does the work that needs no database. */
  readonly prepare: (batch: ReadonlyArray<Unread>) => Effect.Effect<Take, never, Agents | FileReader>
}

/** What one database keeps of each transcript. */
export interface Digest {
  readonly wants: (file: TranscriptFile) => boolean
  /** It takes a subagent within a session's file as a transcript of its own. Its reader's `concurrency` must be 1. */
  readonly wantsInner?: boolean
  /** Gets ready to read about so many bytes. */
  readonly begin: (bytes: number) => Effect.Effect<Reader, never, Scope.Scope>
  readonly forget: (id: number) => void
}

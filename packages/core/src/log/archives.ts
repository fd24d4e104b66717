import type { FileError } from "@muster/contracts"
import { Effect, Order } from "effect"
import { FileReader } from "../system/FileReader.ts"

export const LOG_FILE = "events.jsonl"
export const LOCK_FILE = "events.lock"
/** The workers as of the last append, for when the log is harmed. */
export const SPARE_FILE = "events.spare"
/** The next log file, while its snapshot is being written. */
export const DRAFT_FILE = "events.next"

/** A former log file: `events.YYYY-MM-DD[.N].jsonl`. */
export interface Archive {
  readonly name: string
  readonly day: string
  readonly part: number
}

const byAge: Order.Order<Archive> = Order.struct({ day: Order.string, part: Order.number })

/** Oldest first. */
export const listArchives = (home: string): Effect.Effect<ReadonlyArray<Archive>, FileError, FileReader> =>
  Effect.map(
    Effect.flatMap(FileReader, (reader) => reader.list(home)),
    (entries) =>
      entries
        .flatMap(({ name }) => {
          const [, day, part = "0"] = /^events\.(\d{4}-\d\d-\d\d)(?:\.(\d+))?\.jsonl$/.exec(name) ?? []
          return day === undefined ? [] : [{ name, day, part: Number(part) }]
        })
        .sort(byAge),
  )

/** Sorts after every archive so far, even if the clock was set back: readers rely on that order. */
export const nextArchiveName = (archives: ReadonlyArray<Archive>, day: string): string => {
  const newest = archives.at(-1)
  return newest === undefined || newest.day < day
    ? `events.${day}.jsonl`
    : `events.${newest.day}.${newest.part + 1}.jsonl`
}

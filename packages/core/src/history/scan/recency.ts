import { Effect } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import { readerOf } from "../../agents/histories.ts"
import { forEachRecord, timeOf } from "../../agents/records.ts"
import type { FileReader } from "../../system/FileReader.ts"
import type { StoredFile } from "./inventory.ts"

/** Most transcripts end in a message and a little bookkeeping. */
const TAIL_BYTES = 4096

/**
 * When a transcript's last message was written; undefined if it has none. A file's own time can't tell: a copy, a restored
 * backup or an agent's bookkeeping makes it new. It stands in only for a message that has no time.
 */
export const lastMessageAt = ({
  file,
  info,
}: StoredFile): Effect.Effect<number | undefined, never, Agents | FileReader> =>
  Effect.gen(function* () {
    const { parser } = yield* readerOf(file)
    let time: number | undefined
    for (let length = TAIL_BYTES, from = Infinity; time === undefined && from > 0; length *= 8) {
      const { entries, stateful } = parser(file, undefined)
      // A compressed file's size says nothing of where its text ends.
      from = stateful || file.path.endsWith(".zst") ? 0 : Math.max(0, info.size - length)
      yield* forEachRecord(file.path, { from }, (record) => {
        if (entries(record).some(({ kind }) => kind !== "end")) time = timeOf(record) ?? time ?? info.mtimeMs
      })
    }
    return time
  }).pipe(Effect.orElseSucceed(() => undefined))

export const lastActiveAt = (stored: StoredFile): Effect.Effect<number, never, Agents | FileReader> =>
  Effect.map(lastMessageAt(stored), (time) => time ?? stored.info.mtimeMs)

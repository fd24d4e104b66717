import { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { isObject, object } from "../../agents/json.ts"
import type { RecoverableEvent } from "../../log/ledger.ts"
import { isRecoverableEvent } from "../../log/scan.ts"
import { FileReader } from "../../system/FileReader.ts"
import { forEachLine, MAX_LINE_BYTES, parseJson } from "../../system/lines.ts"

export interface OldLog {
  readonly events: ReadonlyArray<RecoverableEvent>
  readonly damagedLines: number
}

/** claude-team's log. A damaged line costs that line alone, and a missing file has no events. */
export const readOldLog = (path: string): Effect.Effect<OldLog, FileError, FileReader> =>
  Effect.gen(function* () {
    const decoder = new TextDecoder()
    const events: Array<RecoverableEvent> = []
    let damagedLines = 0
    const take = (line: Uint8Array | undefined): void => {
      const text = decoder.decode(line)
      const json = parseJson(text)
      const event = isObject(json) && { worker_id: null, ...json, data: object(json.data) }
      if (isRecoverableEvent(event)) events.push(event)
      else if (text.trim() !== "") damagedLines++
    }
    const { offset, skipped } = yield* forEachLine(path, 0, take)
    take(yield* (yield* FileReader).read(path, offset, MAX_LINE_BYTES))
    if (events.length === 0 && damagedLines > 1) {
      return yield* new FileError({
        path,
        message: `${path} holds no event. Its lines must each be one JSON object, as claude-team wrote them.`,
      })
    }
    return { events, damagedLines: damagedLines + skipped }
  })

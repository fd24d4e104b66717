import type { Rewinds } from "../AgentHistory.ts"
import { type JsonObject, number, object } from "../json.ts"
import { promptOf } from "./prompts.ts"

const isRollback = ({ type, payload }: JsonObject): boolean =>
  type === "event_msg" && object(payload).type === "thread_rolled_back"

/** Before a rewind began a file of its own, it was an event that drops the last so many turns. */
export const makeRewinds = (): Rewinds => {
  /** The offsets of each standing turn's records. */
  const turns: Array<Array<number>> = []
  const dropped: Array<Array<number>> = []
  return {
    suspects: isRollback,
    note: (record, offset) => {
      if (promptOf(record) !== undefined) turns.push([offset])
      else if (!isRollback(record)) turns.at(-1)?.push(offset)
      else dropped.push(...turns.splice(Math.max(0, turns.length - (number(object(record.payload).num_turns) ?? 1))))
    },
    withdrawn: () => new Set(dropped.flat()),
  }
}

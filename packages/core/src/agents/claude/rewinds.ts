import type { Rewinds } from "../AgentHistory.ts"
import { type JsonObject, object } from "../json.ts"
import { authorOf, typedText } from "./prompts.ts"

/**
 * Records form a tree by `parentUuid`. A rewind deletes nothing: the next prompt is hung on an earlier record. So is the
 * one after a prompt that was interrupted before any output, which Claude Code (2.1.358) takes back.
 */

interface Ancestry {
  readonly offset: number
  readonly parent: unknown
  readonly previous: Ancestry | undefined
  /** It asked the model for a turn. Parallel tool calls and local commands branch too, and are no rewind. */
  readonly isPrompt: boolean
}

/** Someone's input, or a notification: where the conversation goes on from. */
const isInput = (record: JsonObject): boolean => record.type === "user" && authorOf(record) !== "tool"

const isPrompt = (record: JsonObject): boolean => {
  const author = record.type === "user" ? authorOf(record) : undefined
  // A command that the model answers opens with its message, and a local one with its name.
  const isAnswered = author === "command" && typedText(object(record.message).content).startsWith("<command-message>")
  return author === "human" || isAnswered
}

const isLinked = ({ uuid, isSidechain }: JsonObject): boolean => typeof uuid === "string" && isSidechain !== true

export const makeRewinds = (): Rewinds => {
  let tip: unknown
  const links = new Map<unknown, Ancestry>()
  let last: Ancestry | undefined
  let lastInput: Ancestry | undefined

  /** Across a compaction, or a line that was lost, the file's order is all there is to go by. */
  const parentOf = (link: Ancestry): Ancestry | undefined =>
    link.parent === null && link.isPrompt ? undefined : (links.get(link.parent) ?? link.previous)

  return {
    suspects: (record, isFromStart) => {
      if (!isLinked(record)) return false
      const follows = tip === undefined ? isFromStart : record.parentUuid === tip
      tip = record.uuid
      return !follows && isInput(record)
    },
    note: (record, offset) => {
      if (!isLinked(record) || links.has(record.uuid)) return
      last = { offset, parent: record.parentUuid, previous: last, isPrompt: isPrompt(record) }
      links.set(record.uuid, last)
      if (isInput(record)) lastInput = last
    },
    withdrawn: () => {
      const standing = new Set<Ancestry>()
      for (let link = lastInput; link !== undefined && !standing.has(link); link = parentOf(link)) standing.add(link)
      const offsets = new Set<number>()
      for (const link of links.values()) {
        if (standing.has(link)) continue
        if (link.isPrompt || offsets.has(parentOf(link)?.offset ?? -1)) offsets.add(link.offset)
      }
      return offsets
    },
  }
}

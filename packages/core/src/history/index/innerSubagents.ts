import { Effect } from "effect"
import { type Agents, allAgents } from "../../agents/Agents.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { stampOf } from "../../system/stamp.ts"
import type { Skips, StoredFile } from "../scan/inventory.ts"
import { INNER_MARK, type Stamps } from "./ledger.ts"

const idsByPath = (stamps: Stamps): ReadonlyMap<string, ReadonlyArray<string>> => {
  const ids = new Map<string, ReadonlyArray<string>>()
  for (const key of stamps.keys()) {
    const at = key.lastIndexOf(INNER_MARK)
    if (at !== -1) ids.set(key.slice(0, at), [...(ids.get(key.slice(0, at)) ?? []), key.slice(at + 1)])
  }
  return ids
}

/**
 * The subagents that lie within these sessions' files, each as a transcript of its own. Only a file that has changed
 * is searched for them, so they must be stored before their session is.
 */
export const innerSubagentsOf = (
  sessions: ReadonlyArray<StoredFile>,
  stamps: Stamps,
  { skip }: Skips,
): Effect.Effect<ReadonlyArray<StoredFile>, never, Agents | FileReader> =>
  Effect.gen(function* () {
    const known = idsByPath(stamps)
    const found: Array<StoredFile> = []
    for (const { name, history: { innerSubagents } = {} } of yield* allAgents) {
      if (innerSubagents === undefined) continue
      for (const { file, info } of sessions.filter(({ file }) => file.agent === name)) {
        const isKnown = stamps.get(file.path)?.stamp === stampOf(info)
        const ids = isKnown ? known.get(file.path) : yield* Effect.catchAll(innerSubagents(file), skip)
        for (const id of ids ?? []) found.push({ file: { ...file, id, parent: file.id }, info, isInner: true })
      }
    }
    return found
  })

import type { AgentSessionScanError } from "@muster/contracts"
import { Effect } from "effect"
import type { Agent } from "../../agents/Agent.ts"
import type { Head, TranscriptFile } from "../../agents/AgentHistory.ts"
import { allAgents } from "../../agents/Agents.ts"
import { historyOf } from "../../agents/histories.ts"
import { FileReader } from "../../system/FileReader.ts"
import type { Visit } from "./candidates.ts"
import { type HistoryBase, listTranscripts, type Skips, withInfo } from "./inventory.ts"

/** This much names the directory in 97% of real transcripts. */
const BRIEF_BYTES = 4096

/** Each session of one agent, once. */
const visitsOf = (source: Agent, skips: Skips): Effect.Effect<Array<Visit>, AgentSessionScanError, HistoryBase> =>
  Effect.gen(function* () {
    const [agent, history] = [source.name, historyOf(source)]
    const visits = new Map<string, Visit>()
    const note = (file: TranscriptFile, head: Head | undefined, at: number): boolean => {
      if (head === undefined) return false
      if (!head.subagent && at > (visits.get(head.id)?.at ?? -Infinity))
        visits.set(head.id, { agent, cwd: head.cwd, at, file })
      return true
    }
    const files = (yield* listTranscripts(skips, { agent })).filter(({ superseded }) => !superseded)
    const noteBriefly = (file: TranscriptFile, start: Uint8Array, mtimeMs: number): boolean =>
      note(file, history.briefHead(file, start), mtimeMs)
    const noted = yield* (yield* FileReader).peekEach(files, BRIEF_BYTES, noteBriefly)
    const rest = files.filter((_, at) => !noted[at])
    for (const { file, info } of yield* withInfo(rest, skips))
      note(file, yield* Effect.catchAll(history.head(file), skips.skip), info.mtimeMs)
    return [...visits.values()]
  })

/** Where and when the newest `most` sessions of each agent ran. */
export const listVisits = (
  most: number,
  skips: Skips,
): Effect.Effect<{ visits: Array<Visit>; truncated: boolean }, AgentSessionScanError, HistoryBase> =>
  Effect.map(
    Effect.flatMap(
      allAgents,
      Effect.forEach((agent) => visitsOf(agent, skips)),
    ),
    (lists) => ({
      visits: lists.flatMap((all) => (all.length > most ? all.sort((a, b) => b.at - a.at).slice(0, most) : all)),
      truncated: lists.some(({ length }) => length > most),
    }),
  )

import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import type { FileReader } from "../../system/FileReader.ts"
import type { AgentHistory, TranscriptFile } from "../AgentHistory.ts"
import { string } from "../json.ts"
import { forEachRecord } from "../records.ts"
import { ofType } from "./events.ts"

/** A subagent has no file. Its events are those in its session's that carry its `agentId`, however deep it is nested. */

export const subagentRef = (agentId: string, sessionId: string): string => `${agentId}@${sessionId}`

/** Undefined for the session itself. */
export const agentIdOf = ({ id, parent }: TranscriptFile): string | undefined =>
  parent === undefined ? undefined : id.slice(0, -`@${parent}`.length)

const isStart = ofType("subagent.started")

export const innerSubagents = (file: TranscriptFile): Effect.Effect<ReadonlyArray<string>, FileError, FileReader> =>
  Effect.gen(function* () {
    const refs = new Set<string>()
    yield* forEachRecord(file.path, { only: isStart }, ({ type, agentId }) => {
      const id = string(agentId)
      if (type === "subagent.started" && id) refs.add(subagentRef(id, file.id))
    })
    return [...refs]
  })

export const subagent: AgentHistory["subagent"] = (ref, sessions) =>
  Effect.gen(function* () {
    const session = sessions.find(({ id }) => ref.endsWith(`@${id}`))
    if (session === undefined || !(yield* innerSubagents(session)).includes(ref)) return undefined
    return { ...session, id: ref, parent: session.id }
  })

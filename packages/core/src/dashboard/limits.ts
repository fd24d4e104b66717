import type { AgentName, AgentSessionScanError, FileError, UsageLimits } from "@muster/contracts"
import { Effect } from "effect"
import type { Agent } from "../agents/Agent.ts"
import { type Agents, allAgents } from "../agents/Agents.ts"
import { followerOf } from "../agents/histories.ts"
import { object, string } from "../agents/json.ts"
import { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import type { FileReader } from "../system/FileReader.ts"
import { forEachLine, parseLine } from "../system/lines.ts"
import { sizeOf } from "../workers/store/trace.ts"
import { type SystemError, Workers } from "../workers/Workers.ts"

/** A turn tells of the windows many times, so the end of a recent transcript is enough. */
const RECENT_SESSIONS = 5
const TAIL_BYTES = 512 * 1024

type Sighting = UsageLimits["limits"][number]

const inTranscript = (agent: Agent, path: string): Effect.Effect<ReadonlyArray<Sighting>, FileError, FileReader> =>
  Effect.gen(function* () {
    const { signals } = followerOf(agent)
    const found: Array<Sighting> = []
    yield* forEachLine(path, Math.max(0, (yield* sizeOf(path)) - TAIL_BYTES), (line) => {
      const record = object(parseLine(line))
      const seenAt = string(record.timestamp)
      for (const signal of signals(record))
        if (signal.kind === "windows" && signal.windows.length > 0 && seenAt)
          found.push({ agent: agent.name, seenAt, windows: signal.windows })
    })
    return found
  })

/** How much of each usage window was used when its agent last told, in a worker's turn or in a recent session. */
export const readUsageLimits = (
  filter: { readonly agent?: AgentName } = {},
): Effect.Effect<
  UsageLimits,
  SystemError | AgentSessionScanError,
  Agents | AgentSessionScanner | FileReader | SessionRegistry | Workers
> =>
  Effect.gen(function* () {
    yield* (yield* Workers).list({ machine: null })
    const records = yield* (yield* SessionRegistry).list
    const agents = (yield* allAgents).filter(({ name }) => (filter.agent ?? name) === name)
    const limits = yield* Effect.forEach(agents, (agent) =>
      Effect.gen(function* () {
        const { sessions } = yield* (yield* AgentSessionScanner).sessions({ agent: agent.name, limit: RECENT_SESSIONS })
        const written = yield* Effect.allSuccesses(
          sessions.map(({ transcriptPath }) => inTranscript(agent, transcriptPath)),
        )
        const told = records.flatMap(({ agent_type, usage_windows }) =>
          agent_type === agent.name && usage_windows ? { agent: agent_type, ...usage_windows } : [],
        )
        return [...written.flat(), ...told].sort((a, b) => a.seenAt.localeCompare(b.seenAt)).slice(-1)
      }),
    )
    return { limits: limits.flat() }
  })

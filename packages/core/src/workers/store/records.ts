import type { Path } from "@effect/platform"
import {
  type EventLogError,
  SettingsError,
  type WorkerEventType,
  type WorkerId,
  type WorkerNotFoundError,
  type WorkerRecord,
} from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTurns } from "../../agents/abilities.ts"
import type { Agent } from "../../agents/Agent.ts"
import { agentHome, agentNamed, type Agents } from "../../agents/Agents.ts"
import { followerOf } from "../../agents/histories.ts"
import { type EventDetails, SessionRegistry } from "../../registry/SessionRegistry.ts"
import type { Settings } from "../../settings/Settings.ts"
import type { Host } from "../../system/Host.ts"

export const idOf = (ref: string): Effect.Effect<WorkerId, WorkerNotFoundError | EventLogError, SessionRegistry> =>
  Effect.map(
    Effect.flatMap(SessionRegistry, (registry) => registry.resolve(ref)),
    ({ session_id }) => session_id,
  )

/** Fails where this process lacks the worker's agent. */
export const agentOf = ({
  agent_type,
}: Pick<WorkerRecord, "agent_type">): Effect.Effect<Agent, SettingsError, Agents> =>
  Effect.mapError(agentNamed(agent_type), ({ message }) => new SettingsError({ message }))

export const followerFor = (
  record: Pick<WorkerRecord, "agent_type">,
): Effect.Effect<AgentTurns, SettingsError, Agents> => Effect.map(agentOf(record), followerOf)

export const homeOf = (
  record: WorkerRecord,
): Effect.Effect<string, SettingsError, Agents | Host | Path.Path | Settings> =>
  record.agent_home === null ? Effect.flatMap(agentOf(record), agentHome) : Effect.succeed(record.agent_home)

/** What keeps the session that a worker leaves on its record, so that its cost still counts. */
export const leavingSession = ({ agent_session_id: id, earlier_sessions = [] }: WorkerRecord): Partial<WorkerRecord> =>
  id === null || earlier_sessions.includes(id) ? {} : { earlier_sessions: [...earlier_sessions, id] }

/** Logs a change that muster itself makes to a worker, on top of its current record. */
export const amend = (
  id: WorkerId,
  patch: Partial<WorkerRecord>,
  type: WorkerEventType = "worker_updated",
  details?: EventDetails,
): Effect.Effect<void, EventLogError, SessionRegistry> =>
  Effect.flatMap(SessionRegistry, (registry) =>
    registry.update((records) =>
      Effect.succeed(
        records
          .filter(({ session_id }) => session_id === id)
          .map((record) => ({ type, record: { ...record, ...patch }, details })),
      ),
    ),
  ).pipe(Effect.asVoid)

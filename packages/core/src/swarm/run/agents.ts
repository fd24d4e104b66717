import { type AgentName, InvalidInputError } from "@muster/contracts"
import { Effect } from "effect"
import { agentNamed, type Agents } from "../../agents/Agents.ts"
import type { SwarmAgent } from "../../agents/SwarmAgent.ts"

export const swarmAgentNamed = (name: AgentName): Effect.Effect<SwarmAgent, InvalidInputError, Agents> =>
  Effect.flatMap(agentNamed(name), ({ label, swarm }) =>
    swarm === undefined
      ? new InvalidInputError({ message: `${label} can't run in a swarm. Give the instance another provider.` })
      : Effect.succeed(swarm),
  )

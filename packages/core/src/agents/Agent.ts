import type { AgentName } from "@muster/contracts"
import type { AgentHistory } from "./AgentHistory.ts"
import type { SwarmAgent } from "./SwarmAgent.ts"

/** A coding CLI, with the abilities that it has. Asking for one that it lacks is refused. */
export interface Agent {
  readonly name: AgentName
  /** What people call it. */
  readonly label: string
  /** The agent's own folder: the variable that moves it, and where it is without. */
  readonly home: { readonly variable?: string; readonly fallback: string }

  /** Reading its sessions. What is left out reads `sessions/ID.jsonl` in its home, and counts no tokens. */
  readonly history?: Pick<AgentHistory, "parser"> & Partial<AgentHistory>
  /** Running as an instance of a swarm. */
  readonly swarm?: SwarmAgent
}

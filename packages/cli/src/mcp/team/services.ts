import type { Path } from "@effect/platform"
import type {
  Agents,
  Conversations,
  EventLog,
  FileReader,
  Host,
  Merging,
  SessionRegistry,
  Settings,
  Tasks,
  Workers,
  Worktrees,
} from "@muster/core"

export type TeamServices =
  | Agents
  | Workers
  | Merging
  | Tasks
  | SessionRegistry
  | EventLog
  | Worktrees
  | Conversations
  | Settings
  | FileReader
  | Host
  | Path.Path

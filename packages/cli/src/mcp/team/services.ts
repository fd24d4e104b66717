import type { Path } from "@effect/platform"
import type {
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

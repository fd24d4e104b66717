import type { Path } from "@effect/platform"
import type {
  Conversations,
  EventLog,
  FileReader,
  Host,
  Merging,
  SessionRegistry,
  Settings,
  Workers,
  Worktrees,
} from "@muster/core"

export type TeamServices =
  Workers | Merging | SessionRegistry | EventLog | Worktrees | Conversations | Settings | FileReader | Host | Path.Path

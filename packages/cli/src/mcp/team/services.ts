import type { Path } from "@effect/platform"
import type {
  Conversations,
  EventLog,
  FileReader,
  Host,
  SessionRegistry,
  Settings,
  Workers,
  Worktrees,
} from "@muster/core"

export type TeamServices =
  Workers | SessionRegistry | EventLog | Worktrees | Conversations | Settings | FileReader | Host | Path.Path

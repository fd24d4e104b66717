import type { AgentName, SettingsError } from "@muster/contracts"
import { Context, type Effect } from "effect"

/** Every setting, with its default filled in. */
export interface SettingsValues {
  /** A command line to run instead of the agent, split into words as a shell would. */
  readonly commands: Readonly<Record<AgentName, string | null>>
  /** Comes before the agent's own variable and default. `~` is not yet expanded. */
  readonly homes: Readonly<Record<AgentName, string | null>>
  readonly defaults: {
    readonly agent_type: AgentName
    readonly skip_permissions: boolean
    readonly use_worktree: boolean
    readonly layout: "auto" | "new"
  }
  readonly terminal: { readonly backend: "tmux" | "iterm" | null }
  readonly events: {
    readonly max_size_mb: number
    readonly recent_hours: number
    readonly stale_threshold_minutes: number
  }
  readonly issue_tracker: { readonly override: "beads" | "pebbles" | null }
  readonly max_workers: number
  /** A shell command that runs when a worker finishes, fails or needs a person. */
  readonly notify: string | null
  readonly mcp: { readonly allow_permission_changes: boolean }
  readonly worktrees: {
    /** By repository path: a shell command to run in each new worktree. */
    readonly setup: Readonly<Record<string, string>>
    /** More folders of disposable worktrees, which the scan leaves out. */
    readonly dirs: ReadonlyArray<string>
  }
}

/** One order for every host: argument, `MUSTER_*`, the old variables, `config.json`, default. */
export class Settings extends Context.Tag("muster/Settings")<
  Settings,
  {
    /** `$MUSTER_HOME`, absolute. It may not exist yet: whoever first writes there makes it with mode 0700. */
    readonly home: string
    /** Follows changes to the file, so long-running hosts need no restart. */
    readonly current: Effect.Effect<SettingsValues, SettingsError>
  }
>() {}

import { Schema } from "effect"
import { AgentName } from "../common.ts"

/** A setting's `description` is what it allows, in the words of an error message. */
const setting = <A>(schema: Schema.Schema<A>, fallback: NoInfer<A>, allowed: string): Schema.Schema<A> =>
  schema.annotations({ default: fallback, description: allowed })

const NotBlank = Schema.String.pipe(Schema.pattern(/\S/))
const text = (allowed: string): Schema.Schema<string | null> => setting(Schema.NullOr(NotBlank), null, allowed)
const flag = (fallback: boolean): Schema.Schema<boolean> => setting(Schema.Boolean, fallback, "true or false")
const whole = (least: number, fallback: number): Schema.Schema<number> =>
  setting(Schema.Int.pipe(Schema.greaterThanOrEqualTo(least)), fallback, `a whole number, ${least} or more`)

/** Every setting, with its default filled in. */
export const SettingsValues = Schema.Struct({
  /** A command line to run instead of the agent, split into words as a shell would. */
  commands: Schema.Record({ key: AgentName, value: text("a command line") }),
  /** Comes before the agent's own variable and default. `~` is not yet expanded. */
  homes: Schema.Record({ key: AgentName, value: text("a folder's path") }),
  defaults: Schema.Struct({
    agent_type: setting(AgentName, "claude", AgentName.literals.join(" or ")),
    skip_permissions: flag(false),
    use_worktree: flag(true),
    layout: setting(Schema.Literal("auto", "new"), "auto", "auto or new"),
  }),
  terminal: Schema.Struct({ backend: setting(Schema.Literal("tmux", "iterm", null), null, "tmux or iterm") }),
  events: Schema.Struct({
    max_size_mb: whole(1, 1),
    recent_hours: whole(0, 24),
    stale_threshold_minutes: whole(1, 10),
  }),
  issue_tracker: Schema.Struct({
    override: setting(Schema.Literal("beads", "pebbles", null), null, "beads or pebbles"),
  }),
  max_workers: whole(1, 32),
  /** A shell command that runs when a worker finishes, fails or needs a person. */
  notify: text("a shell command"),
  mcp: Schema.Struct({ allow_permission_changes: flag(false) }),
  worktrees: Schema.Struct({
    /** By repository path: a shell command to run in each new worktree. */
    setup: setting(
      Schema.Record({ key: Schema.String, value: NotBlank }),
      {},
      'an object of repository paths and shell commands, such as {"~/shop": "npm ci"}',
    ),
    /** More folders of disposable worktrees, which the scan leaves out. */
    dirs: setting(Schema.Array(NotBlank), [], 'a list of folders, such as ["~/worktrees"]'),
  }),
})
export type SettingsValues = typeof SettingsValues.Type

/** One setting's value, and where it came from. */
export const ResolvedSetting = Schema.Struct({
  key: Schema.String,
  value: Schema.Unknown,
  source: Schema.Literal("argument", "environment", "file", "default"),
  /** The variable's name or the file's path. */
  origin: Schema.NullOr(Schema.String),
})
export type ResolvedSetting = typeof ResolvedSetting.Type

/** The configuration can't be read, or holds a wrong value or an unknown key. */
export class SettingsError extends Schema.TaggedError<SettingsError>()("SettingsError", {
  message: Schema.String,
}) {}

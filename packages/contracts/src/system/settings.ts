import { Schema } from "effect"
import { failure } from "../advice.ts"
import { AgentName, DEFAULT_AGENT } from "../common.ts"

/** A setting's `description` is what it allows, in the words of an error message. */
const setting = <A>(schema: Schema.Schema<A>, fallback: NoInfer<A>, allowed: string): Schema.Schema<A> =>
  schema.annotations({ default: fallback, description: allowed })

const NotBlank = Schema.String.pipe(Schema.pattern(/\S/))
const text = (allowed: string): Schema.Schema<string | null> => setting(Schema.NullOr(NotBlank), null, allowed)
const flag = (fallback: boolean): Schema.Schema<boolean> => setting(Schema.Boolean, fallback, "true or false")
const whole = (least: number, fallback: number): Schema.Schema<number> =>
  setting(Schema.Int.pipe(Schema.greaterThanOrEqualTo(least)), fallback, `a whole number, ${least} or more`)

/** A section whose keys the user names. */
const byName = <A, I>(value: Schema.Schema<A, I>): Schema.Record$<typeof Schema.String, Schema.Schema<A, I>> =>
  Schema.Record({ key: Schema.String, value })

const byRepository = (example: string): Schema.Schema<Readonly<Record<string, string>>> =>
  setting(byName(NotBlank), {}, `an object of repository paths and shell commands, such as {"~/shop": "${example}"}`)

const globsByRepository = (example: string): Schema.Schema<Readonly<Record<string, ReadonlyArray<string>>>> =>
  setting(
    byName(Schema.Array(NotBlank.pipe(Schema.maxLength(1000)))),
    {},
    `an object of repository paths and lists of globs, such as {"~/shop": ["${example}"]}`,
  )

const listByRepository = (
  what: string,
  item: RegExp,
  example: string,
): Schema.Schema<Readonly<Record<string, ReadonlyArray<string>>>> =>
  setting(
    byName(Schema.Array(Schema.String.pipe(Schema.pattern(item)))),
    {},
    `an object of repository paths and lists of ${what}, such as {"~/shop": ["${example}"]}`,
  )

const FrontPage = Schema.String.pipe(
  Schema.pattern(/^https?:\/\/[^\s@?#]+$/),
  Schema.filter((url) => URL.canParse(url)),
)

const Dollars = Schema.Finite.pipe(Schema.nonNegative())

/** Dollars for a million tokens. */
export const ModelPrice = Schema.Struct({
  input: Dollars,
  output: Dollars,
  cache_read: Schema.optional(Dollars),
  cache_write: Schema.optional(Dollars),
})
export type ModelPrice = typeof ModelPrice.Type

/** Every setting, with its default filled in. A line here is all that the file, the variables and `config` need. */
export const SettingsValues = Schema.Struct({
  /** More agents: each is the default export of a module, or a command line that speaks ACP. */
  agents: byName(
    Schema.Struct({
      module: text("a file's path"),
      acp: text("a command line"),
      start_seconds: setting(
        Schema.NullOr(Schema.Int.pipe(Schema.between(1, 86_400))),
        null,
        "a whole number of seconds, 1 to 86400",
      ),
    }),
  ),
  /** A command line to run instead of the agent, split into words as a shell would. */
  commands: byName(text("a command line")),
  /** Comes before the agent's own variable and default. `~` is not yet expanded. */
  homes: byName(text("a folder's path")),
  defaults: Schema.Struct({
    agent_type: setting(AgentName, DEFAULT_AGENT, "an agent's name"),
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
  /** Forges besides github.com. Only a Gitea or Forgejo that is named here is sent `$GITEA_TOKEN`. */
  forges: byName(
    Schema.Struct({
      kind: setting(Schema.Literal("github", "gitea", "forgejo", null), null, "github, gitea or forgejo"),
      url: setting(Schema.NullOr(FrontPage), null, "its front page, such as https://git.example.com"),
    }),
  ),
  issue_tracker: Schema.Struct({
    override: setting(Schema.Literal("beads", "pebbles", null), null, "beads or pebbles"),
  }),
  /** Other computers with muster. `muster machine add` writes these. */
  machines: byName(
    Schema.Struct({
      destination: text("what ssh takes, such as me@big.example.com"),
      ssh: text("a command line"),
      muster: text("a shell command"),
    }),
  ),
  max_workers: whole(1, 32),
  /** A shell command that runs when a worker finishes, fails or needs a person. */
  notify: text("a shell command"),
  limits: Schema.Struct({ auto_continue: flag(false) }),
  mcp: Schema.Struct({ allow_permission_changes: flag(false), allow_merge: flag(false) }),
  /** By model. They come before the prices that ship with muster. */
  prices: byName(
    setting(
      Schema.NullOr(ModelPrice),
      null,
      'dollars for a million tokens, such as {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}',
    ),
  ),
  sandbox: Schema.Struct({
    /** Whether tasks are contained unless they say otherwise. */
    enabled: flag(true),
    /** By repository path: more that its contained programs may reach, write, read, and see of the environment. */
    hosts: listByRepository("hosts", /^(\*|(\*\.)?[\w.-]+|\[[\da-f:]+\])(:\d{1,5})?$/i, "localhost:5432"),
    write: listByRepository("paths", /\S/, "~/.m2"),
    read: listByRepository("paths", /\S/, "~/.npmrc"),
    env: listByRepository("variables", /^\w+$/, "NPM_TOKEN"),
  }),
  tasks: Schema.Struct({
    /** A PostgreSQL database that holds the backlog, for several machines. */
    database: text("a URL, such as postgres://me@db.example.com/muster"),
    /** By repository path: what each task's agent is told besides its prompt. */
    instructions: setting(
      byName(NotBlank),
      {},
      'an object of repository paths and texts, such as {"~/shop": "Use tabs."}',
    ),
    /** Who reviews work that merges by itself. Default: the task's own agent. */
    reviewer: text("an agent's name, or none"),
    /** How often a task's work is handed back to its agent, whatever the cause. */
    hand_backs: whole(0, 3),
    /** Who goes on, in this order, when an agent is limited or out. */
    fallback: setting(Schema.Array(AgentName), [], 'a list of agents, such as ["my-agent"]'),
    /** A longer turn is interrupted. */
    turn_minutes: whole(1, 120),
    /** Between two readings of a forge. */
    poll_seconds: whole(1, 60),
  }),
  worktrees: Schema.Struct({
    /** By repository path: a shell command to run in each new worktree. */
    setup: byRepository("npm ci"),
    /** By repository path: a shell command that must pass on a merged result. */
    check: byRepository("npm test"),
    /** By repository path: more files that only a person may change. A glob with `!` takes some out. */
    protect: globsByRepository("deploy/"),
    /** By repository path: more files that are tests. A glob with `!` takes some out. */
    tests: globsByRepository("qa/"),
    /** By repository path: a shell command to run in a worktree before it is removed. */
    teardown: byRepository("docker compose down"),
    /** How long one of those commands may run. */
    timeout_minutes: whole(1, 30),
    /** How many checks of one repository may run side by side. */
    checks_at_once: whole(1, 1),
    /** How many changes one check may cover. */
    batch: whole(1, 100),
    /** Where all new worktrees go. */
    folder: setting(
      Schema.NullOr(Schema.String.pipe(Schema.pattern(/^(\/|~\/|~$)/))),
      null,
      "a folder's whole path, such as ~/worktrees",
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

/** The configuration can't be read, or holds a wrong value or a misspelled key. */
export class SettingsError extends Schema.TaggedError<SettingsError>()("SettingsError", failure) {}

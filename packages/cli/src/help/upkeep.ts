import { Argument, type Command } from "commander"
import { count, cursors, declare, moment } from "./declare.ts"

const declareEvents = (program: Command): void => {
  const events = declare(program, "events", "show what happened to the workers", "muster events --since 2h --follow")
    .option("--since <time>", "only from this time on: an age (90m, 7d), a day or an ISO time", moment)
    .option("--after <seq>", "only after the event with this number; on other machines too as in 12,big=40", cursors)
    .option("--limit <n>", "only the newest n; 0 for all (default: 1000, unless --since or --after)", count)
    .option("--all", "also the routine updates of a worker's record, which --json always has")
    .option("-f, --follow", "go on with each new event; with --json, one a line")
    .action(async (options) => (await import("../commands/events.ts")).events(options))

  declare(events, "prune", "remove old archives of the log", "muster events prune --keep-days 30 --apply")
    .option("--keep-days <n>", "remove the archives of days before the last n", count)
    .option("--max-total-size-mb <n>", "remove the oldest until the rest fit (default: 200)", count)
    .option("--apply", "remove them; without it, only list them")
    .action(async (_, command: Command) =>
      (await import("../commands/eventsPrune.ts")).prune(command.optsWithGlobals()),
    )
}

const declareConfig = (program: Command): void => {
  const load = (): Promise<typeof import("../commands/config.ts")> => import("../commands/config.ts")
  const config = program
    .command("config")
    .description("show and change the settings")
    .addHelpText("after", "\nExample:\n  $ muster config show --sources")

  declare(config, "init", "write a file with every setting at its default", "muster config init")
    .option("--force", "replace the file that is there")
    .action(async (options) => (await load()).init(options))

  declare(config, "show", "print the settings in force", "muster config show --sources")
    .option("--sources", "tell where each value came from")
    .action(async (options) => (await load()).showAll(options))

  const inRepo = "for a setting by repository, such as worktrees.check"
  declare(config, "get <key>", "print one setting, or one section", "muster config get defaults.agent_type")
    .option("--repo <dir>", `${inRepo} (default: all)`)
    .action(async (key, options) => (await load()).get(key, options))

  declare(config, "set <key> <value>", "save a setting", 'muster config set worktrees.check "npm test"')
    .option("--repo <dir>", `${inRepo} (default: this one)`)
    .option("--add", "add it to that repository's list, such as sandbox.hosts")
    .action(async (key, value, options) => (await load()).set(key, value, options))

  declare(config, "unset <key>", "take a setting or a section out of the file", "muster config unset max_workers")
    .option("--repo <dir>", `${inRepo} (default: this one)`)
    .action(async (key, options) => (await load()).set(key, undefined, options))
}

/** The commands that look after muster's own files. */
export const declareUpkeep = (program: Command): void => {
  declareEvents(program)
  declareConfig(program)

  declare(
    program,
    "import",
    "take over the workers and settings of claude-team or maniple",
    "muster import claude-team",
  )
    .addArgument(new Argument("<tool>", "the tool to move from").choices(["claude-team"]))
    .argument("[dir]", "its folder (default: ~/.maniple, then ~/.claude-team)")
    .action(async (_, dir, options) => (await import("../commands/import.ts")).importTeam(dir, options))

  declare(program, "agents", "list the agents, their versions and what each can do", "muster agents").action(
    async (options) => (await import("../commands/agents.ts")).agents(options),
  )

  declare(program, "doctor", "check the agents, the tools, muster's files and its processes", "muster doctor --fix")
    .option("--fix", "end leftover processes and finish what was cut short; no work is deleted")
    .action(async (options) => (await import("../commands/doctor.ts")).doctor(options))
}

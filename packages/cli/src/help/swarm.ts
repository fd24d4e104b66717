import { existsSync } from "node:fs"
import { type Command, Option } from "commander"
import { count, declare } from "./declare.ts"
import { meantCommand, unknownCommand } from "./mistakes.ts"

const collect = (value: string, earlier: ReadonlyArray<string> = []): ReadonlyArray<string> => [...earlier, value]

const withRunOptions = (command: Command): Command =>
  command
    .option("-p, --prompt <text>", "run main headless, print its answer and exit (- reads stdin)")
    .addOption(new Option("-i, --interactive <text>", "open main with this first message").conflicts("prompt"))
    .option("--vibe", "allow every tool call that isn't disallowed, in every instance")
    .option("--stream-logs", "with -p: print the run's log to stderr as it grows")
    .option("--debug", "have the agents that can write debug logs into the run's folder")

const withFileOptions = (command: Command): Command =>
  command
    .option("-c, --config <file>", "the swarm file (default: claude-swarm.yml)")
    .option("--root-dir <dir>", "where relative paths start (default: the file's folder)")

/** What agents start for a run. */
const declareServers = (swarm: Command): void => {
  const internal = (name: string, description: string): Command =>
    swarm
      .command(name, { hidden: true })
      .description(description)
      .addHelpText("after", `\nExample:\n  $ muster swarm ${name} --run FOLDER --instance-id dev_1a2b3c4d`)

  internal("mcp-serve", "serve one connection of a running swarm over MCP")
    .requiredOption("--run <folder>", "the run's folder")
    .requiredOption("--instance-id <id>", "the instance that takes the tasks")
    .option("--calling-instance-id <id>", "the instance that gives them")
    .option("--claude-session-id <id>", "the session to resume, if the run has saved none")
    .action(async (options) => (await import("../commands/swarm/mcpServe.ts")).mcpServe(options))

  internal("tools-mcp", "serve the permission tool over MCP, with an instance's rules or with these lists")
    .option("--run <folder>", "the run's folder")
    .option("--instance-id <id>", "the instance whose rules apply")
    .addOption(new Option("-t, --allowed-tools <rules>", "rules that allow").argParser(collect).conflicts("run"))
    .addOption(new Option("--disallowed-tools <rules>", "rules that deny").argParser(collect).conflicts("run"))
    .action(async (options) => (await import("../commands/swarm/toolsMcp.ts")).toolsMcp(options))

  internal("deny-hook", "read a PreToolUse hook's input, and refuse the call if a deny rule matches it")
    .requiredOption("--run <folder>", "the run's folder")
    .requiredOption("--instance-id <id>", "the instance whose rules apply")
    .action(async (options) => (await import("../commands/swarm/denyHook.ts")).denyHook(options))

  swarm
    .command("guard", { hidden: true })
    .description("wait until a run's process has died, then end all that it left")
    .requiredOption("--run <folder>", "the run's folder")
    .action(async (options) => (await import("../commands/swarm/upkeep.ts")).guard(options))
}

export const declareSwarm = (program: Command): void => {
  const swarm = program
    .command("swarm")
    .description("run a team of agents from a claude-swarm YAML file")
    .addHelpText(
      "after",
      '\nWithout a command it starts a swarm: see `muster swarm start --help`.\n\nExample:\n  $ muster swarm team.yml -p "Fix the build"',
    )

  const start = swarm
    .command("start [file]", { isDefault: true })
    .description("start a swarm, with main in this terminal")
    .option("--json", "with -p: print one JSON document")
    .addHelpText("after", '\nExample:\n  $ muster swarm team.yml -p "Fix the build"')
  withRunOptions(withFileOptions(start))
    .option("-w, --worktree [name]", "work in git worktrees, on a branch of this name")
    .addOption(
      new Option("--session-id <id>", "restore this run instead, by id or folder").conflicts(["rootDir", "worktree"]),
    )
    .action(async (file, options) => {
      // As `start` is the default, a mistyped command arrives here as a file's name.
      const isTypo = /^[a-z-]+$/.test(file ?? "") && !existsSync(file) && meantCommand(swarm, file) !== undefined
      if (isTypo) swarm.error(unknownCommand(swarm, file))
      if (/\.ya?ml$/.test(options.worktree))
        swarm.error(`--worktree would take ${options.worktree} for a branch. Name the swarm file before it.`)
      await (await import("../commands/swarm/start.ts")).start(file, options)
    })

  const restore = "go on with a run and all of its conversations (default: the latest started here)"
  withRunOptions(declare(swarm, "restore [run]", restore, "muster swarm restore 5f3a9c21")).action(
    async (run, options) => (await import("../commands/swarm/start.ts")).restore(run, options),
  )

  const validate = "report every problem of a swarm file, each with its line"
  withFileOptions(declare(swarm, "validate [file]", validate, "muster swarm validate team.yml --no-paths"))
    .option("--no-paths", "don't look for directories and prompt files")
    .action(async (file, options) => (await import("../commands/swarm/file.ts")).validate(file, options))

  declare(swarm, "init [file]", "write a swarm file to start from", "muster swarm init")
    .option("-f, --force", "replace the file if it exists")
    .action(async (file, options) => (await import("../commands/swarm/file.ts")).init(file, options))

  declare(swarm, "schema", "print the swarm file's JSON Schema", "muster swarm schema > swarm.schema.json").action(
    async (options) => (await import("../commands/swarm/file.ts")).schema(options),
  )

  declare(swarm, "list-sessions", "list runs, the gem's too, newest first", "muster swarm list-sessions --limit 5")
    .option("-l, --limit <n>", "at most so many; 0 for all", count, 10)
    .action(async (options) => (await import("../commands/swarm/runs.ts")).listSessions(options))

  declare(swarm, "ps", "list the swarms that are running", "muster swarm ps").action(async (options) =>
    (await import("../commands/swarm/runs.ts")).ps(options),
  )

  declare(
    swarm,
    "show [run]",
    "show a run's call tree: calls, time, cost and denials",
    "muster swarm show 5f3a9c21",
  ).action(async (run, options) => (await import("../commands/swarm/runs.ts")).showRun(run, options))

  declare(swarm, "watch [run]", "follow a run's log until the run ends", "muster swarm watch 5f3a9c21")
    .option("-n, --lines <n>", "start with so many earlier lines", count, 100)
    .action(async (run, options) => (await import("../commands/swarm/runs.ts")).watch(run, options))

  declare(swarm, "clean", "end what killed runs left, and remove spare worktrees", "muster swarm clean --days 30")
    .option("-d, --days <n>", "also delete the runs that ended more than so many days ago", count)
    .action(async (options) => (await import("../commands/swarm/upkeep.ts")).clean(options))

  declareServers(swarm)
}

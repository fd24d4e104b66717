import { type Command, Option } from "commander"
import { count, declare, moment } from "./declare.ts"

const withFilters = (command: Command): Command =>
  command
    .option("--project <dir>", "only this directory's project, worktrees included")
    .option("--agent <agent>", "only this agent")
    .option("--since <when>", "only since an age (7d), a day (2026-03-01) or a time", moment)

/** A day includes itself, so `--since X --until X` is that day. */
const endOf = (text: string): number => {
  const time = new Date(moment(text))
  return /^\d{4}-\d\d-\d\d$/.test(text) ? time.setDate(time.getDate() + 1) : time.getTime()
}

const declareProjects = (program: Command): void => {
  const projects = program
    .command("projects")
    .description("keep the list of projects that scan marks as imported")
    .addHelpText("after", "\nExample:\n  $ muster projects add ~/code/shop")
  declare(projects, "add <paths...>", "add directories", "muster projects add ~/code/shop").action(
    async (paths, options) => (await import("../commands/projects.ts")).add(paths, options),
  )
  declare(projects, "list", "list them", "muster projects list").action(async (options) =>
    (await import("../commands/projects.ts")).list(options),
  )
  declare(projects, "remove <paths...>", "forget directories", "muster projects remove ~/code/shop").action(
    async (paths, options) => (await import("../commands/projects.ts")).remove(paths, options),
  )
}

export const declareHistory = (program: Command): void => {
  declare(program, "scan", "list the projects that agents have worked in", "muster scan").action(async (options) =>
    (await import("../commands/scan.ts")).scan(options),
  )

  declareProjects(program)

  withFilters(declare(program, "sessions", "list sessions, newest first", "muster sessions --project . --since 7d"))
    .option("--limit <n>", "at most so many; 0 for all", count, 20)
    .action(async (options) => (await import("../commands/sessions.ts")).sessions(options))

  declare(program, "show", "print a conversation", "muster show 6b1f0c52 --last 10 --follow")
    .argument("<session>", "a session id or its beginning, a worker, or a transcript's path")
    .option("--last <n>", "only the last so many messages", count)
    .option("--from <message>", "start at this message id")
    .option("--cursor <cursor>", "only what is new or changed since the --json output that gave this cursor")
    .option("-f, --follow", "go on printing as the conversation grows; with --json, one document a line")
    .option("--full", "unfold thinking, tool calls and their results")
    .addOption(new Option("--markdown", "print Markdown").conflicts("json"))
    .action(async (ref, options) => (await import("../commands/show.ts")).showConversation(ref, options))

  withFilters(
    declare(program, "search", "find words in every conversation", `muster search '"rate limit"' retry --since 30d`),
  )
    .argument("<words...>", "all must occur in one message; double quotes make a phrase")
    .addOption(
      new Option("--role <role>", "only prompts, replies or tool inputs").choices(["user", "assistant", "tool"]),
    )
    .option("--limit <n>", "at most so many; 0 for all", count, 20)
    .action(async (words, options) => (await import("../commands/search.ts")).search(words, options))

  withFilters(
    declare(
      program,
      "usage [worker]",
      "count tokens and their cost, of all sessions or of one worker",
      "muster usage --by project --since 7d",
    ),
  )
    .addOption(
      new Option("--by <what>", "one row for each (default: day; for a worker, model)").choices([
        "day",
        "project",
        "model",
        "session",
        "worker",
      ]),
    )
    .option("--until <when>", "only before an age or a time, or up to the end of a day", endOf)
    .addOption(new Option("--csv", "print comma-separated values").conflicts(["json", "limits"]))
    .option("--limits", "instead, how much of each usage window is used")
    .action(async (worker, options) =>
      options.limits
        ? (await import("../commands/limits.ts")).limits(options)
        : worker === undefined
          ? (await import("../commands/usage.ts")).usage(options)
          : (await import("../commands/workerUsage.ts")).workerUsage(worker, options),
    )
}

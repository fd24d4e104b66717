import type { Command } from "commander"
import { amount, count, declare, promptAndArgs, seconds } from "./declare.ts"

/** A task has its own name and key, always gets a new session and a worktree, and is waited for by `task run`. */
const NOT_FOR_TASKS = /^--(json|name|into|key|resume|(no-)?worktree|machine|wait|timeout)$/

const commands = (): Promise<typeof import("../commands/tasks.ts")> => import("../commands/tasks.ts")

export const declareTasks = (program: Command): void => {
  declare(program, "init", "find, try and save this repository's set-up, check and ignored files", "muster init")
    .option("--yes", "save without asking")
    .action(async (options) => (await import("../commands/init.ts")).init(options))

  const task = program
    .command("task")
    .description("keep a backlog, and run it until each task is merged and checked")
    .addHelpText(
      "after",
      '\nExample:\n  $ muster task add --file backlog.md --auto-merge --check "npm test"\n  $ muster task run',
    )

  const add = declare(
    task,
    "add [prompt] [agent-args...]",
    "add a task (a prompt of - is read from stdin), or a file of them",
    'muster task add "Show the total in the cart" --name total --after prices --auto-merge --check "npm test"',
  )
    .usage("[prompt] [options] [-- agent-args...]")
    .option("--file <path>", "a plan in Markdown, YAML or JSON (- for stdin); the other options are its defaults")
    .option("--dry-run", "with --file: print each task, its order and its target, and add none")
    .option("--name <name>", "default: the prompt's first words")
    .option("--after <tasks...>", "start only when these are merged")
    .option("--auto-merge", "merge once it is complete, examined, reviewed and checked (default: rest in review)")
    .option("--check <command>", 'must pass on the merged result (default: worktrees.check; "" for none)')
    .option(
      "--reviewer <agent>",
      "with --auto-merge: who reviews it, or none (default: tasks.reviewer, or its own agent)",
    )
    .addOption(
      task
        .createOption("--strategy <strategy>", "with --auto-merge: as for `merge`")
        .choices(["merge", "squash", "rebase"]),
    )
    .option("--into <branch>", "the target (default: the branch that is checked out now)")
    .action(async (_prompt, _args, options, command: Command) =>
      (await commands()).add(...promptAndArgs(command), options),
    )
  const spawn = program.commands.find((command) => command.name() === "spawn")
  for (const option of spawn?.options ?? []) if (!NOT_FOR_TASKS.test(option.long ?? "")) add.addOption(option)

  declare(task, "ls", "list the open tasks, and the last 100 that finished", "muster task ls")
    .option("--all", "every finished one")
    .option("--project <dir>", "only those of this repository")
    .action(async (options) => (await commands()).ls(options))
  declare(task, "show <task>", "show a task, and what it needs", "muster task show total").action(
    async (ref, options) => (await commands()).showTask(ref, options),
  )
  declare(task, "run", "work through the backlog until nothing more can move", "muster task run --jobs 6 --detach")
    .option("--jobs <count>", "how many tasks run at once (default: 4)", count)
    .option(
      "--budget <dollars>",
      "once the run has cost this much, interrupt its turns, start none, and exit 3",
      amount,
    )
    .option("--detach", "go on in the background")
    .option("--follow", "stay, and wait for more tasks")
    .option("--timeout <seconds>", "stop after this long, and exit 124; the workers go on", seconds)
    .action(async (options) => (await commands()).run(options))
  declare(task, "stop", "end this machine's runs; the workers go on", "muster task stop").action(async (options) =>
    (await commands()).stop(options),
  )
  declare(task, "retry <tasks...>", "queue tasks again, and tell their agents why", "muster task retry total")
    .option("--message <text>", "tell the agent this too")
    .action(async (refs, options) => (await commands()).retry(refs, options))
  declare(task, "cancel [tasks...]", "give tasks up, and keep their work", "muster task cancel total")
    .option("--all", "every open task")
    .action(async (refs, options) => (await commands()).cancel(refs, options))
}

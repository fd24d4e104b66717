import { type Command, InvalidArgumentError } from "commander"
import { amount, count, declare, moment, promptAndArgs, seconds } from "./declare.ts"

/** A task has its own name and key, always gets a new session and a worktree, and is waited for by `task run`. */
const NOT_FOR_TASKS = /^--(json|name|into|key|resume|(no-)?worktree|machine|wait|timeout)$/

const commands = (): Promise<typeof import("../commands/tasks.ts")> => import("../commands/tasks.ts")

const morning = (): Promise<typeof import("../commands/morning.ts")> => import("../commands/morning.ts")

const priority = (text: string): number => {
  if (!/^[-+]?\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number from -1000 to 1000.")
  return Number(text)
}

/** Of `add`'s options, those that say where tasks come from. */
const NOT_FOR_EDIT = /^--(json|file|dry-run|name|after|issue|label)$/

/** Those that `run --label` gives to the tasks that it adds. */
const FOR_LABEL = /^--(stack|auto-merge|pr|check|reviewer|strategy|into|agent|model|headless)$/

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
    "add a task (a prompt of - is read from stdin), a file of them, or issues",
    'muster task add "Show the total in the cart" --name total --after prices --auto-merge --check "npm test"',
  )
    .usage("[prompt] [options] [-- agent-args...]")
    .option("--file <path>", "a plan in Markdown, YAML or JSON (- for stdin); the other options are its defaults")
    .option("--dry-run", "with --file: print each task, its order and its target, and add none")
    .option("--issue <issues...>", "a task for each of these issues, by number or address")
    .option("--label <label>", "a task for each open issue with this label that never had one")
    .option("--name <name>", "default: the prompt's first words")
    .option("--after <tasks...>", "start only when these are merged")
    .option("--stack", "start on top of the work of --after once that is finished and checked")
    .option("--priority <number>", "of the tasks that are ready, the highest starts first (default: 0)", priority)
    .option("--auto-merge", "merge once it is complete, examined, reviewed and checked (default: rest in review)")
    .option("--pr", "land by a pull request; with --auto-merge, merge it once the forge's rules allow")
    .option("--check <command>", 'must pass on the merged result (default: worktrees.check; "" for none)')
    .option(
      "--reviewer <agent>",
      "with --auto-merge or --pr: who reviews it, or none (default: tasks.reviewer, or its own agent)",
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

  declare(
    task,
    "plan [goal]",
    "have an agent that can't write read the repository, and give a task file",
    'muster task plan "Add a cart with discounts" --out cart.yaml',
  )
    .option("--file <path>", "a plan in any form, to be rewritten (- for stdin)")
    .option("--out <path>", "write it to this new file (default: print it)")
    .option("--agent <agent>", "default: defaults.agent_type")
    .option("--model <model>", "the agent's model")
    .option("--dir <dir>", "the repository (default: the current directory)")
    .option("--budget <dollars>", "give up once it has cost this much", amount)
    .action(async (goal, options) => (await commands()).plan(goal, options))

  const edit = declare(
    task,
    "edit <task> [agent-args...]",
    "change a task that isn't at work",
    "muster task edit total --after prices --priority 5",
  )
    .usage("<task> [options] [-- agent-args...]")
    .option("--prompt <text>", "its new prompt (- for stdin); a task that has begun starts afresh")
    .option("--criteria <texts...>", 'in place of all that its work must meet ("" for none)')
    .option("--name <name>", "its new name")
    .option("--after <tasks...>", 'in place of all that it comes after ("" for none)')
    .action(async (_ref, _args, options, command: Command) =>
      (await commands()).edit(...promptAndArgs(command), options),
    )
  for (const option of add.options) if (!NOT_FOR_EDIT.test(option.long ?? "")) edit.addOption(option)
  edit.option("--no-auto-merge", "rest in review")

  declare(task, "ls", "list the open tasks, and the last 100 that finished", "muster task ls")
    .option("--all", "every finished one")
    .option("--project <dir>", "only those of this repository")
    .action(async (options) => (await import("../commands/taskLs.ts")).ls(options))
  declare(task, "show <task>", "show a task, and what it needs", "muster task show total").action(
    async (ref, options) => (await commands()).showTask(ref, options),
  )
  declare(task, "report", "say what needs you, and what merged; it starts nothing", "muster task report --since 12h")
    .option(
      "--since <time>",
      "finished since an age (12h), a day or an ISO time (default: the last day of work)",
      moment,
    )
    .option("--project <dir>", "only the tasks of this repository")
    .option("--markdown", "to paste to a team")
    .action(async (options) => (await morning()).report(options))
  declare(
    task,
    "diff <task>",
    "show all that a task changed, before or after its merge",
    "muster task diff total --stat",
  )
    .option("--stat", "only the files, and their lines")
    .action(async (ref, options) => (await morning()).diff(ref, options))
  declare(task, "revert <task>", "take a merged task off its target, by a checked commit", "muster task revert total")
    .option("--with-later", "also the merged tasks that come after it")
    .option("--check <command>", `must pass without its work (default: the task's check; "" for none)`)
    .action(async (ref, options) => (await morning()).revert(ref, options))
  const run = declare(
    task,
    "run",
    "work through the backlog until nothing more can move",
    "muster task run --jobs 6 --detach",
  )
    .option("--jobs <count>", "how many tasks run at once (default: 4)", count)
    .option(
      "--budget <dollars>",
      "once the run has cost this much, interrupt its turns, start none, and exit 3",
      amount,
    )
    .option("--detach", "go on in the background")
    .option("--follow", "stay, and wait for more tasks")
    .option("--label <label>", "with --follow: add a task for each issue that gets this label, as `task add` would")
    .option("--timeout <seconds>", "stop after this long, and exit 124; the workers go on", seconds)
    .action(async (options) => (await commands()).run(options))
  for (const option of add.options) if (FOR_LABEL.test(option.long ?? "")) run.addOption(option)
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

import { type Command, Option } from "commander"
import { amount, declare, promptAndArgs, seconds } from "./declare.ts"

const TIMEOUT = ["--timeout <seconds>", "give up waiting after this long, and exit 124", seconds] as const
const WAIT = ["--wait", "wait for the reply, and print it"] as const
const KEY = ["--key <key>", "safe to repeat: a second call with this key gives the first one's result"] as const
const REQUEST = ["--request <id>", "act only if this request is still the open one"] as const

const meantAs = (as: string, description: string): Option =>
  new Option(`--${as}`, description)
    .implies({ as })
    .conflicts(["label", "number", "words"].filter((other) => other !== as))

export const declareWorkers = (program: Command): void => {
  declare(
    program,
    "spawn [prompt] [agent-args...]",
    "start an agent as a worker (a prompt of - is read from stdin)",
    'muster spawn "Fix the cart total" --name cart --wait -- --permission-mode plan',
  )
    .usage("[prompt] [options] [-- agent-args...]")
    .option("--name <name>", "default: a short one that is free")
    .option("--agent <agent>", "any agent that `muster agents` lists (default: the setting defaults.agent_type)")
    .option("--machine <name>", "run it on a machine from `muster machine ls`; --dir then starts at the home there")
    .option("--dir <path>", "default: the current directory")
    .option("--model <model>", "as the agent names it")
    .option("--headless", "no terminal: one process per turn")
    .option("--ask", "wait for a person's approval even when headless")
    .option("--worktree", "work in a new git worktree (the default in a repository)")
    .option("--no-worktree", "work in the directory itself")
    .option("--branch <name>", "the worktree's branch (default: the worker's name)")
    .option("--base <commit>", "where the branch starts (default: HEAD)")
    .option("--into <branch>", "the branch that its work is for, and starts from (default: the one checked out)")
    .option("--from <worker>", "start from another worker's commits")
    .option("--checkout <branch>", "go on with an existing branch")
    .option("--resume <session>", "take over a session from `muster sessions`")
    .option("--trust", 'accept the agent\'s "trust this folder" dialog')
    .option("--skip-permissions", "let the agent run any tool without asking")
    .option("--sandbox", "contain it and its code: headless, and free to run anything there (the default for a task)")
    .option("--no-sandbox", "run it and its code with all of your rights")
    .option("--budget <dollars>", "no further turn once it has cost this much, at list prices", amount)
    .option("--note <text>", "shown by `ls`")
    .option(...KEY)
    .option(...WAIT)
    .option(...TIMEOUT)
    .action(async (_prompt, _args, options, command: Command) => {
      const [prompt, args] = promptAndArgs(command)
      await (await import("../commands/spawn.ts")).spawn(prompt, args, options)
    })

  declare(
    program,
    "send [worker] [message]",
    "send a message (- reads it from stdin)",
    'muster send cart "Now add a test" --wait',
  )
    .option(...WAIT)
    .option(...TIMEOUT)
    .option(...KEY)
    .option("--now", "steer the running turn instead of queueing behind it")
    .option("--budget <dollars>", "change the worker's budget first", amount)
    .option("--command", "send a slash command, such as /compact")
    .option("--queue", "leave it for a worker that is stopped or needs a person")
    .addOption(new Option("--all", "to every live worker").conflicts("wait"))
    .usage("<worker>|--all <message> [options]")
    .action(async (first, second, options, command: Command) => {
      if (command.args.length !== (options.all ? 1 : 2))
        command.error(
          `error: ${options.all ? "--all takes the message alone" : `missing required argument '${first === undefined ? "worker" : "message"}'`}`,
        )
      const { send, sendAll } = await import("../commands/send.ts")
      await (options.all ? sendAll(first, options) : send(first, second, options))
    })

  declare(program, "withdraw <worker> [message-ids...]", "take queued messages back", "muster withdraw cart --all")
    .option("--all", "all that are queued")
    .action(async (ref, ids, options) => (await import("../commands/send.ts")).withdraw(ref, ids, options))

  declare(program, "retry [workers...]", "go on after a turn that failed or hit a usage limit", "muster retry --all")
    .option("--all", "every such worker")
    .action(async (refs, options) => (await import("../commands/resume.ts")).retry(refs, options))

  declare(
    program,
    "wait [workers...]",
    "wait until workers finish or need a person",
    "muster wait --all --any --timeout 600",
  )
    .option("--all", "every worker that runs")
    .option("--any", "return as soon as one does")
    .option(...TIMEOUT)
    .action(async (refs, options) => (await import("../commands/wait.ts")).wait(refs, options))

  declare(program, "top", "see and steer all workers and tasks, full screen", "muster top")
    .option("--project <dir>", "only those of this project")
    .action(async (options) => (await import("../commands/top.ts")).top(options))

  declare(program, "ls", "list the workers, those that need a person first", "muster ls --watch")
    .option("--all", "recently closed ones too")
    .option("--project <dir>", "only those of this project")
    .option("--watch", "keep the list live; with --json, one document a line")
    .option("--summary", "one short line, for a status bar or a prompt")
    .addOption(
      new Option("--changes", "each one's size, distance from its target, conflicts and overlaps").conflicts("watch"),
    )
    .action(async (options) =>
      options.changes
        ? (await import("../commands/merging.ts")).lsChanges(options)
        : options.summary && !options.json
          ? (await import("../commands/summary.ts")).summary(options)
          : (await import("../commands/ls.ts")).ls(options),
    )

  declare(
    program,
    "status <worker>",
    "show a worker's state, its evidence and what it asks",
    "muster status cart",
  ).action(async (ref, options) => (await import("../commands/control.ts")).status(ref, options))
  declare(program, "screen <worker>", "print what a worker's terminal shows", "muster screen cart").action(
    async (ref, options) => (await import("../commands/look.ts")).screen(ref, options),
  )
  declare(
    program,
    "attach [worker]",
    "go to a worker's terminal (default: the one that has waited longest)",
    "muster attach cart",
  ).action(async (ref, options) => (await import("../commands/look.ts")).attach(ref, options))
  declare(program, "diff <worker>", "show a worker's changes, committed or not", "muster diff cart")
    .option("--stat", "only the files, and how many lines of each")
    .action(async (ref, options) => (await import("../commands/merging.ts")).diff(ref, options))
  declare(program, "approve <worker>", "allow what a worker asks for, once", "muster approve cart")
    .option(...REQUEST)
    .action(async (ref, options) => (await import("../commands/control.ts")).approve(ref, options))
  declare(
    program,
    "deny <worker> [reason]",
    "refuse what a worker asks for, and tell its model why",
    'muster deny cart "Use the staging database"',
  )
    .option(...REQUEST)
    .action(async (ref, reason, options) => (await import("../commands/control.ts")).deny(ref, reason, options))
  declare(
    program,
    "answer <worker> <text>",
    "answer a question: an option's number or label, or your own words",
    "muster answer cart SQLite",
  )
    .addOption(meantAs("label", "the text is an option's label, or several with commas"))
    .addOption(meantAs("number", "the text is an option's number, or several with commas"))
    .addOption(meantAs("words", "the text is your own words, whatever it says"))
    .option("--and <words>", "your own words beside the options, where several can be chosen")
    .option(...REQUEST)
    .action(async (ref, text, options) => (await import("../commands/control.ts")).answer(ref, text, options))
  declare(program, "interrupt <worker>", "end the running turn", "muster interrupt cart").action(async (ref, options) =>
    (await import("../commands/control.ts")).interrupt(ref, options),
  )
  declare(program, "note <worker> <text>", 'label a worker ("" clears it)', 'muster note cart "needs review"').action(
    async (ref, text, options) => (await import("../commands/control.ts")).note(ref, text, options),
  )

  declare(program, "close <workers...>", "end workers and all their processes", "muster close cart")
    .option("--force", "even in the middle of a turn, or with messages queued, which then never go")
    .option("--discard", "remove its worktree even if work is lost")
    .action(async (refs, options) => (await import("../commands/close.ts")).close(refs, options))
  declare(program, "resume [workers...]", "restart stopped or closed workers in their sessions", "muster resume --all")
    .option("--all", "every stopped worker")
    .option("--hold", "keep queued messages back, until a plain resume")
    .action(async (refs, options) => (await import("../commands/resume.ts")).resume(refs, options))
  declare(
    program,
    "adopt [terminal-id]",
    "list the agents in panes that muster didn't start, or take one over",
    "muster adopt tmux:%3 --name api",
  )
    .option("--name <name>", "default: a short one that is free")
    .action(async (id, options) => (await import("../commands/adopt.ts")).adopt(id, options))
}

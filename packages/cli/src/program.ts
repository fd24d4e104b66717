import type { Command } from "commander"
import { version } from "../../../package.json"
import { declareMachines } from "./help/machines.ts"
import { declareMerging } from "./help/merging.ts"
import { declareCompletion } from "./help/completion.ts"
import { declareSwarm } from "./help/swarm.ts"
import { declareTasks } from "./help/tasks.ts"
import { declareMcp, declareServe } from "./help/serve.ts"
import { declareUpkeep } from "./help/upkeep.ts"
import { declareHistory } from "./help/history.ts"
import { declareWorktrees } from "./help/worktrees.ts"
import { unknownCommand } from "./help/mistakes.ts"
import { TextCommand } from "./help/TextCommand.ts"
import { declareWorkers } from "./help/workers.ts"

const subcommand = (parent: Command, word: string): Command =>
  parent.commands.find((command) => command.name() === word) ?? parent.error(unknownCommand(parent, word))

const GROUPS = {
  "Workers:": [declareWorkers],
  "Their work:": [declareMerging, declareWorktrees],
  "The backlog:": [declareTasks],
  "Other machines:": [declareMachines],
  "History:": [declareHistory],
  "Servers and swarms:": [declareServe, declareMcp, declareSwarm],
  "Upkeep:": [declareUpkeep, declareCompletion],
}

/** Declares every command and loads none: `--help` and `--version` never pay for Effect. */
export const makeProgram = (): Command => {
  const program = new TextCommand("muster")
    .description("Find, run, watch and recover coding agents' sessions.")
    .version(version)
    .enablePositionalOptions()
    .addHelpText(
      "after",
      '\nExample:\n  $ muster spawn "Fix the cart total" --name cart\n  $ muster ls\n  $ muster close cart',
    )
    .exitOverride()

  for (const [heading, declarations] of Object.entries(GROUPS)) {
    program.commandsGroup(heading)
    for (const declareIn of declarations) declareIn(program)
  }

  // Commander's own takes one word only, and answers an unknown one with the whole list.
  program
    .command("help [command...]")
    .description("show a command's options and an example")
    .action((words: ReadonlyArray<string>) => words.reduce(subcommand, program).help())
  return program
}

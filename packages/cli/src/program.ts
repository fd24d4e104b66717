import type { Command } from "commander"
import { version } from "../../../package.json"
import { declareMcp } from "./usage/mcp.ts"
import { declareCompletion } from "./usage/completion.ts"
import { declareSwarm } from "./usage/swarm.ts"
import { declareServe } from "./usage/serve.ts"
import { declareUpkeep } from "./usage/upkeep.ts"
import { declareHistory } from "./usage/history.ts"
import { declareWorktrees } from "./usage/worktrees.ts"
import { TextCommand } from "./usage/TextCommand.ts"
import { declareWorkers } from "./usage/workers.ts"

/** Declares every command and loads none: `--help` and `--version` never pay for Effect. */
export const program: Command = new TextCommand("muster")
  .description("Find, run, watch and recover Claude Code and Codex sessions.")
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError("Add --help to see the options and an example.")
  .exitOverride()

const GROUPS = {
  "Workers:": [declareWorkers, declareWorktrees],
  "History:": [declareHistory],
  "Servers and swarms:": [declareServe, declareMcp, declareSwarm],
  "Upkeep:": [declareUpkeep, declareCompletion],
}

for (const [heading, declarations] of Object.entries(GROUPS)) {
  program.commandsGroup(heading)
  for (const declareIn of declarations) declareIn(program)
}
program.helpCommand("help [command]", "show a command's options and an example")

import type { Command } from "commander"
import type { OutputOptions } from "../output/run.ts"
import { declare } from "./declare.ts"

export interface WorktreesOptions extends OutputOptions {
  readonly project?: string
}

export const declareWorktrees = (program: Command): void => {
  const project = ["--project <dir>", "only this repository (default: this one and every worker's)"] as const
  const worktrees = declare(
    program,
    "worktrees",
    "list the workers' worktrees and the work in them",
    "muster worktrees",
  )
    .option(...project)
    .action(async (options: WorktreesOptions) => (await import("../commands/worktrees.ts")).list(options))
  declare(worktrees, "prune", "remove the worktrees of closed workers that hold no work", "muster worktrees prune")
    .option(...project)
    .action(async (_, command: Command) =>
      (await import("../commands/worktrees.ts")).prune(command.optsWithGlobals<WorktreesOptions>()),
    )
}

import { type Command, Option } from "commander"
import { declare } from "./declare.ts"

const INTO = ["--into <branch>", "the target (default: the branch that was checked out at the spawn)"] as const
const COMMIT = ["--commit", "first commit what the worker left uncommitted"] as const
const SECRETS = ["--allow-secrets", "go on though the work seems to hold a secret"] as const

export const declareMerging = (program: Command): void => {
  declare(
    program,
    "merge <workers...>",
    "merge workers' branches, check the result, and close them",
    'muster merge cart till --commit --check "npm test" --fix',
  )
    .option(...INTO)
    .addOption(new Option("--strategy <strategy>", "default: merge").choices(["merge", "squash", "rebase"]))
    .option("--check <command>", 'must pass on the merged result (default: worktrees.check; "" for none)')
    .option(...COMMIT)
    .option(...SECRETS)
    .option("--fix", "hand a conflict, a failed check or a hook's refusal back to the worker, twice at most")
    .option("--keep", "leave the worker open, with its worktree and branch")
    .option("--push", "merge into the remote's branch")
    .action(async (refs, options) => (await import("../commands/merging.ts")).merge(refs, options))

  declare(program, "sync <workers...>", "bring the target's commits into workers' branches", "muster sync cart --fix")
    .option(...INTO)
    .option(...COMMIT)
    .option(...SECRETS)
    .option("--fix", "hand a conflict back to the worker, twice at most")
    .action(async (refs, options) => (await import("../commands/merging.ts")).sync(refs, options))

  declare(program, "pr <worker>", "push a worker's branch, and open a pull request", "muster pr cart --draft")
    .option(...INTO)
    .option(...COMMIT)
    .option(...SECRETS)
    .option("--draft", "open it as a draft")
    .action(async (ref, options) => (await import("../commands/merging.ts")).pr(ref, options))

  declare(program, "path <worker>", "print a worker's directory", "muster path cart").action(async (ref, options) =>
    (await import("../commands/look.ts")).path(ref, options),
  )

  program
    .command("exec <worker> <command...>")
    .usage("<worker> -- <command...>")
    .description("run a command in a worker's directory, and exit as it does")
    .addHelpText("after", "\nExample:\n  $ muster exec cart -- npm test")
    .action(async (ref, argv) => (await import("../commands/look.ts")).exec(ref, argv))
}

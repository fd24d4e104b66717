import { ProcessError } from "@muster/contracts"
import { Effect } from "effect"
import type { Program } from "../system/ProcessLauncher.ts"
import { containedAt } from "./checkout.ts"
import { contain, type Containing } from "./contain.ts"

/**
 * On a worker's files, git may run the worker's code: through a hook, a filter, a merge driver, or the settings of a
 * repository that the worker has made inside. So muster's own git is contained there too.
 */

/** These read neither the index nor a file of the checkout. At its top, the git folder is the real one. */
const OF_GIT_FOLDER =
  /^(rev-parse|symbolic-ref|show-ref|for-each-ref|merge-base|rev-list|config|remote|commit-tree|worktree list)( |$)/
/** These run hooks, or write to the git folder. */
const WRITES =
  /^(add|commit|merge|merge-tree|rebase|reset|checkout|write-tree|update-index|checkout-index --index)( |$)/

/** The program as it is, unless it runs in a contained worktree. `command` is its arguments from the subcommand on. */
export const containGit = (
  program: Required<Program>,
  command: string,
): Effect.Effect<Required<Program>, ProcessError, Containing> =>
  Effect.gen(function* () {
    const { argv, cwd, env } = program
    if (command.startsWith("hash-object --no-filters ")) return program
    const found = yield* Effect.mapError(containedAt(cwd), ({ message }) => new ProcessError({ message }))
    if (found === undefined || (cwd === found.top && OF_GIT_FOLDER.test(command))) return program
    const { role, ...checkout } = found
    const site = { top: checkout.top, checkout, role }
    const write = env.GIT_INDEX_FILE === undefined ? [] : [env.GIT_INDEX_FILE.replace(/\/[^/]*$/, "")]
    const isOnCopy = write.length > 0 && /^(update-index|add --intent-to-add) /.test(command)
    if (WRITES.test(command) && !isOnCopy) return yield* contain(program, { ...site, access: "write" }, { write })
    // Git LFS stores what it hashes, and `add` stores an empty file. Neither is wanted afterwards.
    const look = {
      argv: argv.toSpliced(1, 0, "-c", "lfs.storage=/tmp/lfs"),
      cwd,
      env: command.startsWith("add ") ? { ...env, GIT_OBJECT_DIRECTORY: write[0] ?? "" } : env,
    }
    return yield* contain(look, { ...site, access: "look" }, { write })
  })

import { ProcessError, WorktreeError } from "@muster/contracts"
import { Effect, Fiber, Record } from "effect"
import type { Containing } from "../sandbox/contain.ts"
import { containGit } from "../sandbox/git.ts"
import { type Environment, Host } from "../system/Host.ts"
import { bounded, withoutDeadline } from "../system/patience.ts"
import { ProcessLauncher, type ProgramOutput } from "../system/ProcessLauncher.ts"

export type GitServices = Containing | ProcessLauncher
export type GitError = WorktreeError | ProcessError

export interface GitOptions {
  readonly stdin?: string
  readonly env?: Environment
  /** Git didn't name this folder, so `safe.bareRepository` decides whether it counts as a bare repository. */
  readonly isUnknown?: boolean
  /** It runs nothing that a worker has written, so it isn't contained even in a contained worktree. */
  readonly isHarmless?: boolean
}

/** Git sets these for its hooks. Inherited, they would point every command at the hook's repository. */
const LOCATION_VARIABLES = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|OBJECT_DIRECTORY|NAMESPACE)$/

export const withoutGitLocation = (env: Environment): Environment =>
  Record.filter(env, (_, name) => !LOCATION_VARIABLES.test(name))

const UNATTENDED: Environment = {
  // Messages are matched in English. The rest of the locale stays the user's, for their hooks.
  LANGUAGE: "en",
  // A look must not take the index's lock from under a working agent.
  GIT_OPTIONAL_LOCKS: "0",
  // Nobody is there to type. Credential helpers, ssh agents and git's own askpass still answer.
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  SSH_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
}

/** These write whole checkouts, run the user's hooks or reach a remote. All others only look, or move a ref. */
const SLOW = /^(worktree (add|remove)|submodule|checkout|commit|merge|rebase|fetch|push)( |$)/
/** Cut short, these would leave someone's checkout half changed, so a caller's timeout doesn't end them. */
const BEST_FINISHED = /^(worktree remove|checkout|merge|rebase)( |$)/
export const SLOW_MINUTES = 10
const QUICK_MINUTES = 1

/** The arguments from the subcommand on. */
const commandIn = (args: ReadonlyArray<string>): ReadonlyArray<string> =>
  args[0] === "-c" ? commandIn(args.slice(2)) : args

/** Runs git in `dir`, whatever its exit code. A git that doesn't answer is ended. */
export const tryGit = (
  dir: string,
  args: ReadonlyArray<string>,
  { stdin, env, isUnknown, isHarmless }: GitOptions = {},
): Effect.Effect<ProgramOutput, ProcessError, GitServices> =>
  Effect.gen(function* () {
    const host = yield* Host
    const program = {
      argv: ["git", ...args],
      cwd: dir,
      env: { ...withoutGitLocation(host.env), ...UNATTENDED, ...env },
    }
    const command = commandIn(args).join(" ")
    const name = /^(worktree )?\S*/.exec(command)?.[0]
    const late = (seconds: number): ProcessError =>
      new ProcessError({ message: `git ${name} didn't answer within ${seconds} s in ${dir}, and was ended.` })
    const limit = SLOW.test(command) ? SLOW_MINUTES : QUICK_MINUTES
    const contained = isHarmless ? program : yield* containGit(program, command)
    const run = bounded(`${limit} minutes`, late)((yield* ProcessLauncher).run(contained, stdin))
    const output = yield* BEST_FINISHED.test(command) ? withoutDeadline(run) : run
    if (isUnknown || output.exitCode !== 128 || !output.stderr.includes("safe.bareRepository is")) return output
    return yield* tryGit(dir, ["-c", "safe.bareRepository=all", ...args], { stdin, env, isHarmless, isUnknown: true })
  })

/** The `MUSTER_WORKER_ID` of a git that changes this place. It outlives a muster that is killed, and is waited for. */
export const gitMark = (place: string): string => `git:${place}`

/** For a git that writes to a checkout. Ended half-way, it would leave some files changed and the branch unmoved. */
export const toTheEnd = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.uninterruptible(Effect.flatMap(Effect.forkDaemon(effect), Fiber.join))

/** What git said, without its `fatal:`. */
export const complaintOf = ({ stderr, exitCode }: ProgramOutput): string =>
  stderr.replace(/^(fatal|error): /gm, "").trim() || `exit code ${exitCode}`

/** Git's output, less the final line feed. */
export const git = (
  dir: string,
  args: ReadonlyArray<string>,
  options?: GitOptions,
): Effect.Effect<string, GitError, GitServices> =>
  Effect.flatMap(tryGit(dir, args, options), (output) =>
    output.exitCode === 0
      ? Effect.succeed(output.stdout.replace(/\n$/, ""))
      : new WorktreeError({ message: `git ${commandIn(args)[0]} failed in ${dir}: ${complaintOf(output)}` }),
  )

/** The entries of a `-z` listing. */
export const entriesOf = (output: string): ReadonlyArray<string> => output.split("\0").filter((entry) => entry !== "")

export const linesOf = (output: string): ReadonlyArray<string> => output.split("\n").filter((line) => line !== "")

/** The branch that is checked out at `dir`, unless HEAD is detached. */
export const branchAt = (dir: string): Effect.Effect<string | undefined, ProcessError, GitServices> =>
  Effect.map(tryGit(dir, ["symbolic-ref", "--quiet", "HEAD"]), ({ stdout }) => /^refs\/heads\/(.+)/.exec(stdout)?.[1])

export const isAncestor = (
  dir: string,
  older: string,
  newer: string,
): Effect.Effect<boolean, ProcessError, GitServices> =>
  Effect.map(tryGit(dir, ["merge-base", "--is-ancestor", older, newer]), ({ exitCode }) => exitCode === 0)

export interface IndexEntry {
  readonly file: string
  readonly id: string
  readonly isSubmodule: boolean
  /** Marked assume-unchanged or skip-worktree, so that git doesn't look at the file. */
  readonly isUnwatched: boolean
}

export const readIndex = (
  dir: string,
  options?: GitOptions,
): Effect.Effect<ReadonlyArray<IndexEntry>, GitError, GitServices> =>
  Effect.map(git(dir, ["ls-files", "-z", "-v", "--stage"], options), (output) =>
    entriesOf(output).map((entry) => {
      const [, tag = "", mode, id = "", file = ""] = /^(.) (\d+) (\w+) \d\t(.*)$/s.exec(entry) ?? []
      return { file, id, isSubmodule: mode === "160000", isUnwatched: /[Sa-z]/.test(tag) }
    }),
  )

/** The commit that `revision` names, if any. */
export const commitOf = (dir: string, revision: string): Effect.Effect<string | undefined, ProcessError, GitServices> =>
  Effect.map(
    tryGit(dir, ["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]),
    ({ exitCode, stdout }) => (exitCode === 0 && /^[0-9a-f]+\n$/.test(stdout) ? stdout.trim() : undefined),
  )

import { type ProcessError, WorktreeError } from "@muster/contracts"
import { Effect, Record } from "effect"
import { type Environment, Host } from "../system/Host.ts"
import { ProcessLauncher, type ProgramOutput } from "../system/ProcessLauncher.ts"

export type GitServices = Host | ProcessLauncher
export type GitError = WorktreeError | ProcessError

export interface GitOptions {
  readonly stdin?: string
  readonly env?: Environment
}

/** Git sets these for its hooks. Inherited, they would point every command at the hook's repository. */
const LOCATION_VARIABLES = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|OBJECT_DIRECTORY|NAMESPACE)$/

export const withoutGitLocation = (env: Environment): Environment =>
  Record.filter(env, (_, name) => !LOCATION_VARIABLES.test(name))

/** Runs git in `dir`, whatever its exit code. */
export const tryGit = (
  dir: string,
  args: ReadonlyArray<string>,
  { stdin, env }: GitOptions = {},
): Effect.Effect<ProgramOutput, ProcessError, GitServices> =>
  Effect.gen(function* () {
    const host = yield* Host
    // Messages are matched in English, and a look must not take the index's lock from under a working agent.
    const fixed = { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" }
    const program = { argv: ["git", ...args], cwd: dir, env: { ...withoutGitLocation(host.env), ...fixed, ...env } }
    return yield* (yield* ProcessLauncher).run(program, stdin)
  })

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
      : new WorktreeError({ message: `git ${args[0]} failed in ${dir}: ${complaintOf(output)}` }),
  )

/** The entries of a `-z` listing. */
export const entriesOf = (output: string): ReadonlyArray<string> => output.split("\0").filter((entry) => entry !== "")

/** The commit that `revision` names, if any. */
export const commitOf = (dir: string, revision: string): Effect.Effect<string | undefined, ProcessError, GitServices> =>
  Effect.map(
    tryGit(dir, ["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]),
    ({ exitCode, stdout }) => (exitCode === 0 && /^[0-9a-f]+\n$/.test(stdout) ? stdout.trim() : undefined),
  )

import { Effect, Option } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { commandsFor, runCommands, shellProgram } from "../../worktrees/commands.ts"
import { checkoutOfTarget } from "../../worktrees/create.ts"
import { entriesOf, git, toTheEnd } from "../../worktrees/git.ts"
import { copyIncluded, fingerprints } from "../../worktrees/included.ts"
import type { Repository } from "../../worktrees/repository.ts"
import { copySubmodules } from "../../worktrees/submodules.ts"
import type { CheckResult, Furnishing, Report } from "../Branches.ts"
import { commandMark, ifKilled } from "./leftovers.ts"

const OUTPUT_KEPT = 64 * 1024
const REPORT_EVERY = "50 millis"

/** The checkout whose ignored files and submodules a worktree is given. */
export const sourceOf = Effect.fnUntraced(function* ({ root, gitDir }: Repository) {
  return (root === gitDir ? yield* checkoutOfTarget(root, undefined) : undefined) ?? root
})

export const checksFor = Effect.fnUntraced(function* (repository: Repository, given: string | undefined) {
  if (given !== undefined) return given.trim() === "" ? [] : [given]
  return yield* commandsFor("check", [repository.root, yield* sourceOf(repository)])
})

interface Site {
  readonly repo: string
  readonly path: string
  readonly port: number
  readonly report: Report
}

/** Only the end of its output is kept, and none on disk. What it starts lives until the scope closes. */
const runReported = Effect.fnUntraced(function* ({ repo, path, port, report }: Site, label: string, command: string) {
  const minutes = (yield* Settings.current).worktrees.timeout_minutes
  yield* report("checking", `Running the ${label}: ${command}`)
  const program = yield* shellProgram(command, { repo, path, owner: commandMark(path), port })
  let [output, unreported] = ["", ""]
  const { identity, exitCode } = yield* (yield* ProcessLauncher).start(program, (text) => {
    output = `${output}${text}`.slice(-OUTPUT_KEPT)
    unreported = `${unreported}${text}`.slice(-OUTPUT_KEPT)
  })
  yield* ifKilled(path, `kill -TERM -"$1"; sleep 1; kill -KILL -"$1"`, [String(identity.pid)])

  const flush = Effect.suspend(() => {
    const text = unreported
    unreported = ""
    return text === "" ? Effect.void : Effect.uninterruptible(report("output", text))
  })
  const reporting = Effect.forever(Effect.delay(flush, REPORT_EVERY))
  const code = yield* Effect.timeoutOption(Effect.raceFirst(exitCode, reporting), `${minutes} minutes`)
  yield* flush
  if (Option.contains(code, 0)) return { failure: undefined, output }
  const how = Option.isSome(code)
    ? `exited ${code.value}`
    : `didn't end within ${minutes} min (worktrees.timeout_minutes)`
  return {
    failure: `The ${label} \`${command}\` ${how}.`,
    exit: { of: label, code: Option.getOrUndefined(code) },
    output,
  }
})

/** A fingerprint for each tracked file that isn't as the commit has it. */
const editsIn = Effect.fnUntraced(function* (path: string, commit: string) {
  const args = ["diff", "--name-only", "--no-renames", "--ignore-submodules=untracked", "-z", commit, "--"]
  const files = entriesOf(yield* git(path, args))
  const prints = yield* fingerprints(path, files)
  return new Map(files.map((file) => [file, prints.get(file) ?? "gone"]))
})

/** Furnishes the scratch worktree at `path` as a worker's is, and runs the commands there. */
export const runCheck = Effect.fnUntraced(function* (
  repository: Repository,
  { path, port, report }: Omit<Site, "repo">,
  commit: string,
  commands: ReadonlyArray<string>,
  furnishing?: Furnishing,
) {
  const { root } = repository
  const source = yield* sourceOf(repository)
  yield* copySubmodules(source, path)
  yield* copyIncluded(source, path, furnishing?.include)
  const workerId = commandMark(path)
  yield* Effect.addFinalizer(() =>
    runCommands("teardown", root, path, { workerId, source, port }).pipe(
      toTheEnd,
      Effect.catchAll(({ message }) => Effect.logWarning(message)),
      Effect.zipRight(Effect.flatMap(ProcessTracker, ({ terminate }) => terminate({ workerId, roots: [] }))),
      Effect.ignoreLogged,
    ),
  )
  const runAll = Effect.fnUntraced(function* (label: string, all: ReadonlyArray<string>) {
    let result: Omit<CheckResult, "edited"> = { failure: undefined, output: "" }
    for (const command of all)
      if (result.failure === undefined)
        result = yield* runReported({ repo: source, path, port, report }, label, command)
    return result
  })
  const setUp = yield* runAll("set-up", furnishing?.setup ?? (yield* commandsFor("setup", [root, source])))
  if (setUp.failure !== undefined) return { ...setUp, edited: [] } satisfies CheckResult
  const before = yield* editsIn(path, commit)
  const result = yield* runAll("check", commands)
  const edits = editsIn(path, commit)
  const after = yield* result.failure === undefined ? edits : Effect.orElseSucceed(edits, () => before)
  const edited = [...after].flatMap(([file, print]) => (before.get(file) === print ? [] : [file]))
  return { ...result, edited } satisfies CheckResult
}, Effect.scoped)

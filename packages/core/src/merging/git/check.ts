import { Clock, Effect } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { CHECK_PORT, commandsFor, runCommands, shellProgram } from "../../worktrees/commands.ts"
import { checkoutOfTarget } from "../../worktrees/create.ts"
import { toTheEnd } from "../../worktrees/git.ts"
import { copyIncluded } from "../../worktrees/included.ts"
import type { Repository } from "../../worktrees/repository.ts"
import { copySubmodules } from "../../worktrees/submodules.ts"
import type { CheckResult, Report } from "../Branches.ts"
import { commandMark, ifKilled } from "./leftovers.ts"
import type { Scratch } from "./scratch.ts"

const OUTPUT_KEPT = 64 * 1024
const PAUSE_MS = 50

/** Output goes to a file, so that a check which prints gigabytes costs no memory. */
const runLogged = Effect.fnUntraced(function* (
  { path, gitDir, lock }: Scratch,
  repo: string,
  label: string,
  command: string,
  report: Report,
) {
  const [reader, tracker] = [yield* FileReader, yield* ProcessTracker]
  const minutes = (yield* Settings.current).worktrees.timeout_minutes
  const startedAt = yield* Clock.currentTimeMillis
  const [log, exitFile] = [`${gitDir}/${label}-${startedAt}.log`, `${gitDir}/exit-code`]
  const owner = commandMark(path)
  yield* report("checking", `Running the ${label}: ${command}`)
  const program = yield* shellProgram(command, { repo, path, owner, port: CHECK_PORT })
  const leader = yield* Effect.acquireRelease(
    (yield* ProcessLauncher).detach(program, { stdout: log, stderr: log, exitCode: exitFile }),
    // What a set-up started may serve the check, so a command that has ended leaves its processes to the scratch.
    (leader) =>
      Effect.ignoreLogged(
        Effect.whenEffect(tracker.terminate({ workerId: owner, roots: [leader] }), tracker.isAlive(leader)),
      ),
  )
  yield* ifKilled(lock, `kill -TERM -"$1"; sleep 1; kill -KILL -"$1"`, [String(leader.pid)])

  const decoder = new TextDecoder()
  let [offset, output] = [0, ""]
  for (;;) {
    const isAlive = yield* tracker.isAlive(leader)
    const size = (yield* reader.stat(log))?.size ?? 0
    const from = Math.max(offset, size - OUTPUT_KEPT)
    const text = size > from ? decoder.decode(yield* reader.read(log, from, size - from), { stream: true }) : ""
    ;[offset, output] = [size, `${output}${text}`.slice(-OUTPUT_KEPT)]
    if (text !== "") yield* report("output", text)
    const isLate = (yield* Clock.currentTimeMillis) - startedAt > minutes * 60_000
    if (isAlive && !isLate) {
      yield* Effect.sleep(PAUSE_MS)
      continue
    }
    const code = isAlive ? "" : ((yield* reader.readText(exitFile)) ?? "").trim()
    const how = isAlive
      ? `didn't end within ${minutes} min (worktrees.timeout_minutes)`
      : code === ""
        ? "was killed"
        : `exited ${code}`
    const result: CheckResult = { failure: code === "0" ? undefined : `The ${label} \`${command}\` ${how}.`, output }
    return result
  }
})

/** Furnishes the scratch worktree as a worker's is, and runs the check there. */
export const runCheck = Effect.fnUntraced(function* (
  { root, gitDir }: Repository,
  scratch: Scratch,
  given: string | undefined,
  report: Report,
) {
  const source = (root === gitDir ? yield* checkoutOfTarget(root, undefined) : undefined) ?? root
  const checks =
    given === undefined ? yield* commandsFor("check", [root, source]) : [given].filter((text) => text.trim())
  if (checks.length === 0) return undefined
  yield* copySubmodules(source, scratch.path)
  yield* copyIncluded(source, scratch.path)
  const workerId = commandMark(scratch.path)
  yield* Effect.addFinalizer(() =>
    runCommands("teardown", root, scratch.path, { workerId, source, port: CHECK_PORT }).pipe(
      toTheEnd,
      Effect.catchAll(({ message }) => Effect.logWarning(message)),
      Effect.zipRight(Effect.flatMap(ProcessTracker, ({ terminate }) => terminate({ workerId, roots: [] }))),
      Effect.ignoreLogged,
    ),
  )
  const steps = [
    ...(yield* commandsFor("setup", [root, source])).map((command) => ["set-up", command] as const),
    ...checks.map((command) => ["check", command] as const),
  ]
  let result: CheckResult | undefined
  for (const [label, command] of steps)
    if (result?.failure === undefined) result = yield* runLogged(scratch, source, label, command, report)
  return result
}, Effect.scoped)

import { Path } from "@effect/platform"
import { SwarmRunError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { Host } from "../../system/Host.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import { notice } from "../notices.ts"
import { logText, withBody } from "./log.ts"
import { instanceOf, isDirectory, type Run } from "./Run.ts"
import { commandsMark } from "./teardown.ts"

/** Output goes to a file, so that a server that the command leaves running can go on writing. */
const INTO_FILE = 'exec sh -c "$1" >>"$2" 2>&1'
const LOGGED_BYTES = 64 * 1024
const SHOWN_LINES = 10

/** The directory itself, or the nearest one above it that exists. */
export const nearestDirectory = Effect.fnUntraced(function* (path: string) {
  const { dirname } = yield* Path.Path
  while (path !== dirname(path) && !(yield* isDirectory(path))) path = dirname(path)
  return path
})

/** Runs one command in main's directory, and logs the end of its output. */
const runCommand = Effect.fnUntraced(function* (run: Run, stage: "before" | "after", command: string, index: number) {
  const reader = yield* FileReader
  const main = yield* instanceOf(run, run.definition.main)
  const file = `${run.folder}/${stage}-${index + 1}.log`
  yield* notice(`${stage}: ${command}`)
  const { exitCode } = yield* (yield* ProcessLauncher).run({
    argv: ["sh", "-c", INTO_FILE, "sh", command, file],
    cwd: yield* nearestDirectory(main.directories[0]),
    env: { ...(yield* Host).env, [WORKER_VARIABLE]: commandsMark(run) },
  })
  const size = (yield* reader.stat(file))?.size ?? 0
  const output = new TextDecoder().decode(yield* reader.read(file, Math.max(0, size - LOGGED_BYTES), LOGGED_BYTES))
  yield* logText(run, withBody(`${stage}: ${command} (exit ${exitCode})`, output), exitCode === 0 ? "INFO" : "ERROR")
  if (exitCode === 0) return
  const end = output.trimEnd().split("\n").slice(-SHOWN_LINES).join("\n")
  const message = withBody(`The ${stage} command \`${command}\` exited ${exitCode}. Its output is in ${file}.`, end)
  return yield* new SwarmRunError({ message })
})

/** Stops at the first command that fails. */
export const runBefore = Effect.fnUntraced(function* (run: Run) {
  yield* Effect.forEach(run.definition.before, (command, index) => runCommand(run, "before", command, index))
})

/** Goes on past a command that fails. */
export const runAfter = Effect.fnUntraced(function* (run: Run) {
  yield* Effect.forEach(run.definition.after, (command, index) =>
    Effect.catchAll(runCommand(run, "after", command, index), ({ message }) => notice(message)),
  )
})

import { InvalidInputError, SwarmRunError } from "@muster/contracts"
import { type SwarmDefinition } from "@muster/contracts/swarm/definition"
import { Effect, Schedule } from "effect"
import { Host } from "../system/Host.ts"
import { onDisk } from "../system/privateFiles.ts"
import { nowIso } from "../time.ts"
import { loadSwarm, type SwarmFileOptions } from "./file/load.ts"
import type { SwarmError, SwarmServices } from "./needs.ts"
import { notice, type OnNotice, withNotices } from "./notices.ts"
import { runAfter, runBefore } from "./run/commands.ts"
import { copyGemRun } from "./run/gem.ts"
import { findRun } from "./run/listing.ts"
import { LOG_POLL, logText, makeLogReader } from "./run/log.ts"
import { type MainOptions, type MainResult, runMain } from "./run/main.ts"
import { readMembers } from "./run/members.ts"
import { checkDirectories, claimFolder, furnish, isDirectory, openRun, type Run } from "./run/Run.ts"
import { closeWorkers } from "./run/teardown.ts"
import { own } from "./run/tenure.ts"
import { enterWorktrees, reenterWorktrees } from "./run/worktrees.ts"

export interface RunOptions extends MainOptions {
  /** Allow every tool call that isn't disallowed, in every instance. Restoring keeps it. */
  readonly vibe?: boolean
  /** Have the agents write debug logs into the run's folder. */
  readonly debug?: boolean
  /** Gets progress and warnings, in words for a person. */
  readonly onNotice?: OnNotice
  /** Gets each line of the run's log as it is written. */
  readonly onLog?: (line: string) => Effect.Effect<void>
}

export interface StartOptions extends RunOptions, SwarmFileOptions {
  /** Put the instances in git worktrees, on a branch of this name or of the run's. */
  readonly worktree?: string | boolean
}

export interface SwarmResult extends MainResult {
  readonly id: string
  readonly folder: string
}

/** Where main has a prompt, the gem has it speak first. */
const READINESS = "Say in one sentence that you are ready to start."

const withVibe = (definition: SwarmDefinition, vibe = false): SwarmDefinition => ({
  ...definition,
  instances: definition.instances.map((instance) => ({ ...instance, vibe: instance.vibe || vibe })),
})

const checkOptions = ({ prompt, opening }: RunOptions): Effect.Effect<void, InvalidInputError> =>
  (prompt ?? opening)?.trim() === ""
    ? new InvalidInputError({ message: "The prompt is empty. Say what main should do." })
    : Effect.void

/** Passes on what the log gains until the scope closes, its last lines included. */
const streamLog = Effect.fnUntraced(function* (run: Run, { onLog }: RunOptions) {
  if (onLog === undefined) return
  const read = makeLogReader(run)
  yield* read
  const pass = Effect.uninterruptible(Effect.ignoreLogged(Effect.flatMap(read, Effect.forEach(onLog))))
  yield* Effect.addFinalizer(() => pass)
  yield* Effect.forkScoped(Effect.repeat(pass, Schedule.spaced(LOG_POLL)))
})

/** Runs a swarm file until main is done. No process of the run survives. */
export const startSwarm: (options?: StartOptions) => Effect.Effect<SwarmResult, SwarmError, SwarmServices> = Effect.fn(
  "startSwarm",
)(
  function* (options: StartOptions = {}) {
    yield* checkOptions(options)
    const { definition, bytes, base, warnings } = yield* loadSwarm(options)
    yield* Effect.forEach(warnings, notice)

    const startDirectory = (yield* Host).cwd
    const { id, folder } = yield* claimFolder(startDirectory)
    yield* onDisk(folder, (fs) => fs.writeFile(`${folder}/config.yml`, bytes, { mode: 0o600 }))
    const blank = { endedAt: null, owner: null, worktrees: [], copiedFrom: null, debug: options.debug ?? false }
    const record = {
      id,
      folder,
      startDirectory,
      startedAt: yield* nowIso,
      definition: withVibe(definition, options.vibe),
    }
    const fresh = yield* furnish({ ...blank, ...record }, base)
    yield* streamLog(fresh, options)

    const owned = yield* own(fresh)
    yield* logText(owned, `Run ${id} of "${definition.name}" started.`)
    yield* notice(`Swarm "${definition.name}", run ${id}`)
    const run = yield* enterWorktrees(owned, options.worktree ?? false)
    yield* Effect.addFinalizer(() => Effect.zipRight(Effect.ignoreLogged(closeWorkers(run)), runAfter(run)))
    yield* runBefore(run)
    yield* checkDirectories(run)

    const hasPrompt = definition.instances.some(({ name, prompt }) => name === definition.main && prompt)
    const opening = options.opening ?? (hasPrompt ? READINESS : undefined)
    return { id, folder, ...(yield* runMain(run, { prompt: options.prompt, opening })) }
  },
  Effect.scoped,
  (run, options) => withNotices(run, options?.onNotice),
)

/**
 * Goes on with a run, by its id or folder, or with the latest that was started here: the same instances, permissions
 * and conversations. `before` and `after` are not run again. A run of the gem's is copied first.
 */
export const restoreSwarm: (
  ref: string | undefined,
  options?: RunOptions,
) => Effect.Effect<SwarmResult, SwarmError, SwarmServices> = Effect.fn("restoreSwarm")(
  function* (ref: string | undefined, options: RunOptions = {}) {
    yield* checkOptions(options)
    const found = yield* findRun(ref)
    if (!(yield* isDirectory(found.directory))) {
      const message = `Run ${found.id} was started in ${found.directory}, which no longer exists. Put it back to restore the run.`
      return yield* new SwarmRunError({ message })
    }
    const saved = yield* found.source === "muster" ? openRun(found.folder) : copyGemRun(found)
    // Its worktrees and `before` commands may be only half done.
    if (found.state !== "running" && (yield* readMembers(saved)).length === 0) {
      return yield* new SwarmRunError({ message: `Run ${saved.id} ended before main started. Start the swarm again.` })
    }
    const definition = withVibe(saved.definition, options.vibe)
    yield* streamLog(saved, options)

    const run = yield* own({ ...saved, definition, debug: options.debug ?? false })
    yield* logText(run, `Run ${run.id} restored.`)
    yield* notice(`Swarm "${definition.name}", run ${run.id}, restored`)
    yield* reenterWorktrees(run)
    yield* checkDirectories(run)
    return { id: run.id, folder: run.folder, ...(yield* runMain(run, options)) }
  },
  Effect.scoped,
  (run, _, options) => withNotices(run, options?.onNotice),
)

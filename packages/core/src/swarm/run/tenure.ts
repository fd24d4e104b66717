import { SwarmRunError } from "@muster/contracts"
import { Effect } from "effect"
import { FileLock } from "../../system/FileLock.ts"
import { Host } from "../../system/Host.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { nowIso } from "../../time.ts"
import { notice } from "../notices.ts"
import { logText } from "./log.ts"
import { announceProcess, lockOf, openRun, type Run, saveRun } from "./Run.ts"
import { endGuard, endProcesses, postGuard } from "./teardown.ts"
import { leaveWorktrees } from "./worktrees.ts"

/** Ample for a killed run's guard to finish, which holds the lock while it cleans up. */
const LOCK_PATIENCE = "30 seconds"

const stillRunning = ({ id, owner }: Run): SwarmRunError =>
  new SwarmRunError({ message: `Run ${id} is still running${owner ? ` (process ${owner.pid})` : ""}. End it first.` })

/** Takes a run's lock for the scope, and ends whatever a kill or a reboot left of it. */
export const takeOver = Effect.fnUntraced(function* (run: Run) {
  const tracker = yield* ProcessTracker
  if (run.endedAt === null && run.owner !== null && (yield* tracker.isAlive(run.owner))) return yield* stillRunning(run)
  yield* (yield* FileLock)
    .acquire(lockOf(run))
    .pipe(Effect.timeoutFail({ duration: LOCK_PATIENCE, onTimeout: () => stillRunning(run) }))
  if (run.owner === null) return
  yield* endGuard(run)
  yield* endProcesses(run)
})

/** Ends the run's processes, removes its worktrees and marks it ended. Gives a line for each worktree that stays. */
export const windUp = Effect.fnUntraced(function* (folder: string) {
  const run = yield* openRun(folder)
  yield* endProcesses(run)
  const kept = yield* leaveWorktrees(run)
  yield* logText(run, [`Run ${run.id} ended.`, ...kept].join("\n"))
  yield* saveRun({ ...run, endedAt: yield* nowIso })
  return kept
})

/** Makes this process the run's owner. No process of the run outlives the scope, or this process. */
export const own = Effect.fnUntraced(function* (found: Run) {
  yield* takeOver(found)
  const owner = (yield* (yield* ProcessTracker).identify((yield* Host).pid)) ?? null
  const run = yield* saveRun({ ...found, owner, endedAt: null })
  yield* postGuard(run)
  yield* Effect.addFinalizer(() =>
    windUp(run.folder).pipe(
      Effect.flatMap(Effect.forEach(notice)),
      Effect.catchAll(({ message }) => notice(`${message} Run \`muster swarm clean\` to finish cleaning up.`)),
    ),
  )
  yield* announceProcess(run, "swarm")
  return run
})

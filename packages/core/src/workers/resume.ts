import type { Worker, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { DRIVERS } from "../agents/drivers.ts"
import { FileReader } from "../system/FileReader.ts"
import { ProcessTracker } from "../system/ProcessTracker.ts"
import { nowIso } from "../time.ts"
import { Worktrees } from "../worktrees/Worktrees.ts"
import { endProcesses } from "./close.ts"
import type { Task } from "./context.ts"
import { canReceive, ensureRunner } from "./delivery/deliver.ts"
import { withWorkerLock } from "./folder.ts"
import { commandOf, existingDirectory } from "./launch.ts"
import { observe, settledId } from "./observe/reconcile.ts"
import { homeOf } from "./observe/sessions.ts"
import { amend } from "./records.ts"
import { refuse } from "./refusals.ts"
import { register } from "./register.ts"
import { checkSessionFree, launch, untilReady } from "./start.ts"
import { sizeOf } from "./trace.ts"
import { worktreeOf } from "./view.ts"
import type { SpawnError } from "./Workers.ts"

/** The transcript may have moved or been deleted since, and a recovered record names none. */
const transcriptOf = (record: WorkerRecord): Task<string | null> =>
  Effect.gen(function* () {
    const { agent_type, agent_session_id: session, transcript_path: known, project_path } = record
    if (session === null) return null
    const found = yield* DRIVERS[agent_type].findTranscript(yield* homeOf(record), project_path, session)
    return found ?? (known !== null && (yield* (yield* FileReader).stat(known)) ? known : null)
  })

/**
 * An agent can outlive its pane for a moment, and a launch that was killed may have opened a pane that isn't logged.
 * Otherwise what the worker left behind, such as a server that it started, runs on.
 */
const mayStillRun = ({ agent_process, process, mode }: WorkerRecord): Task<boolean> => {
  const agent = agent_process ?? process
  return agent ? Effect.flatMap(ProcessTracker, ({ isAlive }) => isAlive(agent)) : Effect.succeed(mode === "terminal")
}

/** A headless launch starts nothing, so it wouldn't notice that the directory is gone. */
const launchAgain = (record: WorkerRecord): Task<void, SpawnError> =>
  Effect.andThen(existingDirectory(record.project_path), launch(record))

export const resume = (ref: string): Task<Worker, SpawnError> =>
  Effect.gen(function* () {
    const id = yield* settledId(ref)
    const restart = Effect.gen(function* () {
      const seen = yield* observe(id)
      const { worker, record } = seen
      if (canReceive(seen)) return yield* refuse(worker, `${worker.name} is running already (${worker.state}).`)
      if (record.mode === "foreground") {
        return yield* refuse(
          worker,
          `${worker.name} ran in someone's own terminal. Run \`muster swarm restore ${record.swarm?.id ?? "ID"}\` there.`,
        )
      }
      yield* commandOf(record.agent_type)
      if (yield* mayStillRun(record)) yield* endProcesses(record)
      yield* checkSessionFree(record)
      const [transcript_path, now] = [yield* transcriptOf(record), yield* nowIso]
      const restarted: WorkerRecord = {
        ...record,
        worker_state: "starting",
        state_since: now,
        last_activity: now,
        last_error: null,
        terminal_id: null,
        process: null,
        agent_process: null,
        adopted: false,
        transcript_path,
        transcript_offset: yield* sizeOf(transcript_path),
      }
      // Open first: that keeps `worktrees prune` away from the worktree, and a refusal leaves none behind.
      yield* register("worker_resumed", restarted, record.name)
      const worktree = worktreeOf(record)
      const restore = worktree ? (yield* Worktrees).restore(worktree, id) : Effect.void
      const putBack = amend(id, record, "worker_updated", { reason: "resume_failed" })
      yield* Effect.onError(Effect.andThen(restore, launchAgain(restarted)), () => Effect.ignoreLogged(putBack))
    })
    yield* withWorkerLock(id, restart)
    const { worker } = yield* untilReady(id, {})
    if (worker.queued.length > 0) yield* ensureRunner(id)
    return worker
  })

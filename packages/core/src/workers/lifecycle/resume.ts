import type { FileSystem } from "@effect/platform"
import type { FileError, ProcessError, ResumeOptions, Worker, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { hasEnded } from "../../registry/states.ts"
import type { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { nowIso } from "../../time.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { ensureRunner, type Sending } from "../messages/runner.ts"
import type { Sensing } from "../needs.ts"
import { observe, settledId } from "../observe/reconcile.ts"
import { refuse } from "../refusals.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import { commandOf, existingDirectory } from "../runtimes/launch.ts"
import type { Observation } from "../runtimes/WorkerRuntime.ts"
import { withWorkerLock } from "../store/folder.ts"
import { outbox } from "../store/outbox.ts"
import { agentOf, amend, followerFor, homeOf } from "../store/records.ts"
import { sizeOf } from "../store/trace.ts"
import { worktreeOf } from "../view.ts"
import type { SpawnError, SystemError } from "../Workers.ts"
import { register } from "./register.ts"
import { checkSessionFree, untilReady } from "./start.ts"

/** The transcript may have moved or been deleted since, and a recovered record names none. */
const transcriptOf = (record: WorkerRecord): Effect.Effect<string | null, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { agent_session_id: session, transcript_path: known, project_path } = record
    if (session === null) return null
    const found = yield* (yield* followerFor(record)).findTranscript(yield* homeOf(record), project_path, session)
    return found ?? (known !== null && (yield* (yield* FileReader).stat(known)) ? known : null)
  })

/**
 * An agent can outlive its pane for a moment, and a launch that was killed may have opened a pane that isn't logged.
 * Otherwise what the worker left behind, such as a server that it started, runs on.
 */
const mayStillRun = ({
  agent_process,
  process,
  mode,
}: WorkerRecord): Effect.Effect<boolean, ProcessError, ProcessTracker> => {
  const agent = agent_process ?? process
  return agent ? Effect.flatMap(ProcessTracker, ({ isAlive }) => isAlive(agent)) : Effect.succeed(mode === "terminal")
}

/** Keeps the queued messages back, or lets them go. */
const setHeld = (
  { record, messages }: Observation,
  held: boolean,
): Effect.Effect<void, FileError, FileSystem.FileSystem | Settings> =>
  Effect.forEach(
    messages.filter((message) => !message.damage && (message.held ?? false) !== held),
    (message) => outbox.write(record.session_id, message.id, { ...message, held }),
    { discard: true },
  )

export const resume = (
  ref: string,
  { hold = false }: ResumeOptions = {},
): Effect.Effect<Worker, SpawnError, Sending | Worktrees> =>
  Effect.gen(function* () {
    const id = yield* settledId(ref)
    const restart = Effect.gen(function* () {
      const seen = yield* observe(id)
      const { worker, record } = seen
      if (!hasEnded(seen)) {
        if (!hold && seen.messages.some(({ held }) => held)) return yield* setHeld(seen, false)
        return yield* refuse(worker, `${worker.name} is running already (${worker.state}).`)
      }
      if (record.abandoned) return yield* refuse(worker, `${worker.name} never started. Spawn it again.`)
      if (record.mode === "foreground") {
        return yield* refuse(worker, `${worker.name} ran in someone's own terminal.`, {
          action: "swarm restore",
          args: [record.swarm?.id ?? "ID"],
          to: "go on in yours",
        })
      }
      const runtime = yield* runtimeOf(record)
      yield* commandOf(yield* agentOf(record))
      if (yield* mayStillRun(record)) yield* runtime.stop(record)
      else if (runtime.endRemains) yield* runtime.endRemains(record)
      yield* setHeld(seen, hold)
      yield* checkSessionFree(record)
      const [transcript_path, now] = [yield* transcriptOf(record), yield* nowIso]
      const restarted: WorkerRecord = {
        ...record,
        worker_state: "starting",
        state_since: now,
        last_activity: now,
        last_error: record.cut_off || record.limit ? record.last_error : null,
        terminal_id: null,
        process: null,
        agent_process: null,
        adopted: false,
        transcript_path,
        transcript_offset: yield* sizeOf(transcript_path),
      }
      // Open first: that keeps `worktrees prune` away from the worktree, and a refusal leaves none behind.
      const resumed = yield* register("worker_resumed", restarted, record.name)
      const worktree = worktreeOf(record)
      const restore = worktree ? (yield* Worktrees).restore(worktree, id, resumed.port) : Effect.void
      // A headless launch starts nothing, so it wouldn't notice that the directory is gone.
      const launch = Effect.all([restore, existingDirectory(record.project_path), runtime.launch(resumed)])
      const putBack = amend(id, record, "worker_updated", { reason: "resume_failed" })
      yield* Effect.onError(launch, () => Effect.ignoreLogged(putBack))
    })
    yield* withWorkerLock(id, restart)
    const { worker } = yield* untilReady(id, {})
    yield* ensureRunner(id)
    return worker
  })

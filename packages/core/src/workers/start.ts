import { LaunchError, type WorkerId, type WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { DRIVERS } from "../agents/drivers.ts"
import { isOpen } from "../registry/states.ts"
import { removePrivate } from "../system/privateFiles.ts"
import { ProcessTracker } from "../system/ProcessTracker.ts"
import { TerminalBackend } from "../system/TerminalBackend.ts"
import { nowIso } from "../time.ts"
import { approve } from "./answer.ts"
import { observeUntil } from "./changes.ts"
import type { Task } from "./context.ts"
import { canReceive } from "./delivery/deliver.ts"
import { folderOf } from "./folder.ts"
import { prepareLaunch } from "./launch.ts"
import type { Observation } from "./observe/reconcile.ts"
import { homeOf } from "./observe/sessions.ts"
import { amend } from "./records.ts"
import { checkNoHolder } from "./register.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import type { ControlError } from "./Workers.ts"

/** What `spawn` and `resume` share. */

/** Neither a worker nor any other agent may have the record's session. */
export const checkSessionFree = (record: WorkerRecord): Task<void, LaunchError> =>
  Effect.gen(function* () {
    const { agent_session_id: session, agent_type: agent } = record
    if (session === null) return
    yield* checkNoHolder(record, (yield* (yield* SessionRegistry).list).filter(isOpen))
    if (yield* DRIVERS[agent].isOpen(yield* homeOf(record), session)) {
      return yield* new LaunchError({
        message: `Session ${session} is open elsewhere, in a running ${DRIVERS[agent].label}. Quit that first, or take its pane over with \`muster adopt\`.`,
      })
    }
  })

/** Starts a terminal worker's agent. A headless one has no process until its first message. Needs the worker's lock. */
export const launch = (record: WorkerRecord, layout?: "auto" | "new"): Task<void, LaunchError> =>
  Effect.gen(function* () {
    const { session_id: id, name } = record
    if (record.mode === "headless") return yield* amend(id, { worker_state: "idle", state_since: yield* nowIso })
    const { program, sessionId } = yield* prepareLaunch(record)
    const folder = yield* folderOf(id)
    const stderr = `${folder}/stderr.log`
    yield* removePrivate(stderr)
    const badge = [record.issue_id, record.coordinator_annotation].filter(Boolean).join(": ") || undefined
    const pane = yield* (yield* TerminalBackend).open({
      project: record.project_root,
      name,
      badge,
      layout,
      program,
      folder,
      stderr,
    })
    const process = (yield* (yield* ProcessTracker).identify(pane.pid)) ?? null
    yield* amend(id, {
      terminal_id: pane.id,
      terminal_server: pane.server,
      process,
      agent_session_id: sessionId,
      state_since: yield* nowIso,
    })
  }).pipe(Effect.uninterruptible)

/** Waits until the agent is ready or needs a person. With `trust`, it accepts the trust dialog and no other. */
export const untilReady = (
  id: WorkerId,
  options: { readonly timeLeft?: Effect.Effect<number>; readonly trust?: boolean },
): Task<Observation, ControlError | LaunchError> =>
  Effect.gen(function* () {
    const seen = yield* observeUntil(
      id,
      ({ state }) => state !== "starting",
      options.timeLeft && (yield* options.timeLeft),
    )
    const { waitingFor, agent, lastError } = seen.worker
    if (!canReceive(seen)) {
      return yield* new LaunchError({
        message: `${DRIVERS[agent].label} exited as it started${lastError ? `: ${lastError}` : ", and said nothing."}`,
      })
    }
    if (!options.trust || waitingFor?.kind !== "trust") return seen
    yield* approve(id, { request: waitingFor.requestId })
    return yield* untilReady(id, options)
  })

import type { FileError, LaunchError, SettingsError } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { AgentHeadless } from "../../../agents/abilities.ts"
import type { Agent } from "../../../agents/Agent.ts"
import { type Agents, ownership } from "../../../agents/Agents.ts"
import type { Settings } from "../../../settings/Settings.ts"
import type { FileReader } from "../../../system/FileReader.ts"
import { makePrivateFolder, removePrivate, writePrivate } from "../../../system/privateFiles.ts"
import { ProcessLauncher } from "../../../system/ProcessLauncher.ts"
import { ProcessTracker } from "../../../system/ProcessTracker.ts"
import { nowIso } from "../../../time.ts"
import type { Launching, Observing } from "../../needs.ts"
import { refuse } from "../../refusals.ts"
import { replies } from "../../store/folder.ts"
import { commit, Ledger } from "../../store/Ledger.ts"
import { type Attempt, outbox, type Outgoing } from "../../store/outbox.ts"
import { amend, leavingSession } from "../../store/records.ts"
import { attemptAt, turnHolding } from "../../store/trace.ts"
import type { SystemError } from "../../Workers.ts"
import { prepareLaunch } from "../launch.ts"
import {
  endProcesses,
  found,
  hasLeft,
  type Observation,
  type Trail,
  type Until,
  type WorkerRuntime,
} from "../WorkerRuntime.ts"
import { senseHeadless, turnFilesOf } from "./sense.ts"

/** After this long, a turn that ignores SIGINT is ended with its processes. */
const POLITE = "5 seconds"

/** Starts the process of one headless turn, whose key is its message's id. It outlives the caller. */
const startTurn = (
  ability: AgentHeadless,
  seen: Observation,
  message: Outgoing,
): Effect.Effect<void, LaunchError | SystemError, Launching> =>
  Effect.gen(function* () {
    const id = seen.record.session_id
    const session = message.newSession
      ? { ...leavingSession(seen.record), agent_session_id: null, transcript_path: null, transcript_offset: 0 }
      : {}
    const record = { ...seen.record, ...session }
    const { program, sessionId } = yield* prepareLaunch(record, ability.launchArguments, message.args)
    const files = yield* turnFilesOf(id)
    yield* removePrivate(files.folder)
    yield* makePrivateFolder(files.folder)
    yield* writePrivate(files.stdin, ability.input?.(message.text, message.command === true) ?? message.text)

    const attempt = yield* attemptAt(record, false)
    const ledger = new Ledger(seen.record, yield* Clock.currentTimeMillis)
    ledger.startTurn(message.id, ledger.now, {
      ...session,
      agent_session_id: sessionId,
      // A short turn can end before its process is logged, which then stays on the record and would pass for this turn's.
      process: null,
      transcript_offset: attempt.size,
    })
    yield* outbox.write(id, message.id, { ...message, attempt: { ...attempt, offset: attempt.size, typed: true } })
    if (!(yield* commit([ledger]))) return
    yield* (yield* ProcessLauncher).detach(program, files).pipe(
      Effect.flatMap((process) => amend(id, { process })),
      // The turn is open, so it ends as any other whose process failed.
      Effect.catchTag("ProcessError", (error) =>
        Effect.andThen(writePrivate(files.stderr, error.message), writePrivate(files.exitCode, "127\n")),
      ),
    )
  }).pipe(Effect.uninterruptible)

const trailOf = (
  { turns }: Agent,
  { record }: Observation,
  message: Outgoing,
  attempt: Attempt,
): Effect.Effect<Trail, FileError | SettingsError, Agents | FileReader | Settings> =>
  Effect.gen(function* () {
    const { session_id: id, open_turn, last_turn, process } = record
    const recorded = { kind: "recorded", turn: message.id } as const
    if ((yield* turnHolding(record, message.text, attempt)) !== undefined) return recorded
    // With no transcript to ask, a process that was started has the message.
    const isTrusted = turns?.signals === undefined
    if (open_turn === message.id) return isTrusted && process !== null ? recorded : { kind: "pending" }
    if (last_turn !== message.id) return { kind: "lost" }
    const reply = yield* replies.read(id, message.id)
    if (reply?.cutOff && !isTrusted) return { kind: "lost" }
    if (isTrusted || reply === undefined || reply.outcome === "completed") return recorded
    const cause = reply.outcome === "failed" ? reply.text : "The turn was interrupted before the agent had the message."
    return { kind: "refused", cause }
  })

const interruptTurn = (
  { record: { session_id: id, process, open_turn } }: Observation,
  until: Until,
): Effect.Effect<Observation, SystemError, Observing> =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    yield* writePrivate((yield* turnFilesOf(id)).interrupted, "")
    if (process) yield* processes.interrupt(process)
    const seen = yield* until(hasLeft(open_turn), POLITE)
    if (hasLeft(open_turn)(seen)) return seen
    yield* processes.terminate(yield* ownership(id, process ? [process] : []))
    return yield* until(hasLeft(open_turn), 0)
  })

/** One detached process for each turn, and none between turns. */
export const headlessRuntime = (agent: Agent, ability: AgentHeadless): WorkerRuntime => ({
  launch: ({ session_id: id }) =>
    Effect.flatMap(nowIso, (now) => amend(id, { worker_state: "idle", state_since: now })),
  sense: (ledger) => Effect.map(senseHeadless(ability, ledger), found),
  objectionTo: ({ command }) =>
    command && !ability.takesCommands ? `A headless ${agent.label} has no slash commands.` : undefined,
  steers: false,
  deliver: (seen, message) => startTurn(ability, seen, message),
  trail: (seen, message, attempt) => trailOf(agent, seen, message, attempt),
  answer: ({ worker }) => refuse(worker, `${worker.name} is headless, and asks nothing.`),
  interrupt: interruptTurn,
  stop: endProcesses,
})

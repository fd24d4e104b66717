import { type LaunchError, SessionId } from "@muster/contracts"
import { Effect } from "effect"
import type { Remote } from "../../../agents/abilities.ts"
import type { Observing } from "../../needs.ts"
import { outbox, type Outgoing } from "../../store/outbox.ts"
import { amend } from "../../store/records.ts"
import { attemptAt } from "../../store/trace.ts"
import type { SystemError } from "../../Workers.ts"
import { hasLeft, type Observation, type WorkerRuntime } from "../WorkerRuntime.ts"
import { probeOf } from "./controls.ts"
import { printable } from "./typing.ts"

const TAKES_EFFECT = "15 seconds"

const handOver = (
  remote: Remote,
  { record, pane, state }: Observation,
  message: Outgoing,
): Effect.Effect<void, LaunchError | SystemError, Observing> =>
  Effect.gen(function* () {
    const id = record.session_id
    const probe = yield* probeOf(record, pane, true)
    if (!probe || !pane) return
    // The agent draws the text in its pane, so it gets no control characters either.
    const { session, send } = yield* remote.prepare(probe, printable(message.text))
    if (session.id !== record.agent_session_id) {
      const transcript_path = session.transcriptPath ?? null
      yield* amend(id, { agent_session_id: SessionId.make(session.id), transcript_path, transcript_offset: 0 })
    }
    const attempt = yield* attemptAt(record, state === "busy")
    yield* outbox.write(id, message.id, { ...message, attempt })
    yield* send
    yield* outbox.write(id, message.id, { ...message, attempt: { ...attempt, typed: true } })
  }).pipe(Effect.uninterruptible)

/** A terminal runtime whose messages and interrupts go through the agent's own channel. */
export const withRemote = (runtime: WorkerRuntime, remote: Remote): WorkerRuntime => ({
  ...runtime,
  objectionTo: (message) =>
    message.command ? "This agent takes slash commands only from a person at its pane." : runtime.objectionTo(message),
  deliver: (seen, message) => handOver(remote, seen, message),
  interrupt: ({ record, pane }, until) =>
    probeOf(record, pane, true).pipe(
      Effect.flatMap((probe) => (probe ? remote.interrupt(probe) : Effect.void)),
      // An agent that doesn't answer has ignored it.
      Effect.catchTag("ProcessError", ({ message }) => Effect.logWarning(message)),
      Effect.andThen(until(hasLeft(record.open_turn), TAKES_EFFECT)),
    ),
})

import { Clock, Effect } from "effect"
import { DRIVERS } from "../../agents/drivers.ts"
import { squeeze } from "../../agents/screen.ts"
import { TerminalBackend } from "../../system/TerminalBackend.ts"
import type { Task } from "../context.ts"
import { replies } from "../folder.ts"
import type { Observation } from "../observe/reconcile.ts"
import { type Attempt, giveUp, outbox, type Outgoing, settle } from "../outbox.ts"
import { amend } from "../records.ts"
import { commandFor } from "../refusals.ts"
import { extendTrace, traceFrom } from "../trace.ts"
import { turnsOf } from "../turns.ts"
import { clearBox, isSameLaunch, printable } from "./typing.ts"

/** Whether a message that was typed has arrived: only the agent's transcript can say. */

/** An agent may rewrite a paste, such as an image's path. A prompt recorded this soon after ours was typed is ours. */
const REWRITTEN_WITHIN_MS = 5000
/** A message that is still in the box after this long has lost its Enter. */
const ENTER_LOST_MS = 3000
/** An idle agent that has recorded nothing after this long never will. It isn't typed again: it might arrive twice. */
const UNRECORDED_MS = 60_000
/** A slash command leaves no record. This is how long it gets to start work or open a menu, before more is typed. */
const COMMAND_MS = 1500
/** One that is still in the box after this long was refused. */
const COMMAND_REFUSED_MS = 6000

export const fail = ({ record }: Observation, message: Outgoing, cause: string): Task<void> =>
  Effect.flatMap(giveUp(record.session_id, message, cause), (last_error) =>
    amend(record.session_id, { last_error }, "worker_updated", { reason: "delivery_failed" }),
  )

/** The key of the turn that holds the message. */
const findTurn = ({ record }: Observation, message: Outgoing, attempt: Attempt): Task<string | undefined> =>
  Effect.gen(function* () {
    const sent = squeeze(record.mode === "headless" ? message.text : printable(message.text))
    for (const path of new Set([attempt.transcriptPath, record.transcript_path])) {
      if (path === null) continue
      const { offset, size } = path === attempt.transcriptPath ? attempt : { offset: 0, size: 0 }
      const trace = yield* extendTrace(record.agent_type, path, traceFrom(offset))
      const prompts = turnsOf(trace).flatMap(({ key, prompts }) =>
        prompts
          .filter(({ start, at }) => start >= size && (size > 0 || at >= attempt.at))
          .map((prompt) => ({ ...prompt, key })),
      )
      const prompt =
        prompts.find(({ text }) => squeeze(text).includes(sent)) ??
        prompts.find(({ at }) => attempt.typed && !attempt.steers && at - attempt.at < REWRITTEN_WITHIN_MS)
      if (prompt) return prompt.key
    }
    return undefined
  })

const sendAgain = ({ record }: Observation, message: Outgoing): Task<void> =>
  outbox.write(record.session_id, message.id, { ...message, attempt: undefined })

const confirmHeadless = (seen: Observation, message: Outgoing, attempt: Attempt): Task<void> =>
  Effect.gen(function* () {
    const { session_id: id, open_turn, last_turn } = seen.record
    const arrived = settle(id, message, { turn: message.id })
    if ((yield* findTurn(seen, message, attempt)) !== undefined) return yield* arrived
    if (open_turn === message.id) return
    // A crash cut the turn off before the agent had the message.
    if (last_turn !== message.id) return yield* Effect.andThen(replies.remove(id, message.id), sendAgain(seen, message))
    const reply = yield* replies.read(id, message.id)
    yield* reply?.outcome === "failed" ? giveUp(id, message, reply.text) : arrived
  })

const boxHolds = ({ record, screen }: Observation, { text }: Outgoing): boolean => {
  const draft = (screen && DRIVERS[record.agent_type].inputBox(screen)?.draft) ?? ""
  return draft !== "" && squeeze(draft) === squeeze(printable(text))
}

const confirmCommand = (seen: Observation, message: Outgoing, attempt: Attempt): Task<void> =>
  Effect.gen(function* () {
    const { record, worker, pane } = seen
    if (!attempt.typed) {
      const cause = `The command may not have reached ${worker.name}. ${commandFor("screen", worker)} shows whether it did.`
      return yield* fail(seen, message, cause)
    }
    const hasReacted = seen.state !== "idle" || record.transcript_path !== attempt.transcriptPath
    const waitedMs = (yield* Clock.currentTimeMillis) - attempt.at
    const isInBox = boxHolds(seen, message)
    if (hasReacted || (!isInBox && waitedMs >= COMMAND_MS))
      return yield* settle(record.session_id, message, { turn: null })
    if (!isInBox || !pane || waitedMs < COMMAND_REFUSED_MS) return
    // Codex 0.177 leaves a command that it doesn't know in the box, where it would pass for a person's draft.
    yield* clearBox(pane, record)
    const { label } = DRIVERS[record.agent_type]
    yield* fail(seen, message, `${label} did not take the command. ${commandFor("screen", worker)} may show why.`)
  })

/** Settles a message that is on its way, if its fate is known by now. */
export const confirm = (seen: Observation, message: Outgoing, attempt: Attempt): Task<void> =>
  Effect.gen(function* () {
    const { record, worker, pane, screen } = seen
    if (record.mode === "headless") return yield* confirmHeadless(seen, message, attempt)
    if (message.command) return yield* confirmCommand(seen, message, attempt)
    const id = record.session_id
    const turn = yield* findTurn(seen, message, attempt)
    if (turn !== undefined) return yield* settle(id, message, { turn })
    if (seen.state !== "idle" || !pane || !screen) return

    if (!isSameLaunch(attempt.process, record)) return yield* sendAgain(seen, message)
    const waitedMs = (yield* Clock.currentTimeMillis) - Math.max(attempt.at, Date.parse(record.state_since))
    if (waitedMs < ENTER_LOST_MS) return
    if (waitedMs >= UNRECORDED_MS) {
      return yield* fail(
        seen,
        message,
        `${worker.name} did not record the message. ${commandFor("screen", worker)} may show why.`,
      )
    }
    if (boxHolds(seen, message)) yield* (yield* TerminalBackend).press(pane, ["Enter"])
    // Its sender died around the moment of typing, and nothing shows that the keys arrived.
    else if (!attempt.typed) yield* sendAgain(seen, message)
  })

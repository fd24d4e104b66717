import { DeliveryError, type Worker } from "@muster/contracts"
import { Effect } from "effect"
import { DRIVERS } from "../agents/drivers.ts"
import { squeeze } from "../agents/screen.ts"
import { writePrivate } from "../system/privateFiles.ts"
import { ProcessTracker } from "../system/ProcessTracker.ts"
import { TerminalBackend } from "../system/TerminalBackend.ts"
import { observeUntil } from "./changes.ts"
import type { Task } from "./context.ts"
import { clearBox } from "./delivery/typing.ts"
import { withWorkerLock } from "./folder.ts"
import { turnFilesOf } from "./observe/headless.ts"
import { type Observation, observe, settledId } from "./observe/reconcile.ts"
import { checkControllable, commandFor, paneOf } from "./refusals.ts"
import { unloggedTurns } from "./trace.ts"
import type { ControlError } from "./Workers.ts"

const TAKES_EFFECT = "15 seconds"
/** After this long, a headless turn that ignores SIGINT is ended with its processes. */
const POLITE = "5 seconds"

const hasLeft =
  (turn: string | null) =>
  ({ state, record }: Observation): boolean =>
    record.open_turn === null ? state !== "busy" && state !== "waiting" : record.open_turn !== turn

const interruptHeadless = ({ record: { session_id: id, process, open_turn } }: Observation): Task<Observation> =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    yield* writePrivate((yield* turnFilesOf(id)).interrupted, "")
    if (process) yield* processes.interrupt(process)
    const seen = yield* observeUntil(id, hasLeft(open_turn), POLITE)
    if (hasLeft(open_turn)(seen)) return seen
    yield* processes.terminate({ workerId: id, roots: process ? [process] : [] })
    return yield* observe(id)
  })

/** Escape before any output puts the prompt back in the box, where it would pass for a person's draft from then on. */
const clearReturnedPrompt = (before: Observation, after: Observation, prompt: string): Task<void> =>
  Effect.gen(function* () {
    const { inputBox } = DRIVERS[after.record.agent_type]
    const draft = (after.screen && inputBox(after.screen)?.draft) ?? ""
    const wasEmpty = before.screen && inputBox(before.screen)?.draft === ""
    const isPrompt = squeeze(prompt).includes(squeeze(draft)) || /^\[Pasted [^\]]*\]$/.test(draft)
    if (!after.pane || after.state !== "idle" || !wasEmpty || draft === "" || !isPrompt) return
    yield* clearBox(after.pane, after.record)
  })

const interruptTerminal = (seen: Observation): Task<Observation, ControlError> =>
  Effect.gen(function* () {
    const { record } = seen
    const prompt = (yield* unloggedTurns(record)).open?.prompts.at(-1)?.text ?? ""
    // Once only: a second Escape at an idle agent opens its rewind browser.
    yield* (yield* TerminalBackend).press(yield* paneOf(seen), ["Escape"])
    const after = yield* observeUntil(record.session_id, hasLeft(record.open_turn), TAKES_EFFECT)
    yield* clearReturnedPrompt(seen, after, prompt)
    return after
  })

export const interrupt = (ref: string): Task<Worker, ControlError> =>
  Effect.flatMap(settledId(ref), (id) =>
    withWorkerLock(
      id,
      Effect.gen(function* () {
        const seen = yield* observe(id)
        const { worker, record } = seen
        yield* checkControllable(worker)
        if (record.open_turn === null && worker.state !== "busy") return worker
        const after = yield* record.mode === "headless" ? interruptHeadless(seen) : interruptTerminal(seen)
        if (hasLeft(record.open_turn)(after)) return after.worker
        return yield* new DeliveryError({
          message: `${worker.name} is still ${after.state}: Escape doesn't end background subagents. ${commandFor("close", worker, "--force")} does.`,
        })
      }),
    ),
  )

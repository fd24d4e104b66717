import { Effect } from "effect"
import { change } from "./change.ts"
import { noteCost } from "./cost.ts"
import { ThisMachine } from "./machine.ts"
import { becomes } from "./record.ts"
import type { Sighting, Step } from "./scheduler.ts"
import { advance, forgetLeftovers, leftoversOn, takeStep } from "./steps.ts"

/** A step may fail because its agent or terminal was killed under it. One that keeps failing fails its task. */
const TRIES = 4
const FIRST_PAUSE_MS = 1000
const AWAY_PAUSE_MS = 10_000

/** Takes a step. After a failure it pauses, so that a later pass tries again; `setbacks` counts those by task. */
export const tryStep = Effect.fnUntraced(
  function* (seen: Sighting, step: Step, clone: string | undefined, setbacks: Map<string, number>) {
    const { task } = seen
    // Before, so that a run's budget knows of a turn by the time its job is free; after, for the turns of a merge.
    if (step !== "start") yield* noteCost(task)
    const result = yield* Effect.either(takeStep(seen, step, clone))
    if (step === "finish") yield* noteCost(task)
    const tries = (setbacks.get(task.id) ?? 0) + 1
    setbacks.delete(task.id)
    if (result._tag === "Right") return
    const { _tag, message } = result.left
    if (_tag === "TaskStoreError") yield* Effect.sleep(FIRST_PAUSE_MS)
    else if (_tag === "TooManyWorkersError" && step === "start")
      yield* advance(task, { ...becomes("queued"), holder: null, work: null, attempts: task.attempts - 1 })
    else if (_tag === "RemoteAwayError") {
      yield* Effect.logWarning(`${task.name} waits for the remote: ${message}`)
      yield* Effect.sleep(AWAY_PAUSE_MS)
    } else if (tries < TRIES && _tag !== "InvalidInputError") {
      setbacks.set(task.id, tries)
      yield* Effect.sleep(FIRST_PAUSE_MS * 2 ** (tries - 1))
    } else if (step === "tidy") {
      const detail = `A worker of ${task.name} could not be cleared away: ${message}`
      yield* Effect.logWarning(detail)
      yield* change(task, ({ state }) => Effect.succeed(state === "merged" ? { detail } : undefined))
      yield* forgetLeftovers(task, leftoversOn((yield* ThisMachine).id, task))
    } else yield* advance(task, becomes("failed", { error: message }))
  },
  Effect.catchTag("TaskStoreError", () => Effect.sleep(FIRST_PAUSE_MS)),
)

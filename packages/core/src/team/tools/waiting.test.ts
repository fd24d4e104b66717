import { expect, it } from "@effect/vitest"
import { DeliveryError } from "@muster/contracts"
import { Effect } from "effect"
import { crash, layerMusterMemory, ScriptedAgents, work } from "../../testing/index.ts"
import { Workers } from "../../workers/Workers.ts"
import { messageWorkers } from "./messaging.ts"
import { waitIdleWorkers } from "./waiting.ts"

const wait = (session_ids: Array<string>, mode: "any" | "all", timeout = 600) =>
  waitIdleWorkers.handle({ session_ids, mode, timeout, poll_interval: 2 })

it.effect("a worker that crashes never counts as finished, and ends no later wait for the others", () =>
  Effect.gen(function* () {
    const [workers, agents] = [yield* Workers, yield* ScriptedAgents]
    yield* agents.on("doomed", [work("1 minute"), crash()])
    yield* agents.on("slow", [work("5 minutes")])
    yield* workers.spawn({ name: "Ada", prompt: "doomed" })
    yield* workers.spawn({ name: "Bo", prompt: "slow" })
    const team = ["Ada", "Bo"]

    expect(yield* wait(team, "all", 10)).toMatchObject({ timed_out: true, waiting_on: team, waited_seconds: 10 })
    expect(yield* wait(team, "any")).toMatchObject({
      idle_session_ids: [],
      stopped_session_ids: ["Ada"],
      replies: { Ada: { outcome: "failed", cutOff: true } },
    })
    expect(yield* wait(team, "any")).toMatchObject({
      idle_session_ids: ["Bo"],
      all_idle: false,
      waiting_on: ["Ada"],
      stopped_session_ids: ["Ada"],
      replies: { Ada: { cutOff: true }, Bo: { text: "Reply to: slow" } },
    })
    expect(yield* wait(["Ada"], "any")).toMatchObject({ all_idle: false, timed_out: false, waited_seconds: 0 })
  }).pipe(Effect.provide(layerMusterMemory())),
)

it.effect("one worker's failed wait spares the others' replies, and a key makes the call safe to repeat", () =>
  Effect.gen(function* () {
    const [workers, agents] = [yield* Workers, yield* ScriptedAgents]
    const { worker: ada } = yield* workers.spawn({ name: "Ada" })
    yield* workers.spawn({ name: "Bo" })
    const awaitReply: typeof workers.awaitReply = (ref, ...rest) =>
      ref === ada.id ? new DeliveryError({ message: "A hook blocked it." }) : workers.awaitReply(ref, ...rest)
    const message = messageWorkers.handle({
      session_ids: ["Ada", "Bo"],
      message: "hi",
      wait_mode: "all",
      timeout: 60,
      command: false,
      key: "k",
    })
    expect(yield* Effect.provideService(message, Workers, { ...workers, awaitReply })).toMatchObject({
      success: false,
      results: { Ada: { success: false, error: "A hook blocked it." }, Bo: { success: true } },
      replies: { Bo: { text: "Reply to: hi" } },
    })
    expect(yield* message).toMatchObject({ success: true, all_idle: true })
    expect(yield* agents.turns("hi")).toHaveLength(2)
  }).pipe(Effect.provide(layerMusterMemory())),
)

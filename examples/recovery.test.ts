// A host's test of spawn, send, crash and resume. It starts no process, and the five minutes take no time.
import { Workers } from "agent-muster/core"
import { crash, layerMusterMemory, ScriptedAgents, work } from "agent-muster/testing"
import { Effect } from "effect"
import { expect, test } from "vitest"

test("a worker that crashes goes on with its history", () =>
  Effect.gen(function* () {
    const [workers, agents] = [yield* Workers, yield* ScriptedAgents]
    yield* agents.on("migrate", [work("5 minutes"), crash()])
    yield* workers.spawn({ name: "db" })
    yield* workers.send("db", "migrate the orders")
    expect((yield* workers.wait(["db"])).workers).toMatchObject([{ state: "stopped" }])
    yield* workers.resume("db")
    yield* workers.send("db", "go on", { wait: true })
    expect(yield* agents.turns("go on")).toMatchObject([{ history: ["migrate the orders", "go on"] }])
  }).pipe(Effect.provide(layerMusterMemory()), Effect.runPromise))

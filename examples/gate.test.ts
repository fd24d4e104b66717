// A host that runs a backlog with a gate rule of its own, and its test. Outside a test, provide `layerMuster({ gate })`.
import { FileSystem } from "@effect/platform"
import { type GateRule, Tasks } from "agent-muster/core"
import { isReview, layerMusterMemory, say, ScriptedAgents, shell } from "agent-muster/testing"
import { Effect } from "effect"
import { expect, test } from "vitest"

const gate: ReadonlyArray<GateRule> = [
  {
    reason: "migration",
    detail: "A person reads every change to the database.",
    examine: ({ files }) => files.map(({ path }) => path).filter((path) => path.endsWith(".sql")),
  },
]

const night = Effect.gen(function* () {
  const tasks = yield* Tasks
  const prompts = { prices: "Add prices", column: "Add a column", total: "Add a total" }
  yield* tasks.add(Object.entries(prompts).map(([name, prompt]) => ({ name, prompt, autoMerge: true, check: "" })))
  return (yield* tasks.run()).tasks
})

test("work that the host's rule or the reviewer objects to waits for a person", () =>
  Effect.gen(function* () {
    const agents = yield* ScriptedAgents
    yield* agents.on("Add prices", [shell("prices.js"), say("Add a price list\nCOMPLETED")])
    yield* agents.on("Add a column", [shell("orders.sql")])
    yield* agents.on("Add a total", [shell("total.js")])
    yield* agents.on((request) => isReview(request) && request.prompt.includes("total.js"), [say("CHANGES: a stub")])
    expect(Object.fromEntries((yield* night).map((task) => [task.name, task]))).toMatchObject({
      prices: { state: "merged", summary: "Add a price list" },
      column: { state: "review", held: [{ reason: "migration", paths: ["orders.sql"] }] },
      total: { state: "review", review: "CHANGES: a stub" },
    })
  }).pipe(
    Effect.provide(
      layerMusterMemory({
        gate,
        // Here, a command is the name of a file that the agent writes.
        tools: (call, cwd) =>
          Effect.gen(function* () {
            if (call.type === "shell")
              yield* (yield* FileSystem.FileSystem).writeFileString(`${cwd}/${call.command}`, "new")
            return "ok"
          }).pipe(Effect.orDie),
      }),
    ),
    Effect.runPromise,
  ))

// Runs several schedulers, each a machine with its own connection, and prints the name of each task that one merges.
// The store is the real one, and gets a run's reads and writes. There is no agent and no git.
import { TaskStore } from "@muster/core"
import { advance } from "@muster/core/tasks/change"
import { becomes, merged, newWork } from "@muster/core/tasks/transitions"
import type { TaskRecord } from "@muster/core/tasks/record"
import { layerBase, layerTaskStore } from "@muster/node"
import { Effect, Layer } from "effect"
import { randomUUID } from "node:crypto"

const [database = "", count = "1"] = process.argv.slice(2)

const carry = Effect.fnUntraced(function* (task: TaskRecord) {
  const started = yield* advance(task, {
    ...becomes("running"),
    replaceWork: newWork({ key: randomUUID(), repo: "/shop" }),
  })
  if (started === undefined) return
  console.log(`started ${task.name}`)
  const allowed = yield* advance(started, { landings: [task.name], work: { isLanding: true } })
  if (allowed && (yield* advance(allowed, { ...merged(allowed, { commit: task.name, base: null }), leftovers: [] })))
    console.log(`merged ${task.name}`)
})

const scheduler = Effect.gen(function* () {
  const [store, machine] = [yield* TaskStore, randomUUID()]
  for (;;) {
    yield* store.claim({ exceptAgents: [] }, { machine, count: 4, at: new Date().toISOString() })
    const held = yield* store.list({ heldBy: machine })
    yield* held.length === 0 ? Effect.sleep("1 second") : Effect.forEach(held, carry, { concurrency: "unbounded" })
  }
})

const layer = Layer.provide(layerTaskStore, layerBase({ home: "/nonexistent", overrides: { tasks: { database } } }))

// Each waits for the line that starts all of them, and stays until the pipe closes.
console.log("ready")
process.stdin
  .on("end", () => process.exit())
  .once("data", () => {
    for (let at = 0; at < Number(count); at++) void Effect.runPromise(Effect.provide(scheduler, Layer.fresh(layer)))
  })

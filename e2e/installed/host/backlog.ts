// Compiled and run in a project that has installed the tarball. Its argument is the URL of a PostgreSQL database.
import { Tasks } from "agent-muster/core"
import { layerMuster } from "agent-muster/node"
import { Effect } from "effect"

const program = Effect.gen(function* () {
  const tasks = yield* Tasks
  yield* tasks.add([{ name: "prices", prompt: "Add prices", dir: "~/shop" }])
  for (const { name, state } of yield* tasks.list()) console.log(name, state)
})

await Effect.runPromise(Effect.provide(program, layerMuster({ overrides: { tasks: { database: process.argv[2] } } })))

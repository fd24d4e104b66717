// Compiled and run in a project that has installed the tarball.
import { type Reply, WorkerNotFoundError } from "agent-muster/contracts"
import { Workers } from "agent-muster/core"
import { layerMuster } from "agent-muster/node"
import { layerFilesMemory } from "agent-muster/testing"
import { Effect, Layer } from "effect"

const program = Effect.gen(function* () {
  const workers = yield* Workers
  const spawned = yield* workers.spawn({ prompt: "hello", headless: true }, { wait: true })
  const reply: Reply | undefined = spawned.reply
  console.log(reply?.text)
  // @ts-expect-error The declarations are real types, not `any`.
  void spawned.worker.nothing
  yield* workers.close(spawned.worker.id)
  const error = yield* Effect.flip(workers.get("nobody"))
  console.log(`unknown workers fail with the contracts' class: ${error instanceof WorkerNotFoundError}`)
})

await Effect.runPromise(Effect.scoped(Layer.build(layerFilesMemory)))
await Effect.runPromise(Effect.provide(program, layerMuster()))

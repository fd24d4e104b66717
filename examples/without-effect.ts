// A host that uses promises. One runtime holds the services for as long as the host runs.
import { Workers } from "agent-muster/core"
import { layerMuster } from "agent-muster/node"
import { Effect, Either, ManagedRuntime } from "effect"

const runtime = ManagedRuntime.make(layerMuster())
try {
  const workers = await runtime.runPromise(Workers)
  const request = { prompt: "Describe this project in one line.", headless: true, worktree: false }
  const { worker, reply } = await runtime.runPromise(workers.spawn(request, { wait: true }))
  console.log(reply?.text)
  await runtime.runPromise(workers.close(worker.id))

  // `either` gives a failure as a value, with its `_tag`.
  const sent = await runtime.runPromise(Effect.either(workers.send(worker.id, "Still there?")))
  if (Either.isLeft(sent)) console.log(`${sent.left._tag}: ${sent.left.message}`)
} finally {
  await runtime.dispose()
}

import { type Conversation, SessionNotFoundError, type WorkerNotFoundError } from "@muster/contracts"
import { Conversations, followWorker, Workers } from "@muster/core"
import { layerControl } from "@muster/node/control"
import { Effect, Stream } from "effect"
import type { Failure } from "../output/run.ts"
import type { ShowOptions } from "./show.ts"

const readWorker = (ref: string, options: ShowOptions): Effect.Effect<Conversation, Failure, Conversations | Workers> =>
  Effect.gen(function* () {
    const { name, transcriptPath } = yield* (yield* Workers).get(ref)
    if (transcriptPath !== null) return yield* (yield* Conversations).read({ path: transcriptPath }, options)
    const message = `${name} has no conversation yet. Send it a message, or wait for one with --follow.`
    return yield* new SessionNotFoundError({ ref, message })
  })

/** Apart from `show`, so that showing a session loads nothing that runs agents. */
export const workerUpdates = (
  ref: string,
  options: ShowOptions,
): Stream.Stream<Conversation, Failure | WorkerNotFoundError> => {
  const updates: Stream.Stream<Conversation, Failure, Conversations | Workers> = options.follow
    ? followWorker(ref, options)
    : readWorker(ref, options)
  return Stream.provideLayer(updates, layerControl())
}

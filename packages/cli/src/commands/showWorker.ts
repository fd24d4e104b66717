import { type Conversation, ConversationRange, fullName, SessionNotFoundError, type Worker } from "@muster/contracts"
import { Conversations, followWorker, Workers } from "@muster/core"
import { layerControl } from "@muster/node/control"
import { Effect, Stream } from "effect"
import { only } from "../only.ts"
import { type Failure, remark } from "../output/run.ts"
import { placeInSwarm } from "../output/swarms.ts"
import type { ShowOptions } from "./show.ts"

const read = (
  { name, transcriptPath, machine }: Worker,
  options: ShowOptions,
): Effect.Effect<Conversation, Failure, Conversations> => {
  if (transcriptPath !== null)
    return Effect.flatMap(Conversations, (it) =>
      it.read({ path: transcriptPath, machine }, { ...only(ConversationRange, options), onBatch: options.onBatch }),
    )
  const message = `${name} has no conversation yet. Send it a message, or wait for one with --follow.`
  return new SessionNotFoundError({ ref: name, message })
}

/** Apart from `show`, so that showing a session loads nothing that runs agents. */
export const workerUpdates = (ref: string, options: ShowOptions): Stream.Stream<Conversation, Failure> =>
  Effect.gen(function* () {
    const worker = yield* (yield* Workers).get(ref)
    if (worker.swarm !== null && !options.json) yield* remark(`${fullName(worker)}: ${placeInSwarm(worker.swarm)}`)
    const updates: Stream.Stream<Conversation, Failure, Conversations | Workers> = options.follow
      ? followWorker(worker.id, only(ConversationRange, options))
      : read(worker, options)
    return updates
  }).pipe(Stream.unwrap, Stream.provideLayer(layerControl()))

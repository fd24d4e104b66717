// A thread that counts tokens: see meterThreads.ts.
import { parentPort } from "node:worker_threads"
import type { FileReader } from "@muster/core"
import { meterTranscript } from "@muster/core/history/index/metering"
import { Effect } from "effect"
import type { Answer, Request } from "./meterThreads.ts"
import { layerFileReader } from "./NodeFileReader.ts"

const reply = (answer: Answer): void => parentPort?.postMessage(answer)

const serve = ({ ticket, job }: Request): Effect.Effect<void> =>
  Effect.matchCause(meterTranscript(job), {
    onSuccess: (metered) => reply({ ticket, metered }),
    onFailure: () => reply({ ticket }),
  }).pipe(Effect.provide(files))

const files = Effect.runSync(Effect.provide(Effect.context<FileReader>(), layerFileReader))
parentPort?.on("message", (request: Request) => Effect.runFork(serve(request)))

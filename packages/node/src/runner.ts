import { useCodeCache } from "./codeCache.ts"

// The detached program that delivers one worker's queued messages, and exits when none is left.
useCodeCache()
void import("./drainWorker.ts").then(({ drainWorker }) => drainWorker(process.argv[2] ?? ""))

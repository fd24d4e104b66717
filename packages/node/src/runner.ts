import { useCodeCache } from "./codeCache.ts"

// The detached program. It delivers one worker's queued messages, relays to its agent, or runs the backlog, and
// exits when that is done.
useCodeCache()
const [work = "", options = ""] = process.argv.slice(2)
if (work === "--tasks") void import("./tasks/runDetached.ts").then(({ runDetached }) => runDetached(options))
else if (work === "--relay") void import("./relay.ts").then(({ runRelay }) => runRelay(options))
else void import("./drainWorker.ts").then(({ drainWorker }) => drainWorker(work))

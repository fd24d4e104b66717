import type { WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { DRIVERS } from "../../agents/drivers.ts"
import { FileReader } from "../../system/FileReader.ts"
import type { Task } from "../context.ts"

const latestOf = (paths: ReadonlyArray<string>): Task<number> =>
  Effect.flatMap(FileReader, (files) => Effect.forEach(paths, (path) => files.stat(path))).pipe(
    Effect.map((files) => Math.max(0, ...files.map((file) => file?.mtimeMs ?? 0))),
  )

/** When the open turn last wrote to a transcript, or 0. Its subagents' are looked for only once its own is stale. */
export const lastWrittenAt = (record: WorkerRecord, staleBefore: number): Task<number> =>
  Effect.gen(function* () {
    const { transcript_path: path, open_turn, process, agent_type, worker_state } = record
    if (path === null || open_turn === null) return 0
    const own = yield* latestOf([path])
    if (own >= staleBefore || process === null || worker_state !== "busy") return own
    return Math.max(own, yield* latestOf(yield* DRIVERS[agent_type].subagentTranscripts(path, process)))
  })

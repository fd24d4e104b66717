import type { AgentSessionScanError, FileError, UsageReport, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { allAgents } from "../../agents/Agents.ts"
import { historyOf } from "../../agents/histories.ts"
import { indexedFileOf } from "../index/ledger.ts"
import { meterTranscript } from "../index/metering.ts"
import { type HistoryBase, homeOf, makeSkips, type StoredFile, withInfo } from "../scan/inventory.ts"
import type { UsageOptions } from "../SessionIndex.ts"
import { usageReport } from "./report.ts"

/** A file system may round a file's time, and the clock may have been set back since the worker was made. */
const SLACK_MS = 2 * 60 * 60_000

const sessionsOf = (record: WorkerRecord): ReadonlyArray<string> =>
  [record.earlier_sessions ?? [], record.agent_session_id ?? []].flat()

/** Those of a worker's sessions and their subagents, in the worker's own agent home. It needs no index. */
export const transcriptsOf = (
  record: WorkerRecord,
): Effect.Effect<ReadonlyArray<StoredFile>, AgentSessionScanError, HistoryBase> =>
  Effect.gen(function* () {
    const sessions = new Set(sessionsOf(record))
    const agent = (yield* allAgents).find(({ name }) => name === record.agent_type)
    const own: Array<StoredFile> = []
    if (agent !== undefined && sessions.size > 0) {
      const { list, head } = historyOf(agent)
      const skips = makeSkips()
      const home = record.agent_home ?? (yield* homeOf(agent))
      const parents = new Map<StoredFile, string>()
      for (const stored of yield* withInfo(yield* list(home, { subagents: true, skip: skips.skip }), skips)) {
        const { file, info } = stored
        // Where a subagent's name doesn't tell its parent, its head does.
        const isRecent = info.mtimeMs >= Date.parse(record.created_at) - SLACK_MS
        if (sessions.has(file.id) || file.path === record.transcript_path) own.push(stored)
        else if (file.parent || isRecent)
          parents.set(stored, file.parent || ((yield* Effect.catchAll(head(file), skips.skip))?.parent ?? ""))
      }
      for (const id of sessions) {
        for (const [stored, parent] of parents) {
          if (parent !== id) continue
          own.push(stored)
          sessions.add(stored.file.id)
        }
      }
    }
    return own
  })

/** What one worker's sessions have taken and cost, with their subagents. */
export const workerUsage = (
  record: WorkerRecord,
  options: UsageOptions = {},
): Effect.Effect<UsageReport, AgentSessionScanError | FileError, HistoryBase> =>
  Effect.gen(function* () {
    const workers = new Map(sessionsOf(record).map((id) => [id, record.name]))
    const accounts = yield* Effect.forEach(yield* transcriptsOf(record), (stored, id) =>
      Effect.map(meterTranscript({ ...stored, before: undefined }), ({ head, progress, numbers }) => ({
        file: indexedFileOf(id, stored, head),
        charges: { models: progress.models, numbers },
      })),
    )
    return yield* usageReport(accounts, { by: "model", ...options, workers })
  })

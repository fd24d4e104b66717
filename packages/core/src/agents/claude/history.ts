import type { FileError } from "@muster/contracts"
import { Effect, Predicate } from "effect"
import { containing } from "../../system/bytes.ts"
import { FileReader } from "../../system/FileReader.ts"
import type { AgentHistory } from "../AgentHistory.ts"
import { string } from "../json.ts"
import { forEachRecord } from "../records.ts"
import { parser } from "./entries.ts"
import { meter } from "./meter.ts"
import { makeRewinds } from "./rewinds.ts"
import { runningStatuses, stateOf } from "./statusFile.ts"
import { briefHead, fileAt, head, headFinder, list, subagent } from "./transcripts.ts"

/** Title records are short, so longer lines need no look. */
const TITLE_LINE_BYTES = 2048
const hasTitle = containing('Title"')
const hasLeaf = containing('"leafUuid"')
const hasSummary = containing('"summary"')
const mayNameSession = (line: Uint8Array): boolean =>
  line.length < TITLE_LINE_BYTES && (hasTitle(line) || hasLeaf(line))

type Summaries = ReadonlyMap<unknown, string>

/** Summaries by the record that they end at. Most open the file of a later session in the same folder. */
const summariesIn = (folder: string): Effect.Effect<Summaries, FileError, FileReader> =>
  Effect.gen(function* () {
    const summaries = new Map<unknown, string>()
    const { list, peekEach } = yield* FileReader
    const sessions = (yield* list(folder))
      .filter(({ name }) => name.endsWith(".jsonl") && !name.startsWith("agent-"))
      .map(({ name }) => ({ path: `${folder}/${name}` }))
    const opened = yield* peekEach(sessions, TITLE_LINE_BYTES, ({ path }, start) =>
      hasSummary(start) ? path : undefined,
    )
    for (const path of opened.filter(Predicate.isString)) {
      const leading = forEachRecord(path, {}, ({ type, leafUuid, summary }) => {
        if (typeof summary === "string" && leafUuid !== undefined) summaries.set(leafUuid, summary)
        return type === "summary"
      })
      yield* Effect.ignoreLogged(leading)
    }
    return summaries
  })

const lastSummaryOf = (path: string, summaries: Summaries): Effect.Effect<string | undefined, FileError, FileReader> =>
  Effect.gen(function* () {
    let last: string | undefined
    if (summaries.size > 0) yield* forEachRecord(path, {}, ({ uuid }) => void (last = summaries.get(uuid) ?? last))
    return last
  })

/** The last title that the user gave, else the last that the model gave, else a summary of this very session. */
export const titles: AgentHistory["titles"] = Effect.map(
  Effect.cachedFunction(summariesIn),
  (summariesOf) =>
    ({ path }) =>
      Effect.gen(function* () {
        const found: { custom?: string; generated?: string } = {}
        const own = new Map<unknown, string>()
        yield* forEachRecord(path, { only: mayNameSession }, ({ customTitle, aiTitle, leafUuid, summary }) => {
          found.custom = string(customTitle) ?? found.custom
          found.generated = string(aiTitle) ?? found.generated
          if (typeof summary === "string" && leafUuid !== undefined) own.set(leafUuid, summary)
        })
        if (found.custom || found.generated) return found.custom || found.generated
        const shared = yield* summariesOf(path.slice(0, path.lastIndexOf("/")))
        return yield* lastSummaryOf(path, new Map([...shared, ...own]))
      }),
)

export const claudeHistory: AgentHistory = {
  list,
  recognises: (record) => ["sessionId", "uuid", "leafUuid", "message"].some((key) => key in record),
  fileAt,
  subagent,
  head,
  headFinder,
  briefHead,
  parser,
  rewinds: makeRewinds,
  meter,
  titles,
  running: (home) =>
    Effect.map(runningStatuses(home), (all) => new Map(all.map((status) => [status.sessionId, stateOf(status)]))),
  resumeCommand: (id) => ["claude", "--resume", id],
}

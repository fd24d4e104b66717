import type { Path } from "@effect/platform"
import { type AgentName, AgentSessionScanError, FileError, type SettingsError } from "@muster/contracts"
import { Effect, Order } from "effect"
import type { Agent } from "../../agents/Agent.ts"
import type { TranscriptFile } from "../../agents/AgentHistory.ts"
import { historyOf, readerOf } from "../../agents/histories.ts"
import { agentHome, type Agents, allAgents } from "../../agents/Agents.ts"
import { forEachRecord, timeOf } from "../../agents/records.ts"
import type { Settings } from "../../settings/Settings.ts"
import { type FileInfo, FileReader } from "../../system/FileReader.ts"
import { type Host, makeResolvePath } from "../../system/Host.ts"

/** What reading history stands on. */
export type HistoryBase = Agents | FileReader | Host | Path.Path | Settings

export interface StoredFile {
  readonly file: TranscriptFile
  readonly info: FileInfo
  /** It is a subagent within its session's file. */
  readonly isInner?: boolean
}

/** Counts what could not be read, where that must not end the work. */
export interface Skips {
  count: number
  readonly skip: (error: FileError) => Effect.Effect<undefined>
}

export const makeSkips = (): Skips => {
  const skips: Skips = {
    count: 0,
    skip: ({ message }) => Effect.as(Effect.logDebug(message), undefined).pipe(Effect.tap(() => skips.count++)),
  }
  return skips
}

export const settingsFailure = ({ message }: SettingsError): AgentSessionScanError =>
  new AgentSessionScanError({ operation: "read-settings", message })

export const homeOf = (agent: Agent): Effect.Effect<string, AgentSessionScanError, HistoryBase> =>
  Effect.mapError(agentHome(agent), settingsFailure)

/** Its home and, unless that was moved, the place where it once was. */
export const homesOf = (agent: Agent): Effect.Effect<ReadonlyArray<string>, AgentSessionScanError, HistoryBase> =>
  Effect.gen(function* () {
    const [home, resolve, files] = [yield* homeOf(agent), yield* makeResolvePath, yield* FileReader]
    const { fallback, former } = agent.home
    if (former === undefined || home !== resolve(fallback)) return [home]
    const [own, other] = yield* Effect.forEach([home, resolve(former)], (it) =>
      Effect.orElseSucceed(files.realPath(it), () => undefined),
    )
    return other === undefined || other === own ? [home] : [home, resolve(former)]
  })

/** Where one id has several files, such as a stub in another project's folder, the one with the latest message wins. */
const withoutRivals = (
  files: ReadonlyArray<TranscriptFile>,
): Effect.Effect<ReadonlyArray<TranscriptFile>, never, Agents | FileReader> =>
  Effect.gen(function* () {
    const ids = new Set<string>()
    const shared = new Set<string>()
    for (const { id, superseded } of files) if (!superseded) (ids.has(id) ? shared : ids).add(id)
    if (shared.size === 0) return files
    const rivals = files.filter(({ id, superseded }) => !superseded && shared.has(id))
    const ranked = yield* Effect.forEach(yield* withInfo(rivals, makeSkips()), (stored) =>
      Effect.map(lastMessageAt(stored), (at = 0) => ({ ...stored, at })),
    )
    ranked.sort((a, b) => b.at - a.at || b.info.size - a.info.size || newestFirst(a, b))
    const losers = new Set(ranked.map(({ file }) => file).filter(({ id }) => !shared.delete(id)))
    return files.map((file) => (losers.has(file) ? { ...file, superseded: true } : file))
  })

/** The transcripts of one agent or of all, mostly by name alone. */
export const listTranscripts = (
  { skip }: Skips,
  { agent, subagents = false }: { readonly agent?: AgentName; readonly subagents?: boolean } = {},
): Effect.Effect<ReadonlyArray<TranscriptFile>, AgentSessionScanError, HistoryBase> =>
  Effect.gen(function* () {
    let all: ReadonlyArray<TranscriptFile> = []
    for (const one of (yield* allAgents).filter(({ name }) => name === (agent ?? name))) {
      let own: ReadonlyArray<TranscriptFile> = []
      for (const home of yield* homesOf(one)) own = own.concat(yield* historyOf(one).list(home, { subagents, skip }))
      all = all.concat(yield* withoutRivals(own))
    }
    return all
  })

/** By the files' own times, which no message in them is later than. */
export const newestFirst = (a: StoredFile, b: StoredFile): number =>
  b.info.mtimeMs - a.info.mtimeMs || Order.string(a.file.path, b.file.path)

/** Those that are files. */
export const withInfo = (
  transcripts: ReadonlyArray<TranscriptFile>,
  skips: Skips,
): Effect.Effect<Array<StoredFile>, never, FileReader> =>
  Effect.gen(function* () {
    const infos = yield* (yield* FileReader).statEach(transcripts.map(({ path }) => path))
    const stored: Array<StoredFile> = []
    const failures: Array<FileError> = []
    transcripts.forEach((file, at) => {
      const info = infos[at]
      if (info instanceof FileError) failures.push(info)
      else if (info?.kind === "file") stored.push({ file, info })
    })
    yield* Effect.forEach(failures, skips.skip)
    return stored
  })

/** Most transcripts end in a message and a little bookkeeping. */
const TAIL_BYTES = 4096

/**
 * When a transcript's last message was written; undefined if it has none. A file's own time can't tell: a copy, a restored
 * backup or an agent's bookkeeping makes it new. It stands in only for a message that has no time.
 */
const lastMessageAt = ({ file, info }: StoredFile): Effect.Effect<number | undefined, never, Agents | FileReader> =>
  Effect.gen(function* () {
    const { parser } = yield* readerOf(file)
    let time: number | undefined
    for (let length = TAIL_BYTES, from = Infinity; time === undefined && from > 0; length *= 8) {
      const { entries, stateful } = parser(file, undefined)
      // A compressed file's size says nothing of where its text ends.
      from = stateful || file.path.endsWith(".zst") ? 0 : Math.max(0, info.size - length)
      yield* forEachRecord(file.path, { from }, (record) => {
        if (entries(record).some(({ kind }) => kind !== "end")) time = timeOf(record) ?? time ?? info.mtimeMs
      })
    }
    return time
  }).pipe(Effect.orElseSucceed(() => undefined))

export const lastActiveAt = (stored: StoredFile): Effect.Effect<number, never, Agents | FileReader> =>
  Effect.map(lastMessageAt(stored), (time) => time ?? stored.info.mtimeMs)

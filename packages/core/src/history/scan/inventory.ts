import type { Path } from "@effect/platform"
import { type AgentName, AgentSessionScanError, FileError, type SettingsError } from "@muster/contracts"
import { Effect, Order } from "effect"
import type { Agent } from "../../agents/Agent.ts"
import type { TranscriptFile } from "../../agents/AgentHistory.ts"
import { historyOf } from "../../agents/histories.ts"
import { agentHome, allAgents } from "../../agents/Agents.ts"
import type { Settings } from "../../settings/Settings.ts"
import { type FileInfo, FileReader } from "../../system/FileReader.ts"
import type { Host } from "../../system/Host.ts"

/** What reading history stands on. */
export type HistoryBase = FileReader | Host | Path.Path | Settings

export interface StoredFile {
  readonly file: TranscriptFile
  readonly info: FileInfo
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

/** The transcripts of one agent or of all, by name alone. */
export const listTranscripts = (
  skips: Skips,
  { agent, subagents = false }: { readonly agent?: AgentName; readonly subagents?: boolean } = {},
): Effect.Effect<ReadonlyArray<TranscriptFile>, AgentSessionScanError, HistoryBase> =>
  allAgents.pipe(
    Effect.map((all) => all.filter(({ name }) => name === (agent ?? name))),
    Effect.flatMap(
      Effect.forEach((one) =>
        Effect.flatMap(homeOf(one), (home) => historyOf(one).list(home, { subagents, skip: skips.skip })),
      ),
    ),
    Effect.map((lists) => lists.flat()),
  )

/** A resumed session keeps its name and folder, so only its time tells. */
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

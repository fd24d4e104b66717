import type { SettingsError, WaitingFor, WorkerRecord } from "@muster/contracts"
import { Effect, Hash, Struct } from "effect"
import type { Dialog, DialogView, Live } from "../../../agents/abilities.ts"
import type { Agents } from "../../../agents/Agents.ts"
import { summarize, textOf } from "../../../agents/dialogs.ts"
import type { InputBox, Screen } from "../../../agents/screen.ts"
import type { Settings } from "../../../settings/Settings.ts"
import { FileReader } from "../../../system/FileReader.ts"
import { folderOf } from "../../store/folder.ts"
import { followerFor } from "../../store/records.ts"
import type { Turn } from "../../store/turns.ts"

/** What an agent needs to read its dialog, and what callers are told of it. */

/** A file's time is coarser than a record's. */
const FILE_CLOCK_MS = 2000

export const viewOf = (
  record: WorkerRecord,
  turn: Turn | undefined,
  seen: { readonly live: Live; readonly screen: Screen; readonly box: InputBox | undefined },
): Effect.Effect<DialogView, SettingsError, Agents | Settings> =>
  Effect.gen(function* () {
    const { transcript_path: transcriptPath, agent_process } = record
    const follower = yield* followerFor(record)
    // A subagent that was ended in an earlier turn leaves calls that never get a result.
    const subagentTranscripts = Effect.gen(function* () {
      if (transcriptPath === null || agent_process === null) return []
      const files = yield* FileReader
      const since = (turn?.opened.at ?? Date.parse(record.created_at)) - FILE_CLOCK_MS
      return yield* Effect.filter(yield* follower.subagentTranscripts(transcriptPath, agent_process), (path) =>
        Effect.map(files.stat(path), (file) => path !== transcriptPath && file !== undefined && file.mtimeMs >= since),
      )
    })
    const folder = yield* folderOf(record.session_id)
    return { ...seen, pending: turn?.pending ?? [], folder, transcriptPath, subagentTranscripts }
  })

export const unreadable = (screen: Screen | undefined): Dialog => ({
  kind: "question",
  identity: "unreadable",
  summary: "A dialog that muster can't read.",
  ...(screen && { screen: textOf(screen) }),
})

const WHAT_TRUST_ALLOWS =
  "The agent will then work on its files, and follow its settings, hooks and MCP servers, which can run commands. " +
  "It may remember your answer."

const trustIn = ({
  project_path: folder,
  project_root: root,
}: WorkerRecord): Pick<WaitingFor, "summary" | "question"> => {
  const asked = `Trust this folder? ${folder}`
  const wider = root === folder ? "" : `\nThat may count for all of its repository, ${root}.`
  return { summary: summarize(asked), question: `${asked}${wider}\n${WHAT_TRUST_ALLOWS}` }
}

export const describe = (dialog: Dialog, record: WorkerRecord): WaitingFor => {
  const { process } = record
  const { identity, approve, deny, choose, write, ...rest } = dialog
  const asked = Struct.omit(rest, "isDoubtful", "openedAt", "callId")
  return {
    ...asked,
    ...(dialog.kind === "trust" && trustIn(record)),
    ...(write && { takesWords: true }),
    requestId: (Hash.string(`${JSON.stringify(process)}:${identity}`) >>> 0).toString(16).padStart(8, "0"),
    answers: [
      ...(approve ? (["approve"] as const) : []),
      ...(choose || write ? (["answer"] as const) : []),
      ...(deny ? (["deny"] as const) : []),
    ],
  }
}

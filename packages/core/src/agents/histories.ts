import { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import type { AgentTurns } from "./abilities.ts"
import type { Agent } from "./Agent.ts"
import type { AgentHistory, Head, TranscriptFile } from "./AgentHistory.ts"
import { agentNamed, type Agents } from "./Agents.ts"
import { string } from "./json.ts"
import { forEachRecord, timeOf } from "./records.ts"

/** The plainest way to keep sessions: `sessions/ID.jsonl`, whose first record may have a `cwd` and a `timestamp`. */
const plainHistory = ({ name: agent, history }: Agent): AgentHistory => {
  const fileAt = (path: string, home: string): TranscriptFile => ({
    agent,
    home,
    path,
    id: path.replace(/^.*\/|\.jsonl$/g, ""),
  })
  return {
    list: (home, { skip }) =>
      Effect.flatMap(FileReader, (files) => files.list(`${home}/sessions`)).pipe(
        Effect.catchAll((error) => Effect.as(skip(error), [])),
        Effect.map((entries) =>
          entries
            .filter(({ name }) => name.endsWith(".jsonl"))
            .map(({ name }) => fileAt(`${home}/sessions/${name}`, home)),
        ),
      ),
    recognises: (record) => (history?.parser(fileAt("", ""), undefined).entries(record) ?? []).length > 0,
    fileAt,
    head: ({ id, path }) =>
      Effect.gen(function* () {
        let head: Head | undefined
        yield* forEachRecord(path, {}, (record) => {
          head = { id, cwd: string(record.cwd) ?? null, branch: null, subagent: false, began: timeOf(record) }
          return false
        })
        return head
      }),
    briefHead: () => undefined,
    parser: () => ({ entries: () => [] }),
    meter: { only: () => false, read: () => [] },
    titles: Effect.succeed(() => Effect.succeed(undefined)),
    running: () => Effect.succeed(new Map()),
    resumeCommand: (id) => ["muster", "spawn", "--resume", id],
  }
}

/** An agent's history, with what it leaves out filled in. One that has none lists no sessions. */
export const historyOf = (agent: Agent): AgentHistory => ({
  ...plainHistory(agent),
  ...(agent.history ?? { list: () => Effect.succeed([]) }),
})

const PLAIN_TURNS: AgentTurns = {
  takesSessionId: () => true,
  findTranscript: (home, _cwd, id) => {
    const path = `${home}/sessions/${id}.jsonl`
    return Effect.flatMap(FileReader, (files) => Effect.map(files.stat(path), (file) => file && path))
  },
  subagentTranscripts: () => Effect.succeed([]),
  isOpen: () => Effect.succeed(false),
  signals: () => [],
}

/** How an agent's running session is followed, with what it leaves out filled in. */
export const followerOf = ({ turns }: Agent): AgentTurns => ({ ...PLAIN_TURNS, ...turns })

/** The history that reads a transcript. */
export const readerOf = ({
  agent,
  path,
}: Pick<TranscriptFile, "agent" | "path">): Effect.Effect<AgentHistory, FileError, Agents> =>
  Effect.mapBoth(agentNamed(agent), {
    onSuccess: historyOf,
    onFailure: ({ message }) => new FileError({ path, message }),
  })

export const headOf = (file: TranscriptFile): Effect.Effect<Head | undefined, FileError, Agents | FileReader> =>
  Effect.flatMap(readerOf(file), ({ head }) => head(file))

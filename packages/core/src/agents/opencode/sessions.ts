import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { parseJson } from "../../system/lines.ts"
import type { AgentTurns } from "../abilities.ts"
import { type JsonObject, object } from "../json.ts"
import { opencodeDatabase } from "./database.ts"

/** OpenCode has no variable of its own for its folder, so its home is the one that holds `opencode/`. */
export const opencodeHome = { variable: "XDG_DATA_HOME", fallback: "~/.local/share" }

type Read<A> = Effect.Effect<A, FileError, FileReader>

/** The folders of transcripts: one for each database. */
export const sessionFolders = (home: string): Read<ReadonlyArray<string>> =>
  Effect.map(
    Effect.flatMap(FileReader, (files) => files.list(`${home}/opencode`)),
    (entries) =>
      entries.flatMap(({ name }) => (opencodeDatabase.name.test(name) ? `${home}/opencode/${name}/session` : [])),
  )

/** `id`, `cwd`, `parent`, `title` and `began`. Empty if there is no such session. */
export const sessionAt = (transcriptPath: string): Read<JsonObject> =>
  Effect.map(
    Effect.flatMap(FileReader, (files) => files.readText(transcriptPath.replace(/\.jsonl$/, ".json"))),
    (text = "") => object(parseJson(text)),
  )

export const findTranscript = (home: string, id: string): Read<string | undefined> =>
  Effect.gen(function* () {
    for (const folder of yield* sessionFolders(home)) {
      if ((yield* sessionAt(`${folder}/${id}.jsonl`)).id === id) return `${folder}/${id}.jsonl`
    }
    return undefined
  })

export const subagentTranscripts: AgentTurns["subagentTranscripts"] = (path) =>
  Effect.map(
    Effect.flatMap(FileReader, (files) => files.list(path.replace(/\.jsonl$/, ""))),
    (entries) => entries.map(({ name }) => path.slice(0, path.lastIndexOf("/") + 1) + name),
  )

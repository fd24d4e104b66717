import { Path } from "@effect/platform"
import type { ReplacedFile, WorkerStateError } from "@muster/contracts"
import { Effect } from "effect"
import { array, object, string } from "../agents/json.ts"
import { FileReader } from "../system/FileReader.ts"
import { refuse } from "../workers/refusals.ts"
import { type LookupError, Workers } from "../workers/Workers.ts"

/** As much as a message may hold. */
const MAX_BYTES = 1_000_000

const WHOLE_FILE = /^\*\*\* (?:(?:Add|Delete) File|Move to): (.*)$/gm

/** The files for which a tool's input gives a whole new content, or none, and nothing of the old. So does a move. */
const wholeFilesIn = (input: unknown): ReadonlyArray<string> => {
  const patch = string(input)
  if (patch?.startsWith("*** Begin Patch"))
    return [...patch.matchAll(WHOLE_FILE)].map(([, path = ""]) => path.trimEnd())
  const { file_path, filePath, content, changes } = object(input)
  const written = string(content) === undefined ? [] : [file_path ?? filePath]
  // `codex app-server` 0.177 calls it an addition even if the file exists.
  const listed = array(changes)
    .map(object)
    .map(({ path, kind }) => (object(kind).type === "add" ? path : object(kind).move_path))
  return [...written, ...listed].flatMap((path) => string(path) ?? [])
}

/** Undefined if there is no such file. */
const textAt = (path: string): Effect.Effect<string | null | undefined, never, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const info = yield* files.stat(path)
    if (info === undefined) return undefined
    const text = info.kind === "file" && info.size <= MAX_BYTES ? yield* files.readText(path) : null
    return text?.includes("\0") ? null : text
  }).pipe(Effect.orElseSucceed(() => null))

/** What approving a worker's open request would write over or delete. It reads no file that the request doesn't name. */
export const readReplaced = (
  ref: string,
  request: string,
): Effect.Effect<ReadonlyArray<ReplacedFile>, LookupError | WorkerStateError, FileReader | Path.Path | Workers> =>
  Effect.gen(function* () {
    const worker = yield* (yield* Workers).get(ref)
    const { waitingFor, machine, cwd } = worker
    if (waitingFor?.requestId !== request) return yield* refuse(worker, "That request is no longer open.")
    const { resolve } = yield* Path.Path
    const found: Array<ReplacedFile> = []
    for (const path of wholeFilesIn(waitingFor.input)) {
      const text = machine ? null : yield* textAt(resolve(cwd, path))
      if (text !== undefined) found.push({ path, text })
    }
    return found
  })

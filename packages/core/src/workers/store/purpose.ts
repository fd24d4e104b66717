import type { WorkerId } from "@muster/contracts"
import { Effect } from "effect"
import type { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { writePrivate } from "../../system/privateFiles.ts"
import type { Folders } from "../needs.ts"
import { folderOf } from "./folder.ts"

/** What a worker is for: the start of its first message. It lies in the folder, since the log holds no prompts. */

const LENGTH = 200

/** The first line with a word in it, without the mark of a heading, a list or a quote. */
const purposeIn = (message: string): string => {
  const line = message.split("\n", 100).find((text) => /[\p{L}\p{N}]/u.test(text)) ?? ""
  const words = line
    .slice(0, 4 * LENGTH)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .replace(/^(#+|[-*>]) /, "")
  return [...words].slice(0, LENGTH).join("")
}

/** A label is never worth a failure. */
export const readPurpose = (id: WorkerId): Effect.Effect<string | undefined, never, FileReader | Settings> =>
  Effect.flatMap(Effect.zip(FileReader, folderOf(id)), ([reader, folder]) =>
    reader
      .readText(`${folder}/purpose.txt`)
      .pipe(Effect.match({ onSuccess: (text) => text || undefined, onFailure: () => undefined })),
  )

export const notePurpose = (id: WorkerId, message: string): Effect.Effect<void, never, Folders> =>
  Effect.gen(function* () {
    if ((yield* readPurpose(id)) === undefined)
      yield* writePrivate(`${yield* folderOf(id)}/purpose.txt`, purposeIn(message))
  }).pipe(Effect.ignoreLogged)

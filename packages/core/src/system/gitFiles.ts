import { Path } from "@effect/platform"
import { Effect } from "effect"
import { FileReader } from "./FileReader.ts"

/** Reads git's own files, where git can't be asked or a process for each answer would cost too much. */

/** The git folder that a checkout's `.git` file names, whether or not it exists. */
export const linkedGitDir = Effect.fnUntraced(function* (checkout: string) {
  const reader = yield* FileReader
  if ((yield* reader.stat(`${checkout}/.git`))?.kind !== "file") return undefined
  const [, named] = /^gitdir: (.+?)\r?\n?$/s.exec((yield* reader.readText(`${checkout}/.git`)) ?? "") ?? []
  return named && (yield* Path.Path).resolve(checkout, named)
})

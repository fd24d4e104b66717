import type { FileSystem } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { writePrivate } from "../../system/privateFiles.ts"

export const writeJson = (path: string, value: object): Effect.Effect<void, FileError, FileSystem.FileSystem> =>
  writePrivate(path, `${JSON.stringify(value, null, 2)}\n`)

export const isDirectory = (path: string): Effect.Effect<boolean, FileError, FileReader> =>
  Effect.flatMap(FileReader, ({ stat }) => Effect.map(stat(path), (info) => info?.kind === "directory"))

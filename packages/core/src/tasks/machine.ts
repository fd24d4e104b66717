import type { FileSystem } from "@effect/platform"
import type { FileError, TaskStoreError } from "@muster/contracts"
import { Context, Effect } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { takeLock } from "../system/patience.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"
import { counts } from "../workers/lifecycle/register.ts"
import { randomHex } from "../workers/names.ts"
import { TaskStore } from "./TaskStore.ts"

/** Who holds the tasks that this home takes. */
export class ThisMachine extends Context.Tag("muster/ThisMachine")<
  ThisMachine,
  { readonly id: string; readonly name: string; readonly isShared: boolean }
>() {}

export const tasksFolder: Effect.Effect<string, never, Settings> = Effect.map(Settings, ({ home }) => `${home}/tasks`)

/** How many more workers `max_workers` allows. */
export const roomForWorkers = Effect.gen(function* () {
  const running = (yield* (yield* SessionRegistry).list).filter(counts)
  return (yield* Settings.current).max_workers - running.length
})

type Files = FileLock | FileReader | FileSystem.FileSystem | Settings

const machineId: Effect.Effect<string, FileError, Files> = Effect.gen(function* () {
  const [files, folder] = [yield* FileReader, yield* tasksFolder]
  const read = Effect.map(files.readText(`${folder}/machine-id`), (text) => text?.trim())
  const make = Effect.gen(function* () {
    yield* makePrivateFolder(folder)
    yield* takeLock(`${folder}/machine-id.lock`)
    const id = (yield* read) || `${yield* randomHex}${yield* randomHex}`
    return yield* Effect.as(writePrivate(`${folder}/machine-id`, `${id}\n`), id)
  })
  return (yield* read) || (yield* Effect.scoped(make))
})

/** The name tells apart two homes on one computer. A backlog that isn't shared needs no id. */
export const identify = (
  hostName: string,
): Effect.Effect<Context.Tag.Service<ThisMachine>, FileError | TaskStoreError, Files | TaskStore> =>
  Effect.gen(function* () {
    const isShared = yield* (yield* TaskStore).isShared
    const id = isShared ? yield* machineId : "here"
    return { id, name: `${hostName}-${id.slice(0, 4)}`, isShared }
  })

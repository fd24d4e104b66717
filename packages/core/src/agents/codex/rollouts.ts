import type { FileError } from "@muster/contracts"
import { Effect, Order } from "effect"
import { FileReader } from "../../system/FileReader.ts"

export interface Rollout {
  readonly path: string
  readonly name: string
  /** The session's id. */
  readonly id: string
  /** The file's own id: a rewind starts another file for the same session, `…-<id>_<fileId>.jsonl`. */
  readonly fileId: string
}

const NAME = /^rollout-(?:\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-)?([^_]+?)(?:_(.+?))?\.jsonl(?:\.zst)?$/
/** `sessions/YYYY/MM/DD`. The bound also ends a loop of symlinks. */
const MAX_DEPTH = 3

export const rolloutAt = (path: string, name: string): Rollout | undefined => {
  const [, id, fileId] = NAME.exec(name) ?? []
  return id === undefined ? undefined : { path, name, id, fileId: fileId ?? id }
}

/** Every rollout in a Codex home, archived ones included. `onError` decides what an unreadable folder costs. */
export const listRollouts = <E>(
  home: string,
  onError: (error: FileError) => Effect.Effect<void, E>,
): Effect.Effect<ReadonlyArray<Rollout>, E, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const rollouts: Array<Rollout> = []
    const folders = ["sessions", "archived_sessions"].map((name) => ({ folder: `${home}/${name}`, depth: 0 }))
    for (const { folder, depth } of folders) {
      for (const { name, kind } of yield* Effect.catchAll(files.list(folder), (e) => Effect.as(onError(e), []))) {
        const path = `${folder}/${name}`
        const rollout = rolloutAt(path, name)
        if (rollout !== undefined) rollouts.push(rollout)
        else if (kind !== "file" && depth < MAX_DEPTH) folders.push({ folder: path, depth: depth + 1 })
      }
    }
    return rollouts
  })

/** Of one session's files, the greatest is current: rewinds have time-ordered ids, and plain beats compressed. */
export const byCurrency: Order.Order<Rollout> = Order.combineAll([
  Order.mapInput(Order.string, ({ id, fileId }: Rollout) => (fileId === id ? "" : fileId)),
  Order.mapInput(Order.boolean, ({ name }: Rollout) => name.endsWith(".jsonl")),
])

/** The path of the file that a session writes to now. Undefined until its first prompt. */
export const findRollout = (home: string, id: string): Effect.Effect<string | undefined, FileError, FileReader> =>
  Effect.map(
    listRollouts(home, Effect.fail),
    (rollouts) =>
      rollouts
        .filter((rollout) => rollout.id === id)
        .sort(byCurrency)
        .at(-1)?.path,
  )

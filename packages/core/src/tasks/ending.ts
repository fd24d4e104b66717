import { RunEnd, type Task } from "@muster/contracts"
import { Array, Effect, Record } from "effect"
import { writePrivate } from "../system/privateFiles.ts"
import { readJson } from "../system/readJson.ts"
import { nowIso } from "../time.ts"
import { runNotify } from "../workers/notify.ts"
import { tasksFolder } from "./machine.ts"

/** How a run ended: one notice, and a file for those who come later. */

const pathOfLast = Effect.map(tasksFolder, (folder) => `${folder}/last-run.json`)

export const lastRun = Effect.flatMap(pathOfLast, (path) =>
  Effect.match(readJson(path, RunEnd), { onSuccess: (found) => found ?? null, onFailure: () => null }),
)

export const announceEnd = Effect.fnUntraced(
  function* (ended: RunEnd["ended"], reason: string | null, tasks: ReadonlyArray<Pick<Task, "state">>) {
    const counts = Record.map(
      Array.groupBy(tasks, ({ state }): string => state),
      ({ length }) => length,
    )
    const run: RunEnd = { at: yield* nowIso, ended, reason, counts }
    yield* Effect.ignoreLogged(writePrivate(yield* pathOfLast, JSON.stringify(run)))
    const tally = Object.entries(counts).map(([state, count]) => `${count} ${state}`)
    yield* runNotify({ event: "run-ended", run }, [`${tally.join(", ") || "No tasks"}.`, reason ?? []].flat().join(" "))
  },
  Effect.catchAll(({ message }) => Effect.logWarning(`Can't notify: ${message}`)),
)

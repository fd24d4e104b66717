import type { Worker } from "@muster/contracts"
import type { ListWorkersInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { Conversations } from "../../history/Conversations.ts"
import { FileReader } from "../../system/FileReader.ts"
import { stampOf } from "../../system/stamp.ts"
import { type SystemError, Workers } from "../../workers/Workers.ts"
import { isInProject, type WorkerView, workerView } from "./views.ts"

export type ListTeam = (
  input: typeof ListWorkersInput.Type,
) => Effect.Effect<ReadonlyArray<WorkerView & { readonly message_count?: number }>, SystemError>

interface Counted {
  readonly path: string
  readonly stamp: string
  readonly cursor: string
  readonly count: number
}

/** Lists workers oldest first. It remembers their message counts, so a transcript is read only where it grew. */
export const makeListTeam: Effect.Effect<ListTeam, never, Workers | Conversations | FileReader> = Effect.gen(
  function* () {
    const workers = yield* Workers
    const conversations = yield* Conversations
    const files = yield* FileReader
    const counts = new Map<string, Counted>()

    const messageCount = ({ id, machine, transcriptPath: path }: Worker): Effect.Effect<number | undefined> =>
      Effect.gen(function* () {
        const file = path === null || machine ? undefined : yield* files.stat(path)
        if (path === null || file === undefined) return undefined
        const known = counts.get(id)?.path === path ? counts.get(id) : undefined
        if (known?.stamp === stampOf(file)) return known.count
        const { messages, earlier, cursor, reset } = yield* conversations.read(
          { path },
          { cursor: known?.cursor, last: 1 },
        )
        const count = Math.max(earlier + messages.length, reset ? 0 : (known?.count ?? 0))
        counts.set(id, { path, stamp: stampOf(file), cursor, count })
        return count
        // One unreadable transcript must not hide the team. examine_worker gives the reason.
      }).pipe(Effect.orElseSucceed(() => undefined))

    return ({ status_filter, project_filter, include_closed }) =>
      Effect.gen(function* () {
        const listed = yield* workers.list({ all: include_closed || status_filter === "closed" })
        const chosen = listed
          .filter((worker) => isInProject(worker, project_filter))
          .sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt))
          .map((worker) => ({ worker, view: workerView(worker) }))
          .filter(({ view }) => [undefined, view.status, view.state].includes(status_filter))
        return yield* Effect.forEach(chosen, ({ worker, view }) =>
          Effect.map(messageCount(worker), (message_count) => ({ ...view, message_count })),
        )
      })
  },
)

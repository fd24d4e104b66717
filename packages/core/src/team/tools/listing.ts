import type { Worker } from "@muster/contracts"
import { ListWorkersInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { Conversations } from "../../history/Conversations.ts"
import { FileReader } from "../../system/FileReader.ts"
import { stampOf } from "../../system/stamp.ts"
import { Workers } from "../../workers/Workers.ts"
import { type Answer, type TeamTool, teamTool } from "./tool.ts"
import { isInProject, workerView } from "./views.ts"

interface Counted {
  readonly path: string
  readonly stamp: string
  readonly cursor: string
  readonly count: number
}

/** The counts so far, by worker id, so that a transcript is read only where it grew. */
export type Counts = Map<string, Counted>

const messageCount = ({ id, machine, transcriptPath: path }: Worker, counts: Counts): Answer<number | undefined> =>
  Effect.gen(function* () {
    const file = path === null || machine ? undefined : yield* (yield* FileReader).stat(path)
    if (path === null || file === undefined) return undefined
    const known = counts.get(id)?.path === path ? counts.get(id) : undefined
    if (known?.stamp === stampOf(file)) return known.count
    const read = yield* (yield* Conversations).read({ path }, { cursor: known?.cursor, last: 1 })
    const count = Math.max(read.earlier + read.messages.length, read.reset ? 0 : (known?.count ?? 0))
    counts.set(id, { path, stamp: stampOf(file), cursor: read.cursor, count })
    return count
    // One unreadable transcript must not hide the team. examine_worker gives the reason.
  }).pipe(Effect.orElseSucceed(() => undefined))

export const listTeam = (input: typeof ListWorkersInput.Type, counts: Counts): Answer<ReadonlyArray<object>> =>
  Effect.gen(function* () {
    const { status_filter, project_filter, include_closed } = input
    const chosen = (yield* (yield* Workers).list({ all: include_closed || status_filter === "closed" }))
      .filter((worker) => isInProject(worker, project_filter))
      .sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt))
      .map((worker) => ({ worker, view: workerView(worker) }))
      .filter(({ view }) => [undefined, view.status, view.state].includes(status_filter))
    return yield* Effect.forEach(chosen, ({ worker, view }) =>
      Effect.map(messageCount(worker, counts), (message_count) => ({ ...view, message_count })),
    )
  })

export const listWorkers = (counts: Counts): TeamTool =>
  teamTool({
    name: "list_workers",
    description:
      "List the workers, oldest first. `state` is starting, busy, waiting (for a person: see waiting_for), idle, " +
      "stopped (can be resumed), closed or unknown.",
    effect: "read",
    input: ListWorkersInput,
    *handle(input) {
      const workers = yield* listTeam(input, counts)
      return { workers, count: workers.length }
    },
  })

import { Backlog, type Task, type Worker } from "@muster/contracts"
import { readBacklog, type TaskListOptions } from "@muster/core"
import { layerBacklogReader, thisHost } from "@muster/node/tasks/reader"
import { Effect } from "effect"
import { commandOn, type OutputOptions, remark, show } from "../output/run.ts"
import { needsOf, taskTable } from "../output/tasks.ts"
import type { TaskCells } from "../output/workers.ts"

const couldMove = ({ state, waitsFor, machine }: Task): boolean =>
  state === "queued" ? waitsFor.length === 0 : machine === null && (state === "running" || state === "limited")

/** Says so if there are tasks that only a run can move, and none is at work. */
export const remindToRun = (
  options: OutputOptions,
  tasks: ReadonlyArray<Task>,
  isRunning: boolean,
): Effect.Effect<void> =>
  options.json || isRunning || !tasks.some(couldMove)
    ? Effect.void
    : remark("No run is at work on this machine. `muster task run` starts one.")

export const ls = commandOn(layerBacklogReader)(function* (options: OutputOptions & TaskListOptions) {
  const backlog = yield* readBacklog(thisHost(), options)
  yield* show(options, Backlog, backlog, ({ tasks }) =>
    tasks.length === 0 ? "No tasks. `muster task add` adds one." : taskTable(tasks),
  )
  yield* remindToRun(options, backlog.tasks, backlog.running)
})

/** For `muster ls`, which a backlog that can't be read doesn't stop. */
export const cellsFor = (idle: ReadonlyArray<Worker>): Effect.Effect<TaskCells> =>
  readBacklog(thisHost(), {}).pipe(
    Effect.map(({ tasks }) => needsOf(tasks.filter(({ workerId }) => idle.some(({ id }) => id === workerId)))),
    Effect.provide(layerBacklogReader),
    Effect.timeout("2 seconds"),
    Effect.catchAll(() => Effect.as(remark("The backlog can't be read, so tasks' states are left out."), new Map())),
  )

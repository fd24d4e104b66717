import { ListOptions, type Task, type Worker } from "@muster/contracts"
import { Tasks, Workers } from "@muster/core"
import { layerBacklog } from "@muster/node/tasks/backlog"
import { Effect, Stream } from "effect"
import { only } from "../only.ts"
import { commandOn, type OutputOptions, print } from "../output/run.ts"
import { taskWord } from "../output/tasks.ts"
import { type Row, rowsOf } from "../top/model.ts"
import { backlogs } from "../backlogs.ts"
import { redrawn } from "./ls.ts"

const SUMMED = ["waiting", "held", "review", "failed", "limited", "stopped", "unknown", "starting", "busy", "idle"]

const wordOf = ({ worker, task }: Row): string | undefined => {
  if (task?.next && worker?.state !== "waiting") return SUMMED.includes(taskWord(task)) ? taskWord(task) : "waiting"
  return worker?.state !== "idle" ? worker?.state : worker.limit ? "limited" : worker.lastError ? "failed" : "idle"
}

/** Counts and fixed words only, since a status bar or a prompt would act on some characters of a name. */
const lineOf = (workers: ReadonlyArray<Worker>, tasks: ReadonlyArray<Task> | undefined): string => {
  const words = rowsOf(workers, tasks ?? []).map(wordOf)
  const counts = SUMMED.map((word) => [words.filter((one) => one === word).length, word] as const)
  const line = counts.flatMap(([count, word]) => (count > 0 ? `${count} ${word}` : [])).join(", ") || "no workers"
  return tasks === undefined ? `${line}, backlog unreadable` : line
}

export const summary = commandOn(layerBacklog())(function* (
  options: OutputOptions & ListOptions & { readonly watch?: boolean },
) {
  const [workers, tasks, asked] = [yield* Workers, yield* Tasks, only(ListOptions, options)]
  const { project } = asked
  if (!options.watch) {
    const all = yield* Effect.orElseSucceed(tasks.list({ project }), () => undefined)
    return yield* print(lineOf(yield* workers.list(asked), all))
  }
  const lines = Stream.zipLatestWith(workers.watch(asked), backlogs(project), (all, backlog) =>
    lineOf(all, backlog._tag === "Right" ? backlog.right.tasks : undefined),
  )
  yield* Stream.runForEach(Stream.changes(lines), (line) => print(process.stdout.isTTY ? redrawn(line) : line))
})

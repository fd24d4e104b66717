import { BacklogReport, InvalidInputError, TaskDiff, TaskList, type TaskRevertRequest } from "@muster/contracts"
import { reportInMarkdown, type TaskReportOptions, Tasks } from "@muster/core"
import { Effect } from "effect"
import { diffText, fileTable, withMergeProgress } from "../output/merges.ts"
import { reportText } from "../output/report.ts"
import { type OutputOptions, show } from "../output/run.ts"
import { safe } from "../output/text.ts"
import { named, withTasks } from "./tasks.ts"

/** What happened, what changed, and how to undo it. */

const service = Effect.serviceFunctions(Tasks)

export const report = withTasks(function* (
  options: OutputOptions & TaskReportOptions & { readonly markdown?: boolean },
) {
  if (options.json && options.markdown) return yield* new InvalidInputError({ message: "Give --json or --markdown." })
  yield* show(options, BacklogReport, yield* service.report(options), (found) =>
    options.markdown ? safe(reportInMarkdown(found)).trimEnd() : reportText(found),
  )
})

export const diff = withTasks(function* (ref: string, options: OutputOptions & { readonly stat?: boolean }) {
  const found = yield* service.diff(ref)
  if (options.stat) yield* show(options, TaskDiff.pick("files"), found, ({ files }) => fileTable(files))
  else yield* show(options, TaskDiff, found, ({ diff }) => diffText(diff))
})

export const revert = withTasks(function* (ref: string, options: OutputOptions & TaskRevertRequest) {
  const tasks = yield* withMergeProgress((onProgress) => service.revert(ref, { ...options, onProgress }))
  yield* show(options, TaskList, { tasks }, () =>
    [named("Reverted", tasks), safe(tasks[0]?.detail ?? ""), "`muster task retry` has a task done again."].join("\n"),
  )
})

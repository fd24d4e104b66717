import { HttpApiBuilder } from "@effect/platform"
import { MusterApi } from "@muster/contracts"
import { reportInMarkdown, Tasks } from "@muster/core"
import { Effect } from "effect"
import { eventsReply } from "./replies.ts"
import { makeAct } from "./workerHandlers.ts"

export const taskHandlers = HttpApiBuilder.group(MusterApi, "tasks", (handlers) =>
  Effect.zipWith(Tasks, makeAct, (tasks, act) =>
    handlers
      .handle("list", ({ urlParams }) => tasks.backlog(urlParams))
      // Read once first, so that a store that can't be read is answered with its error.
      .handle("watch", ({ urlParams }) => Effect.as(tasks.backlog(urlParams), eventsReply(tasks.watch(urlParams))))
      .handle("get", ({ path }) => Effect.map(tasks.get(path.id), (task) => ({ tasks: [task] })))
      .handle("add", ({ payload }) => Effect.bindTo(tasks.add(payload.tasks), "tasks"))
      .handle("addFile", ({ payload }) => tasks.addFile(payload))
      .handle("report", ({ urlParams }) =>
        Effect.map(tasks.report(urlParams), (report) => ({ ...report, markdown: reportInMarkdown(report) })),
      )
      .handle("diff", ({ path }) => tasks.diff(path.id))
      .handle("edit", ({ path, payload }) => Effect.map(tasks.edit(path.id, payload), (task) => ({ tasks: [task] })))
      .handle("allow", ({ path, payload }) =>
        Effect.map(tasks.allow(path.id, payload.what), (task) => ({ tasks: [task] })),
      )
      .handle("retry", ({ path, payload }) => Effect.bindTo(tasks.retry([path.id], payload ?? {}), "tasks"))
      .handle("cancel", ({ path }) => Effect.bindTo(act(tasks.cancel([path.id])), "tasks"))
      .handle("cancelAll", () => Effect.bindTo(act(tasks.cancel("all")), "tasks"))
      .handle("revert", ({ path, payload }) => Effect.bindTo(act(tasks.revert(path.id, payload)), "tasks"))
      .handle("run", ({ payload }) => tasks.start(payload))
      .handle("stop", () => Effect.bindTo(tasks.stop, "stopped")),
  ),
)

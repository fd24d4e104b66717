import { HttpApiBuilder } from "@effect/platform"
import { MusterApi } from "@muster/contracts"
import { Tasks } from "@muster/core"
import { Effect } from "effect"
import { eventsReply } from "./replies.ts"

export const taskHandlers = HttpApiBuilder.group(MusterApi, "tasks", (handlers) =>
  Effect.map(Tasks, (tasks) =>
    handlers
      .handle("list", ({ urlParams }) => tasks.backlog(urlParams))
      // Read once first, so that a store that can't be read is answered with its error.
      .handle("watch", ({ urlParams }) => Effect.as(tasks.backlog(urlParams), eventsReply(tasks.watch(urlParams))))
      .handle("get", ({ path }) => Effect.map(tasks.get(path.id), (task) => ({ tasks: [task] })))
      .handle("add", ({ payload }) => Effect.bindTo(tasks.add(payload.tasks), "tasks"))
      .handle("addFile", ({ payload }) => tasks.addFile(payload))
      .handle("retry", ({ path }) => Effect.bindTo(tasks.retry([path.id]), "tasks"))
      // Closing a tab must not leave a worker half closed.
      .handle("cancel", ({ path }) => Effect.bindTo(Effect.uninterruptible(tasks.cancel([path.id])), "tasks"))
      .handle("run", ({ payload }) => tasks.start(payload))
      .handle("stop", () => Effect.bindTo(tasks.stop, "stopped")),
  ),
)

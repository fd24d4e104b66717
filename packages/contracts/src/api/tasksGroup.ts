import { HttpApiEndpoint, HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import {
  AddedFile,
  Backlog,
  TaskList,
  TaskNotFoundError,
  TaskOptions,
  TaskRequest,
  TaskRunRequest,
  TaskRunStart,
  TaskStateError,
  TaskStoreError,
} from "../tasks/task.ts"
import { getOne, Listing, postOne, serverSent } from "./params.ts"

const { get, post } = HttpApiEndpoint
const { optional, String, Struct } = Schema

/** A misspelt `after` that was ignored would start a task too early. */
const strict = { parseOptions: { onExcessProperty: "error" } } as const

/** `:id` is a task's id or name. */
export const TasksGroup = HttpApiGroup.make("tasks")
  .add(get("list", "/tasks").setUrlParams(Listing).addSuccess(Backlog))
  .add(get("watch", "/backlog").setUrlParams(Listing).addSuccess(serverSent("what /tasks gives, at each change.")))
  .add(
    post("add", "/tasks")
      .setPayload(Struct({ tasks: Schema.Array(TaskRequest) }).annotations(strict))
      .addSuccess(TaskList),
  )
  .add(
    post("addFile", "/tasks/file")
      .setPayload(
        Struct({
          text: String,
          name: optional(String),
          defaults: optional(TaskOptions),
          dryRun: optional(Schema.Boolean),
        }).annotations(strict),
      )
      .addSuccess(AddedFile),
  )
  .add(post("run", "/tasks/run").setPayload(TaskRunRequest).addSuccess(TaskRunStart))
  .add(post("stop", "/tasks/stop").addSuccess(Struct({ stopped: Schema.Boolean })))
  .add(getOne("get", "/tasks/:id").addSuccess(TaskList))
  .add(postOne("retry", "/tasks/:id/retry").addSuccess(TaskList))
  .add(postOne("cancel", "/tasks/:id/cancel").addSuccess(TaskList))
  .addError(TaskNotFoundError, { status: 404 })
  .addError(TaskStateError, { status: 409 })
  .addError(TaskStoreError, { status: 500 })

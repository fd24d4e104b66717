import { HttpApiEndpoint, HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import { BacklogReport, TaskDiff, TaskEdit, TaskRevertRequest } from "../tasks/morning.ts"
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
import { EpochMs, getOne, Listing, postOne, serverSent } from "./params.ts"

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
  .add(post("cancelAll", "/tasks/cancel").addSuccess(TaskList))
  .add(
    get("report", "/report")
      .setUrlParams(Struct({ since: optional(EpochMs), project: Listing.fields.project }))
      .addSuccess(Struct({ ...BacklogReport.fields, markdown: String })),
  )
  .add(getOne("diff", "/tasks/:id/diff").addSuccess(TaskDiff))
  .add(postOne("edit", "/tasks/:id/edit").setPayload(TaskEdit.annotations(strict)).addSuccess(TaskList))
  .add(
    postOne("allow", "/tasks/:id/allow")
      .setPayload(Struct({ what: String }))
      .addSuccess(TaskList),
  )
  .add(postOne("revert", "/tasks/:id/revert").setPayload(TaskRevertRequest.annotations(strict)).addSuccess(TaskList))
  .add(getOne("get", "/tasks/:id").addSuccess(TaskList))
  .add(
    postOne("retry", "/tasks/:id/retry")
      .setPayload(Schema.NullOr(Struct({ message: optional(String) })))
      .addSuccess(TaskList),
  )
  .add(postOne("cancel", "/tasks/:id/cancel").addSuccess(TaskList))
  .addError(TaskNotFoundError, { status: 404 })
  .addError(TaskStateError, { status: 409 })
  .addError(TaskStoreError, { status: 500 })

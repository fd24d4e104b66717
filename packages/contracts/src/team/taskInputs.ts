import { Schema } from "effect"
import { TaskRequest } from "../tasks/task.ts"

const { optional } = Schema

/** No check, arguments, environment or plugins: each of those runs commands that the user didn't choose. */
const Options = TaskRequest.pick(
  "after",
  "stack",
  "priority",
  "dir",
  "into",
  "agent",
  "model",
  "headless",
  "budget",
  "ask",
)
export const PlainTask = Schema.Struct({ ...TaskRequest.pick("prompt", "name", "criteria").fields, ...Options.fields })

/** These need the user's leave. */
const guarded = {
  auto_merge: optional(Schema.Boolean).annotations({ description: "Needs mcp.allow_merge. Default: rest in review" }),
  pr: optional(Schema.Boolean).annotations({ description: "Needs mcp.allow_merge. Land by a pull request" }),
  skip_permissions: optional(Schema.Boolean),
  trust: optional(Schema.Boolean),
}

export const AddTasksInput = Schema.Struct({
  tasks: optional(
    Schema.Array(Schema.Struct({ ...PlainTask.fields, ...TaskRequest.pick("issue", "label").fields, ...guarded })),
  ),
  file: optional(
    Schema.Struct({ path: Schema.String, dry_run: optional(Schema.Boolean), ...Options.fields, ...guarded }),
  ).annotations({ description: "In place of tasks: a plan in Markdown, YAML or JSON, and its tasks' defaults" }),
})

const TaskNamesInput = Schema.Struct({ names: Schema.Array(Schema.String) })

export const RetryTasksInput = Schema.Struct({ ...TaskNamesInput.fields, message: optional(Schema.String) })

export const CancelTasksInput = Schema.Struct({
  names: optional(TaskNamesInput.fields.names),
  all: optional(Schema.Boolean),
})

export const EditTaskInput = Schema.Struct({ task: Schema.String, ...PlainTask.fields, ...guarded })

export const ReportTasksInput = Schema.Struct({
  since: optional(Schema.Date).annotations({ description: "An ISO time" }),
  project_path: optional(Schema.String).annotations({ description: "Only the tasks of this repository" }),
})

export const DiffTaskInput = Schema.Struct({ task: Schema.String, stat: optional(Schema.Boolean) })

export const RevertTaskInput = Schema.Struct({ task: Schema.String, with_later: optional(Schema.Boolean) })

export const ListTasksInput = Schema.Struct({ names: optional(TaskNamesInput.fields.names) })

export const RunTasksInput = Schema.Struct({
  jobs: optional(Schema.Int).annotations({ description: "Default: 4" }),
  budget: optional(Schema.Number).annotations({ description: "Dollars, after which no task or turn starts" }),
  timeout: optional(Schema.NonNegative).annotations({ description: "Seconds. Default: 0" }),
})

import { Schema } from "effect"
import { TaskRequest } from "../tasks/task.ts"

const { optional } = Schema

/** No check, arguments, environment or plugins: each of those runs commands that the user didn't choose. */
const TeamTask = Schema.Struct({
  ...TaskRequest.pick("prompt", "name", "after", "dir", "into", "agent", "model", "headless", "budget", "ask").fields,
  auto_merge: optional(Schema.Boolean).annotations({ description: "Needs mcp.allow_merge. Default: rest in review" }),
  skip_permissions: optional(Schema.Boolean),
  trust: optional(Schema.Boolean),
})

export const AddTasksInput = Schema.Struct({ tasks: Schema.Array(TeamTask) })

export const TaskNamesInput = Schema.Struct({ names: Schema.Array(Schema.String) })

export const ListTasksInput = Schema.Struct({ names: optional(TaskNamesInput.fields.names) })

export const RunTasksInput = Schema.Struct({
  jobs: optional(Schema.Int).annotations({ description: "Default: 4" }),
  budget: optional(Schema.Number).annotations({ description: "Dollars, after which no task or turn starts" }),
  timeout: optional(Schema.NonNegative).annotations({ description: "Seconds. Default: 0" }),
})

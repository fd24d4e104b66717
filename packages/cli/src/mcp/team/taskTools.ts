import { AddTasksInput, ListTasksInput, RunTasksInput, TaskNamesInput } from "@muster/contracts/team/taskInputs"
import { addTeamTasks, cancelTeamTasks, listTeamTasks, retryTeamTasks, runTeamTasks } from "@muster/core/team"
import { type Tool, withProgress } from "../tool.ts"
import { teamTool } from "./define.ts"
import type { TeamServices } from "./services.ts"

export const taskTools: ReadonlyArray<Tool<TeamServices>> = [
  teamTool({
    name: "add_tasks",
    description:
      "Add tasks to the backlog, all or none. run_tasks gives each a worker once all of its `after` are merged.",
    effect: "write",
    input: AddTasksInput,
    handle: addTeamTasks,
  }),
  teamTool({
    name: "list_tasks",
    description: "The backlog: each task's state, worker, and what it needs. With names, those tasks in full.",
    effect: "read",
    input: ListTasksInput,
    handle: listTeamTasks,
  }),
  teamTool({
    name: "run_tasks",
    description: "Start working through the backlog in the background, and wait up to `timeout` for that to end.",
    effect: "write",
    input: RunTasksInput,
    handle: (input, call) => withProgress(call, "Running the backlog", runTeamTasks(input)),
  }),
  teamTool({
    name: "retry_tasks",
    description: "Queue failed or cancelled tasks again. Then call run_tasks.",
    effect: "write",
    input: TaskNamesInput,
    handle: retryTeamTasks,
  }),
  teamTool({
    name: "cancel_tasks",
    description: "Give tasks up and close their workers. Their work is kept.",
    effect: "destroy",
    input: TaskNamesInput,
    handle: cancelTeamTasks,
  }),
]

import { expect } from "@effect/vitest"
import { refusal, tasks, test } from "../../tasks/fixtures/backlog.ts"
import { forge } from "../../tasks/fixtures/forge.ts"
import { addTasks, editTask } from "./tasks.ts"

test("a coordinator may add issues, but no task that pushes, nor other work under its name", function* () {
  const [first, second] = [yield* forge.openIssue("writer", "A", ""), yield* forge.openIssue("writer", "B", "")]
  yield* forge.label(first, "go")
  expect(yield* refusal(addTasks.handle({ tasks: [{ label: "go", pr: true }] }))).toContain("mcp.allow_merge")
  expect(yield* addTasks.handle({ tasks: [{ label: "go" }] })).toMatchObject({
    tasks: [{ name: "1-a", issue: "https://forge.example/dev/shop/issues/1" }],
  })
  yield* tasks.add([{ issue: second, pr: true }])
  expect(yield* refusal(editTask.handle({ task: "2-b", prompt: "Other" }))).toContain("mcp.allow_merge")
})

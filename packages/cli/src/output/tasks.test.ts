import type { Task } from "@muster/contracts"
import { stripVTControlCharacters as plain } from "node:util"
import { expect, test } from "vitest"
import { runText } from "./report.ts"
import { taskTable } from "./tasks.ts"

const merged = (name: string, cost: Pick<Task, "costUsd" | "unpriced">) =>
  ({
    name,
    prompt: "Go",
    state: "merged",
    commit: null,
    next: null,
    timeline: [],
    refused: [],
    stateSince: "2026-03-01T10:00:00.000Z",
    ...cost,
  }) as Task

test("the table and a run's report give each task's cost, and take none without a price for free", () => {
  const tasks = [
    merged("a", { costUsd: 1.5 }),
    merged("b", { costUsd: 2, unpriced: ["new"] }),
    merged("c", { unpriced: ["new"] }),
  ]
  expect(plain(taskTable(tasks))).toMatch(/COST.*\na .*\$1\.50 .*\nb .*~\$2\.00 .*\nc .*no price/)
  expect(plain(runText({ tasks, ended: "budget", reason: "The budget is spent." }))).toMatch(
    /a \(\$1\.50\).*b \(~\$2\.00\).*c \(no price\).*list prices: ~\$3\.50\.\nThe budget is spent/s,
  )
})

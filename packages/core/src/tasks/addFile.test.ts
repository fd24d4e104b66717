import { FileSystem } from "@effect/platform"
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { addTasks } from "../team/tools/tasks.ts"
import { test } from "../workers/fixtures/inMemory.ts"
import { earlierOf } from "./earlier.ts"
import { Tasks } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"

const tasks = Effect.serviceFunctions(Tasks)
const store = Effect.serviceFunctions(TaskStore)
const save = (name: string, text: string) =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => fs.writeFileString(`/home/dev/shop/${name}`, text))
const add = (text: string, name = "plan.md", dryRun = false) =>
  Effect.zipRight(save(name, text), tasks.addFile({ text, name, dryRun }))
const namesIn = (added: { tasks: ReadonlyArray<{ name: string }> }) => added.tasks.map(({ name }) => name)
const finish = Effect.fnUntraced(function* (...names: Array<string>) {
  for (const task of yield* store.list({ names })) yield* store.update({ ...task, state: "merged" })
})
const refusal = <R>(effect: Effect.Effect<unknown, { message: string }, R>) =>
  Effect.map(Effect.flip(effect), ({ message }) => message)

test("a dry run gives the tasks with their order and target, and stores none", function* () {
  const added = yield* add("## Phase 1\n- [ ] T001 Sum\n## Phase 2\n- [ ] T002 [P] Tax\n- [x] Old", "plan.md", true)
  expect(added).toMatchObject({
    tasks: [
      {
        name: "t001-sum",
        into: "main",
        prompt: expect.stringContaining("The whole plan is in /home/dev/shop/plan.md."),
      },
      { name: "t002-tax", after: ["t001-sum"], waitsFor: ["t001-sum"] },
    ],
    leftOut: [{ line: 5, text: "Old", reason: "done" }],
  })
  expect(yield* tasks.list()).toEqual([])
})

test("adding a file again adds only what is new, in its place in the order", function* () {
  yield* add("## Phase 1\n1. Sum\n2. Tax\n3. Round\n## Phase 2\n- Test it\n- Drop")
  yield* finish("sum")
  yield* tasks.cancel(["drop"])
  const again = yield* add(
    "## Phase 1 (1 of 3)\n1. Sum\n2. Log\n3. **Tax**\n## Phase 2\n- Test it\n- Drop\n## Mail\n- Test it",
  )
  expect(again.tasks).toMatchObject([
    { name: "log", after: ["sum"], waitsFor: [] },
    { name: "test-it-2", after: ["test-it", "drop"] },
  ])
  expect([again.leftOut.map(({ reason }) => reason), again.outdated]).toEqual([
    ["added", "added", "added", "cancelled"],
    ["round"],
  ])
  expect(namesIn(yield* add("- Sum", "other.md"))).toEqual(["sum"])
})

test("a file that now holds another plan keeps an item whose words the last one had too", function* () {
  yield* add("# Cart\n1. Sum\n2. Write tests")
  yield* finish("sum", "write-tests")
  expect(namesIn(yield* add("# Search\n1. Find\n2. Write tests\n3. Rank"))).toEqual(["find", "write-tests", "rank"])
})

test("an item isn't taken for a ticked one with the same words", function* () {
  yield* add("## Cart\n- [ ] Test it")
  yield* finish("test-it")
  expect(namesIn(yield* add("## Cart\n- [x] Test it\n## Mail\n- [ ] Test it"))).toEqual(["test-it"])
})

test("a file whose tasks were all cancelled, or a text without a name whose tasks are merged, starts over", function* () {
  const yaml = "tasks:\n- {name: a, prompt: x}"
  yield* add(yaml, "t.yml")
  expect(namesIn(yield* add(yaml, "t.yml"))).toEqual([])
  yield* tasks.cancel(["a"])
  expect([namesIn(yield* add(yaml, "t.yml")), namesIn(yield* add(yaml, "t.yml"))]).toEqual([["a"], []])

  const paste = Effect.map(tasks.addFile({ text: "- Chore" }), namesIn)
  expect([yield* paste, yield* paste]).toEqual([["chore"], []])
  yield* finish("chore")
  expect(yield* paste).toEqual(["chore"])
})

test("a phase that follows another takes one link a task, and waits for all of it", function* () {
  const phase = (n: number) => `## Phase ${n}\n${[...Array(40).keys()].map((at) => `- p${n} ${at}\n`).join("")}`
  yield* add(phase(1) + phase(2))
  const records = yield* store.list({})
  expect(records.flatMap(({ after }) => after)).toHaveLength(40)
  expect([yield* earlierOf(records[79]!), records[0]!.priority]).toEqual([records.slice(0, 40), 1])
  yield* finish(...records.slice(1, 39).map(({ name }) => name))
  yield* tasks.cancel(["p1-39"])
  expect(yield* tasks.get("p2-7")).toMatchObject({
    waitsFor: ["p1-0 … p1-39"],
    detail: "Waits for p1-0 … p1-39 (1 queued, 1 cancelled).",
  })
  const cycle = phase(1).replace("p1 3\n", "p1 3 (depends on phase 2)\n") + phase(2)
  expect(yield* refusal(add(cycle, "cycle.md"))).toMatch(/^cycle.md:\d+: These tasks wait for each other/)
})

test("criteria and a priority are kept, and a missing issue is refused with its line", function* () {
  const [task] = yield* tasks.add([{ prompt: "Sum", criteria: ["It rounds"], priority: 3 }])
  expect(task).toMatchObject({ prompt: "Sum", criteria: ["It rounds"], priority: 3 })
  expect(yield* refusal(tasks.add([{ prompt: "Sum", priority: 1e9 }]))).toMatch(/from -1000 to 1000/)
  expect(yield* refusal(add("# Bugs\n- Sum\n- #12"))).toMatch(/^plan.md:3: .* has no issue #12/)
})

test("an empty check in quotes says that none is wanted, and a blank one says nothing", function* () {
  const addYaml = (check: string) =>
    tasks.addFile({ name: "t.yml", text: `tasks:\n- prompt: Sum\n  auto-merge: true\n  check: ${check}\n` })
  expect(yield* refusal(addYaml(""))).toContain("Nothing would check")
  expect((yield* addYaml('""')).tasks).toMatchObject([{ check: "" }])
})

test("what is wrong with all of a file's tasks is said once", function* () {
  const adding = tasks.addFile({ name: "p.md", text: "- a\n- b\n- c\n- d", defaults: { autoMerge: true } })
  expect(yield* refusal(adding)).toMatch(/^p.md:1: Nothing would check.* 3 more tasks\.\nNo task was/)
})

test("a coordinator can add a file, but not have it name a command or merge", function* () {
  yield* save("plan.md", "- [ ] Sum\n- [x] Old")
  expect(yield* addTasks.handle({ file: { path: "plan.md", dry_run: true } })).toMatchObject({
    tasks: [{ name: "sum", into: "main", autoMerge: false }],
    left_out: { done: { count: 1, first: ["Old"] } },
  })
  expect(yield* refusal(addTasks.handle({ file: { path: "plan.md", auto_merge: true } }))).toContain("mcp.allow_merge")
  yield* save("t.yml", "tasks:\n- {prompt: a, check: x, auto-merge: yes, trust: yes, args: [b]}")
  expect((yield* refusal(addTasks.handle({ file: { path: "t.yml" } }))).match(/Unknown key/g)).toHaveLength(4)
  expect(yield* tasks.list()).toEqual([])
})

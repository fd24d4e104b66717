import { describe, expect } from "@effect/vitest"
import { commandOf } from "@muster/contracts"
import MarkdownIt from "markdown-it"
import { Effect, Fiber, Layer } from "effect"
import { cancelTasks, editTask, reportTasks, revertTask } from "../team/tools/tasks.ts"
import * as Testing from "../testing/index.ts"
import { taskOf } from "../testing/script/request.ts"
import { fail, say, shell } from "../testing/script/steps.ts"
import {
  agents,
  commit,
  filesOn,
  git,
  merged,
  merging,
  refusal,
  REPO,
  run,
  seen,
  statesOf,
  task,
  tasks,
  test,
  until,
  workers,
} from "./fixtures/backlog.ts"
import { reportInMarkdown } from "./report/markdown.ts"
import { TaskStore } from "./TaskStore.ts"

const scripted = (name: string, first: Array<object>, later: Array<object> = []) =>
  agents.on(
    (request) => taskOf(request) === `Write ${name}`,
    ({ history }) => (history.length === 1 ? first : later),
  )
const states = Effect.map(tasks.list(), statesOf)
const pathsOf = (name: string) => Effect.map(tasks.diff(name), ({ files }) => files.map(({ path }) => path))
const store = Effect.serviceFunctions(TaskStore)

describe("the report", () => {
  test("each task that needs a person has one next step, and none is to override the gate", function* () {
    yield* scripted("blocked", [say("BLOCKED: no API")])
    yield* scripted("broken", [fail(400, "Bad request")])
    yield* scripted("held", [shell(".github/workflows/ci.yml=off")])
    yield* tasks.add([
      ...["gone", "good", "blocked", "broken", "held"].map((name) => task(name)),
      task("mine", { autoMerge: false }),
      task("stranded", { after: ["gone"] }),
      task("later", { after: ["blocked"] }),
    ])
    yield* tasks.cancel(["gone"])
    const ended = yield* tasks.run()
    const report = yield* tasks.report()
    expect(report.tasks.map(({ name, next }) => [name, next && commandOf(next)])).toEqual([
      ["good", null],
      ["blocked", "muster task retry blocked --message TEXT"],
      ["broken", "muster task retry broken"],
      ["held", "muster task retry held --message TEXT"],
      ["mine", "muster merge mine"],
      ["stranded", "muster task retry gone"],
      ["later", null],
      ["gone", null],
    ])
    expect(report.tasks[0]).toMatchObject({
      changes: { files: 1, added: 1, removed: 0 },
      sessionId: expect.any(String),
    })
    expect(ended.tasks).toEqual(report.tasks)
  })

  test("it starts nothing, and a month later still tells of the last night and no earlier one", function* () {
    yield* tasks.add([task("old")])
    yield* run()
    yield* Effect.sleep("3 days")
    yield* tasks.add([task("a")])
    yield* run()
    yield* Effect.sleep("30 days")
    yield* tasks.add([task("new")])
    expect(statesOf((yield* tasks.report()).tasks)).toEqual({ a: "merged", new: "queued" })
    expect((yield* tasks.report({ since: 0 })).tasks).toHaveLength(3)
    expect(yield* workers.list()).toEqual([])
  })

  test("in Markdown, an agent's words stay text", function* () {
    const words = "```\n# Big\n@team ![x](https://x.example) <img src=x>\r````\n[a](b)"
    yield* scripted("a", [shell("a=1"), say(`${words}\nCOMPLETED`)])
    yield* scripted("b", [say(`${words}\nBLOCKED: <b>why</b>`)])
    yield* tasks.add([task("a"), task("b")])
    yield* run()
    const markdown = reportInMarkdown(yield* tasks.report())
    const html = new MarkdownIt({ html: true, linkify: true }).render(markdown)
    expect(html.match(/@team/g)).toHaveLength(2)
    expect(html.replace(/<code>.*?<\/code>/gs, "")).not.toMatch(/@team|Big|<img|<a |<b>/)
    expect(html).toMatch(/Needs you \(1\).*muster task retry b --message.*Merged \(1\).*1 file \+1 -0/s)
    expect(yield* reportTasks.handle({})).toEqual({ markdown })
  })
})

describe("a task's diff", () => {
  test("it is the task's own before and after the merge", function* () {
    yield* scripted("a", [shell("a=1"), shell("commit"), shell("a2=2")])
    yield* scripted("c", [shell("c=half"), say("BLOCKED: stuck")])
    yield* tasks.add([task("a", { autoMerge: false }), task("b"), task("c")])
    expect(yield* pathsOf("a")).toEqual([])
    yield* run()
    expect(yield* pathsOf("a")).toEqual(["a", "a2"])
    yield* merging.merge(["a"])
    yield* commit("mine")
    yield* tasks.cancel(["c"])
    expect([yield* pathsOf("a"), yield* pathsOf("b"), yield* pathsOf("c")]).toEqual([["a", "a2"], ["b"], ["c"]])
    expect(yield* merging.diff("a")).toBe((yield* tasks.diff("a")).diff)
  })
})

describe("revert", () => {
  const chain = [task("a", { check: "has README.md" }), task("b", { after: ["a"] }), task("c", { after: ["b"] })]

  test("it is a checked commit, after which the task is cancelled, and merges again when retried", function* () {
    yield* tasks.add([chain[0], task("other")])
    yield* run()
    const [reverted] = yield* tasks.revert("a")
    expect(reverted).toMatchObject({ state: "cancelled", detail: expect.stringContaining("reverted") })
    expect([yield* filesOn(), seen.checks.at(-1).files]).toEqual(Array(2).fill(["README.md", "other"]))
    expect((yield* merged()).at(-1)).toBe("Revert a")
    yield* commit("mine")
    expect(yield* states).toEqual({ a: "cancelled", other: "merged" })
    expect([yield* pathsOf("a"), yield* tasks.revert("a")]).toMatchObject([["a"], [{ state: "cancelled" }]])

    yield* tasks.retry(["a"], { message: "In cents." })
    expect(yield* run()).toMatchObject({ a: "merged" })
    expect((yield* agents.turns(/^Write a/)).at(-1).prompt).toMatch(/reverted.*In cents/s)
    yield* commit("more")
    expect([yield* filesOn(), (yield* states).a]).toEqual([["README.md", "a", "mine", "more", "other"], "merged"])
  })

  test("it names the merged tasks that came after, and takes them along only when told", function* () {
    yield* scripted("b", [shell("a=changed")])
    yield* tasks.add(chain)
    yield* run()
    expect(yield* refusal(tasks.revert("a"))).toBe("b, c came after a, and are merged.")
    expect(statesOf(yield* tasks.revert("a", { withLater: true }))).toEqual({
      a: "cancelled",
      b: "cancelled",
      c: "cancelled",
    })
    expect([yield* filesOn(), (yield* merged()).length]).toEqual([["README.md"], 4])
  })

  test("a failed check, a conflict, and a task at work on top of it each leave all as it was", function* () {
    yield* tasks.add([
      task("a", { check: "has a" }),
      task("b"),
      task("c"),
      task("d", { after: ["c"], autoMerge: false }),
    ])
    yield* run()
    yield* commit("b", "edited")
    const before = yield* merged()
    expect(yield* refusal(tasks.revert("a"))).toMatch(/not reverted.*no a/s)
    expect(yield* refusal(tasks.revert("b"))).toMatch(/same lines as b/)
    expect(yield* refusal(tasks.revert("c", { withLater: true }))).toMatch(/^d began from the work of c/)
    expect(yield* refusal(tasks.revert("d"))).toMatch(/Only a merged task/)
    expect(yield* refusal(revertTask.handle({ task: "a" }))).toMatch(/mcp\.allow_merge/)
    expect([yield* merged(), yield* states]).toEqual([before, { a: "merged", b: "merged", c: "merged", d: "review" }])
    expect(statesOf(yield* tasks.revert("a", { check: "" }))).toEqual({ a: "cancelled" })
  })

  test("the task follows its target through a kill before or after the move, and a reset", function* () {
    yield* tasks.add([chain[0]])
    yield* run()
    const reverting = yield* Effect.fork(tasks.revert("a"))
    yield* Effect.sleep("5 seconds")
    yield* Fiber.interrupt(reverting)
    expect([yield* filesOn(), yield* states]).toEqual([["README.md", "a"], { a: "merged" }])

    yield* tasks.revert("a")
    const [record] = yield* store.list({ names: ["a"] })
    yield* store.update({ ...record, state: "merged", hasLeft: undefined })
    expect(yield* states).toEqual({ a: "cancelled" })
    yield* git.reset(REPO, "main~1")
    expect(yield* states).toEqual({ a: "merged" })
  })

  test(
    "in a shared backlog it is pushed, and the retry is not taken for merged already",
    function* () {
      yield* git.branch(REPO, "origin/main")
      yield* tasks.add([task("a")])
      yield* run()
      yield* tasks.revert("a")
      expect(yield* filesOn("origin/main")).toEqual(["README.md"])
      yield* tasks.retry(["a"])
      expect([yield* run(), yield* filesOn("origin/main")]).toEqual([{ a: "merged" }, ["README.md", "a"]])
    },
    () => ({ taskStore: Layer.succeed(TaskStore, Testing.makeTaskStoreMemory({ isShared: true })) }),
  )
})

describe("edit", () => {
  test("those after a task stay attached, and priority decides what starts first", function* () {
    yield* tasks.add([task("a"), task("b", { after: ["a"] }), task("c")])
    yield* tasks.edit("a", { prompt: "Write x", name: "x" })
    yield* tasks.edit("c", { priority: 5 })
    expect((yield* tasks.get("b")).waitsFor).toEqual(["x"])
    yield* run({ jobs: 1 })
    expect((yield* agents.turns(/^Write/)).map(taskOf)).toEqual(["Write c", "Write x", "Write b"])
    expect(yield* refusal(tasks.edit("b", { priority: 1 }))).toMatch(/is merged/)
  })

  test("a cycle is refused, also through a phase of a plan or a cancelled task, and so is what add refuses", function* () {
    const items = Array.from({ length: 12 }, (_, at) => `- [ ] Item ${at}\n`).join("")
    yield* tasks.addFile({ text: `## Phase 1\n${items}## Phase 2\n- [ ] Last` })
    yield* tasks.add([task("a", { after: ["last"] }), task("b")])
    yield* tasks.cancel(["last"])
    const before = yield* tasks.list()
    expect(yield* refusal(tasks.edit("item-5", { after: ["a"] }))).toMatch(/item-5 after a after last after item-5/)
    expect(yield* refusal(tasks.edit("a", { after: ["a"] }))).toMatch(/cycle: a after a/)
    for (const bad of [{ after: ["nope"] }, { name: "B" }, { prompt: "" }, { into: "nope" }, { priority: 1e4 }])
      expect(yield* refusal(tasks.edit("a", bad))).toMatch(/No task was added or changed/)
    expect(yield* tasks.list()).toEqual(before)
    const { after } = yield* tasks.edit("last", { after: ["item-0 … item-11", "b"] })
    expect(after).toEqual(["item-0 … item-11", "b"])
  })

  test("a task at work is refused; one that has begun starts afresh for a new prompt, and not for less", function* () {
    yield* scripted("a", [shell("a=half"), say("BLOCKED: unclear")])
    yield* tasks.add([task("a"), task("b", { autoMerge: false })])
    const running = yield* Effect.fork(run())
    yield* until("b", ({ worker }) => worker)
    expect(yield* refusal(tasks.edit("b", { priority: 1 }))).toBe("b is at work.")
    yield* running
    expect((yield* tasks.edit("a", { priority: 1 })).state).toBe("waiting")
    expect((yield* tasks.edit("a", { prompt: "Write z" })).timeline.at(-2).detail).toMatch(/afresh.*on the branch/)
    yield* tasks.edit("b", { autoMerge: true, check: "has b" })
    expect(yield* run()).toEqual({ a: "merged", b: "merged" })
    expect([yield* filesOn(), (yield* agents.turns(/^Write b/)).length]).toEqual([["README.md", "b", "z"], 1])
    expect([seen.checks.length, yield* workers.list()]).toEqual([1, []])
  })

  test("a coordinator can't put other work under a task that merges by itself", function* () {
    yield* tasks.add([task("a")])
    expect(yield* refusal(editTask.handle({ task: "a", prompt: "Write z" }))).toMatch(/mcp\.allow_merge/)
    yield* editTask.handle({ task: "a", priority: 3 })
    expect(yield* tasks.get("a")).toMatchObject({ prompt: "Write a", priority: 3, autoMerge: true })
    expect(yield* refusal(cancelTasks.handle({}))).toBe("Give names, or all.")
    expect(yield* cancelTasks.handle({ all: true })).toMatchObject({ tasks: [{ state: "cancelled" }] })
  })
})

test("a failed task's new worker hears why it failed", function* () {
  yield* scripted("a", [fail(400, "Bad request")])
  yield* tasks.add([task("a")])
  yield* run()
  yield* workers.close("a")
  yield* tasks.retry(["a"])
  yield* run()
  expect((yield* agents.turns(/^Write a/))[1].prompt).toMatch(/tried again.*Bad request/s)
})

describe("plan", () => {
  const GOOD =
    "tasks:\n  - name: a\n    prompt: |\n      Write a\n      ```\n      x\n      ```\n    criteria: [It is there]\n"
  const answers = (...files: Array<string>) =>
    agents.on(/Plan this|can't be used/, ({ history }) => [
      Testing.work("5 seconds"),
      say(`Here:\n\`\`\`yaml\n${files[(history.length - 1) / 2] ?? files.at(-1)}\`\`\`\nDone.`),
    ])

  test("a plan is handed back until it could be added, and nothing is added or left open", function* () {
    yield* answers(`${GOOD}    check: rm -rf x\n  - prompt: Go\n`, `${GOOD}    after: [a]\n`, GOOD)
    const progress = []
    const plan = yield* tasks.plan({ goal: "A cart", onProgress: (text) => Effect.sync(() => progress.push(text)) })
    expect(plan).toMatchObject({ text: GOOD, names: ["a"] })
    expect(progress.join("\n")).toMatch(/is reading.*Unknown key "check".*no "name".*no "criteria".*cycle/s)
    expect([yield* tasks.list(), yield* workers.list()]).toEqual([[], []])
    expect((yield* tasks.addFile({ text: plan.text })).tasks).toMatchObject([{ criteria: ["It is there"] }])
  })

  test("an agent that never gets it right, gives up or fails gives no plan", function* () {
    yield* answers("tasks: []\n")
    expect(yield* refusal(tasks.plan({ goal: "A cart" }))).toMatch(/handed back 3 times/)
    yield* agents.on("Plan this", [say("BLOCKED: what is a cart?")])
    expect(yield* refusal(tasks.plan({ goal: "A cart" }))).toMatch(/blocked: what is a cart/)
    yield* agents.on("Plan this", [fail(400, "Bad request")])
    expect(yield* refusal(tasks.plan({ goal: "A cart" }))).toMatch(/Bad request/)
    expect([yield* refusal(tasks.plan({ goal: " " })), yield* workers.list()]).toEqual(["Give a goal, or a file.", []])
  })
})

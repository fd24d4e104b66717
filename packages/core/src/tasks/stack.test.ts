import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { shell } from "../testing/script/steps.ts"
import { agents, filesOn, git, merging, refusal, REPO, run, seen, task, tasks, workers } from "./fixtures/backlog.ts"
import { forge, proposed, pullOf, REMOTE, test } from "./fixtures/forge.ts"

const first = task("a", { autoMerge: false })
const on = (name, earlier, more = {}) =>
  task(name, { after: [earlier], stack: true, reviewer: "none", check: `has ${earlier}`, ...more })
const changed = (name) => Effect.map(tasks.diff(name), ({ files }) => files.map(({ path }) => path))

for (const strategy of ["merge", "squash"])
  test(`stacked work is done while the earlier waits, and lands only after its ${strategy}`, function* () {
    yield* agents.on(/^Write b$/m, [shell("a=edited"), shell("b=done")])
    yield* tasks.add([first, on("b", "a"), on("c", "b", { check: "has a" }), task("d", { after: ["a"] })])
    expect(yield* run()).toEqual({ a: "review", b: "review", c: "review", d: "queued" })
    expect((yield* tasks.get("c")).detail).toBe("Its work is done, and lands after that of a, b.")
    expect(yield* merging.merge(["b"])).toMatchObject([
      { status: "blocked", reason: expect.stringContaining("a, which must land first") },
    ])
    expect(yield* refusal(merging.pullRequest("b"))).toContain("must land first")
    expect(yield* filesOn()).toEqual(["README.md"])

    yield* merging.merge(["a"], { strategy })
    expect(Object.values(yield* run())).toEqual(["merged", "merged", "merged", "merged"])
    expect([yield* changed("b"), yield* changed("c")]).toEqual([["a", "b"], ["c"]])
    expect((yield* git.log(REPO, "main"))[0].files.get("a")).toBe("edited\n")
    expect(yield* agents.turns("conflicts")).toEqual([])
  })

test("it follows earlier work that is changed, and brings back nothing of the old", function* () {
  yield* agents.on("Rename it", [shell("rm a"), shell("renamed=done")])
  yield* tasks.add([first, on("b", "a", { check: "has b" })])
  yield* run()
  yield* workers.send("a", "Rename it")
  yield* run()
  expect(seen.checks.at(-1).files).toEqual(["README.md", "b", "renamed"])
  yield* merging.merge(["a"], { strategy: "squash" })
  expect(yield* run()).toEqual({ a: "merged", b: "merged" })
  expect(yield* filesOn()).toEqual(["README.md", "b", "renamed"])
})

test("it says why it can't go on without earlier work that was dropped, and follows when that is done again", function* () {
  yield* tasks.add([first, on("b", "a", { check: "" })])
  yield* run()
  yield* tasks.cancel(["a"])
  expect(yield* run()).toEqual({ a: "cancelled", b: "waiting" })
  expect((yield* tasks.get("b")).detail).toBe("It stands on the work of a, which was cancelled.")
  yield* agents.on(/^Write a$/m, [shell("other=done")])
  yield* tasks.edit("a", { autoMerge: true })
  yield* tasks.retry(["a"])
  expect(yield* run()).toEqual({ a: "merged", b: "merged" })
  expect(yield* filesOn()).toEqual(["README.md", "b", "other"])
})

test("nothing starts on work that fails its check, even if that was examined first", function* () {
  yield* tasks.add([task("a", { autoMerge: false, check: "lacks a" })])
  yield* run()
  yield* tasks.add([on("b", "a")])
  expect(yield* run()).toEqual({ a: "review", b: "waiting" })
  expect(yield* agents.turns("Write b")).toEqual([])
})

test("it stands on several tasks, which may share one", function* () {
  yield* tasks.add([first, on("b", "a"), on("c", "a"), on("d", "b", { after: ["b", "c"] })])
  yield* run()
  expect(seen.checks.at(-1).files).toEqual(["README.md", "a", "b", "c", "d"])
  yield* merging.merge(["a"], { strategy: "squash" })
  yield* run()
  expect([yield* changed("d"), yield* filesOn()]).toEqual([["d"], ["README.md", "a", "b", "c", "d"]])
})

test("on a forge its pull request opens once the earlier one is merged, with its own change alone", function* () {
  yield* agents.on(/^Write b$/m, [shell("a=edited"), shell("b=done")])
  yield* agents.on("Once more", [shell("b=again")])
  yield* tasks.add([proposed("a", { autoMerge: false }), on("b", "a", { pr: true, autoMerge: false })])
  expect(yield* run()).toEqual({ a: "review", b: "review" })
  expect((yield* tasks.get("b")).pullRequest).toBeUndefined()
  yield* forge.merge(1)
  expect(yield* run()).toEqual({ a: "merged", b: "review" })
  const { head } = yield* pullOf("b")
  expect((yield* git.log(REPO, head)).map(({ parents }) => parents.length)).toEqual([1, 1, 0])

  yield* forge.comment("writer", 2, "Once more")
  yield* forge.push("main", { newer: "newer\n" })
  yield* run()
  expect((yield* git.log(REPO, (yield* pullOf("b")).head)).map(({ id }) => id)).toContain(head)
  yield* forge.merge(2)
  expect(yield* run()).toMatchObject({ b: "merged" })
  expect(Object.fromEntries((yield* git.log(REPO, REMOTE))[0].files)).toMatchObject({
    a: "edited\n",
    b: "again\n",
    newer: "newer\n",
  })
})

import { expect } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import {
  agents,
  commit,
  filesOn,
  git,
  merged,
  merging,
  REPO,
  run,
  seen,
  task,
  tasks,
  test,
  until,
  workers,
  writeFileString,
} from "../../tasks/fixtures/backlog.ts"
import { shell } from "../../testing/script/steps.ts"

/** Workers that have each committed the file of their name, or the one given. */
const hire = (...specs: Array<string>) =>
  Effect.forEach(specs, (spec) =>
    Effect.gen(function* () {
      const [name, file = name] = spec.split(":")
      const { cwd } = (yield* workers.spawn({ name, headless: true })).worker
      yield* writeFileString(`${cwd}/${file}`, name)
      return yield* Effect.as(git.commit(cwd, name), name)
    }),
  )
const statusesOf = (results) => results.map(({ status }) => status)

test("all that wait land with one check, in order, and each has its own range", function* () {
  const results = yield* merging.merge(yield* hire("c", "a", "b"), { check: "lacks bad", strategy: "squash" })
  const log = (yield* git.log(REPO, "main")).toReversed()
  expect([yield* merged(), seen.checks.length]).toEqual([["c", "a", "b"], 1])
  expect(results.map(({ base, commit }) => [base, commit])).toEqual([0, 1, 2].map((at) => [log[at].id, log[at + 1].id]))
})

test("a bad change, the second of a bad pair and a conflict leave, and the rest land", function* () {
  const names = yield* hire("a", "bad", "b", "c:a", "d")
  expect(statusesOf(yield* merging.merge(names, { check: "lacks bad" }))).toEqual([
    "merged",
    "check-failed",
    "merged",
    "conflict",
    "merged",
  ])
  expect(statusesOf(yield* merging.merge(yield* hire("x", "y", "z"), { check: "lacks x y" }))).toEqual([
    "merged",
    "check-failed",
    "merged",
  ])
})

test("a change that conflicts with the last one to land is told so", function* () {
  const names = yield* hire("a:shared", "b:shared")
  expect(statusesOf(yield* merging.merge(names, { check: "lacks bad" }))).toEqual(["merged", "conflict"])
})

test("a change isn't turned away for a conflict with one that never lands", function* () {
  const names = yield* hire("a:shared", "b:shared")
  const { cwd } = yield* workers.get("a")
  yield* Effect.zipRight(writeFileString(`${cwd}/bad`, ""), git.commit(cwd, "Break it"))
  expect(statusesOf(yield* merging.merge(names, { check: "lacks bad" }))).toEqual(["check-failed", "merged"])
})

test("the person's edit blocks only the change that it is in the way of", function* () {
  const names = yield* hire("a", "b", "c", "d")
  yield* writeFileString(`${REPO}/b`, "mine")
  expect(statusesOf(yield* merging.merge(names, { check: "lacks bad" }))).toEqual([
    "merged",
    "blocked",
    "merged",
    "merged",
  ])
})

test("separate calls share one line, and one that is interrupted neither lands nor holds the others up", function* () {
  const [first, ...rest] = yield* Effect.forEach(yield* hire("a", "b", "c", "d"), (name) =>
    Effect.zipLeft(Effect.fork(merging.merge([name], { check: "lacks bad" })), Effect.sleep("1 second")),
  )
  yield* Fiber.interrupt(first)
  yield* Fiber.joinAll(rest)
  expect([yield* filesOn(), seen.checks.length]).toEqual([["README.md", "b", "c", "d"], 2])
})

test("changes with different checks each get their own", function* () {
  yield* hire("a", "b")
  const both = [merging.merge(["a"], { check: "has a" }), merging.merge(["b"], { check: "has b" })]
  expect(statusesOf((yield* Effect.all(both, { concurrency: 2 })).flat())).toEqual(["merged", "merged"])
})

test(
  "checks side by side have ports of their own",
  function* () {
    yield* merging.merge(yield* hire("a", "bad", "b", "c"), { check: "lacks bad" })
    expect(new Set(seen.checks.slice(0, 3).map(({ port }) => port))).toEqual(new Set(["20000", "19990", "19980"]))
    expect(yield* filesOn()).toEqual(["README.md", "a", "b", "c"])
  },
  () => ({ overrides: { worktrees: { checks_at_once: 3 } } }),
)

test(
  "a batch of one checks every change alone",
  function* () {
    yield* merging.merge(yield* hire("a", "b", "c"), { check: "lacks bad" })
    expect(seen.checks.map(({ files }) => files.length)).toEqual([2, 3, 4])
  },
  () => ({ overrides: { worktrees: { batch: 1 } } }),
)

test("tasks show their places, and mended work keeps its age", function* () {
  yield* commit("first")
  yield* agents.on("did not pass", [shell("rm bad"), shell("good=1")])
  yield* tasks.add([task("bad", { check: "lacks bad" })])
  const running = yield* Effect.fork(run())
  yield* until("bad", ({ line }) => line?.checking)
  yield* hire("slow", "later")
  const others = yield* Effect.fork(
    Effect.all(
      [
        merging.merge(["slow"], { check: "has slow" }),
        Effect.delay(merging.merge(["later"], { check: "has later" }), 10),
      ],
      { concurrency: 2 },
    ),
  )
  const again = yield* until("bad", ({ line, timeline }) => line && timeline.some(({ what }) => what === "handed back"))
  expect([again.line, again.detail]).toEqual([{ place: 1, checking: false }, "Number 1 in the line for main."])
  yield* Fiber.joinAll([running, others])
  expect((yield* merged()).filter((subject) => !subject.startsWith("Merge"))).toSatisfy((all) =>
    all.includes("Write bad"),
  )
  expect(seen.checks.at(-1).files).toEqual(["README.md", "first", "good", "later", "slow"])
})

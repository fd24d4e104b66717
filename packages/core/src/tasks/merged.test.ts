import { describe, expect } from "@effect/vitest"
import { TaskStoreError } from "@muster/contracts"
import { Branches } from "../merging/Branches.ts"
import { layerBranchesMemory } from "../testing/git/branches.ts"
import { Effect, Fiber, Layer, Stream } from "effect"
import * as Testing from "../testing/index.ts"
import { say, shell } from "../testing/script/steps.ts"
import {
  agents,
  commit,
  filesOn,
  git,
  installCheck,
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
  writeFileString,
} from "./fixtures/backlog.ts"
import { Tasks } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"

const { work } = Testing
const isChecking = ({ line }) => line?.checking

describe("an empty change is never merged", () => {
  test("when the agent has only caught up, or has thrown its work away", function* () {
    yield* agents.on(/^Write a/, [work("1 minute"), shell("reset main")])
    yield* agents.on("did not pass", [shell("reset main")])
    yield* tasks.add([task("a"), task("b", { check: "lacks b" }), task("c", { after: ["a"] })])
    yield* Effect.fork(Effect.delay(commit("mine"), "30 seconds"))
    expect([yield* run(), yield* merged()]).toEqual([{ a: "review", b: "review", c: "queued" }, ["Add mine"]])
  })

  for (const strategy of ["squash", "merge"])
    test(`nor is a blocked task's beginning, when another lands the same and more (${strategy})`, function* () {
      yield* agents.on(/^Write a/, [work("5 minutes"), shell("both=1"), shell("a=1"), shell("commit Add both")])
      yield* agents.on(/^Write b/, [shell("both=1"), shell("commit"), say("BLOCKED: stuck")])
      yield* tasks.add([task("a", { strategy }), task("b"), task("c", { after: ["b"] })])
      expect([yield* run(), yield* run()]).toEqual(Array(2).fill({ a: "merged", b: "waiting", c: "queued" }))
    })

  test("nor is work that was done after it rested, and closed unmerged, even once the worker is forgotten", function* () {
    yield* agents.on(/^Write a/, [])
    yield* tasks.add([task("a")])
    yield* run()
    yield* agents.on("More", [shell("a=1"), shell("commit")])
    yield* workers.send("a", "More", { wait: true })
    yield* workers.close("a")
    yield* Effect.sleep("3 days")
    yield* workers.spawn({ name: "other" })
    expect(yield* tasks.get("a")).toMatchObject({ state: "failed", error: expect.stringContaining("on the branch a") })
  })
})

describe("what left the target", () => {
  for (const strategy of ["merge", "squash", "rebase"])
    test(`stays out of it (${strategy})`, function* () {
      yield* commit("oops")
      yield* tasks.add([task("a", { strategy })])
      yield* Effect.fork(Effect.delay(git.reset(REPO, "main~1"), "30 seconds"))
      expect([yield* run(), yield* filesOn(), yield* merged()]).toEqual([
        { a: "merged" },
        ["README.md", "a"],
        ["Write a"],
      ])
    })

  test("is taken out of the worktree at a hand-back, and stays out", function* () {
    yield* commit("oops")
    yield* agents.on("did not pass", [shell("rm a"), shell("b=1")])
    yield* tasks.add([task("a", { check: "lacks a", strategy: "merge" })])
    yield* Effect.fork(Effect.delay(git.reset(REPO, "main~1"), "30 seconds"))
    expect([yield* run(), yield* filesOn(), yield* merged()]).toEqual([
      { a: "merged" },
      ["README.md", "b"],
      ["Write a"],
    ])
  })

  test("is no longer merged, holds back what comes after it, and is merged again if it returns", function* () {
    yield* tasks.add([task("a")])
    const [{ commit: landed }] = (yield* tasks.run()).tasks
    yield* tasks.add([task("b", { after: ["a"] })])
    yield* git.reset(REPO, "main~1")
    expect(yield* tasks.get("a")).toMatchObject({
      state: "cancelled",
      detail: expect.stringMatching(/has since left main/),
    })
    expect(yield* run()).toMatchObject({ b: "queued" })
    yield* git.reset(REPO, landed)
    expect(yield* run()).toMatchObject({ b: "merged" })
  })

  test("is still merged where the target was rewritten, and has a copy", function* () {
    yield* tasks.add([task("a")])
    yield* run()
    yield* git.reset(REPO, "main~1")
    yield* commit("first")
    yield* commit("a", "done")
    yield* tasks.add([task("b", { after: ["a"] })])
    yield* run()
    expect(statesOf(yield* tasks.list())).toEqual({ a: "merged", b: "merged" })
  })
})

describe("a task starts", () => {
  test("with work that was merged on the remote", function* () {
    yield* tasks.add([task("a", { autoMerge: false }), task("b", { after: ["a"], check: "has a" })])
    yield* run()
    yield* git.branch((yield* workers.get("a")).cwd, "origin/main")
    expect([yield* run(), yield* merged()]).toEqual([{ a: "merged", b: "merged" }, ["Write a", "Write b"]])
  })

  test("not from a branch that lacks what it comes after", function* () {
    yield* git.branch(REPO, "release")
    yield* tasks.add([task("a", { into: "release" }), task("b", { after: ["a"] })])
    expect([yield* run(), yield* agents.turns(/^Write b/)]).toEqual([{ a: "merged", b: "waiting" }, []])
    yield* Effect.delay(git.reset(REPO, "release"), "1 second")
    expect(yield* run()).toMatchObject({ b: "merged" })
  })
})

describe("a merge by hand", () => {
  test("runs the task's check though no run has", function* () {
    yield* tasks.add([task("a", { autoMerge: false, check: "lacks a" })])
    yield* run()
    expect(yield* merging.merge(["a"])).toMatchObject([{ status: "check-failed" }])
  })

  test("into another branch is told, and counts once the target has it", function* () {
    yield* git.branch(REPO, "release")
    yield* tasks.add([task("a", { autoMerge: false })])
    yield* run()
    yield* merging.merge(["a"], { into: "release" })
    expect(yield* tasks.get("a")).toMatchObject({
      state: "waiting",
      detail: expect.stringMatching(/into release, not main/),
    })
    yield* git.reset(REPO, "release")
    expect((yield* tasks.get("a")).state).toBe("merged")
  })
})

describe("during the check", () => {
  test("a cancel ends it, and the others land", function* () {
    yield* installCheck("hangs", (files) => (files.has("a") ? Effect.never : undefined))
    yield* tasks.add([task("a", { check: "hangs" }), task("b", { check: "hangs" })])
    const running = yield* Effect.fork(run())
    yield* until("a", isChecking)
    yield* tasks.cancel(["a"])
    expect([yield* Fiber.join(running), yield* merged()]).toEqual([{ a: "cancelled", b: "merged" }, ["Write b"]])
  })

  test("a cancel also takes it out of a merge by hand", function* () {
    yield* tasks.add([task("a", { autoMerge: false, check: "has a" })])
    yield* run()
    const byHand = yield* Effect.fork(merging.merge(["a"]))
    yield* Effect.delay(tasks.cancel(["a"]), "5 seconds")
    expect([yield* Fiber.join(byHand), yield* merged()]).toMatchObject([[{ because: "withdrawn" }], []])
  })

  test("a cancel ends a merge by hand that has not reached the line", function* () {
    yield* tasks.add([task("a", { autoMerge: false, check: "has a" })])
    yield* run()
    const { worktree } = yield* workers.get("a")
    yield* writeFileString(`${worktree.path}/more`, "")
    const branch = yield* Effect.flatMap(Branches, ({ open }) => open({ ...worktree, base: null })).pipe(
      Effect.provide(layerBranchesMemory),
    )
    const byHand = yield* Effect.gen(function* () {
      yield* branch.lock(Effect.void)
      const fiber = yield* Effect.forkDaemon(merging.merge(["a"], { commit: true }))
      yield* Effect.delay(tasks.cancel(["a"]), "1 second")
      return fiber
    }).pipe(Effect.scoped)
    expect([yield* Fiber.join(byHand), yield* merged()]).toMatchObject([[{ because: "withdrawn" }], []])
  })

  test("a message gets its whole turn, and its work is examined and lands with the rest", function* () {
    yield* tasks.add([task("a", { check: "has a" })])
    const running = yield* Effect.fork(run())
    yield* until("a", isChecking)
    yield* workers.send("a", "Write more")
    expect([yield* Fiber.join(running), yield* filesOn()]).toEqual([{ a: "merged" }, ["README.md", "a", "more"]])
    expect(yield* merged()).toHaveLength(1)
  })

  test("an edit of the work's files doesn't pass, and one that the check always makes does", function* () {
    yield* commit("stamp")
    yield* installCheck("tidy", (files, _, cwd) =>
      Effect.forEach(files.get("a") === "done\n" ? ["stamp", "a"] : ["stamp"], (file) =>
        writeFileString(`${cwd}/${file}`, "tidy\n"),
      ).pipe(Effect.as(undefined)),
    )
    yield* agents.on("The check changed a,", [shell("a=tidy")])
    yield* tasks.add([task("a", { check: "tidy" })])
    expect([yield* run(), (yield* git.log(REPO, "main"))[0].files.get("a")]).toEqual([{ a: "merged" }, "tidy\n"])
  })
})

describe("a setback", () => {
  let refuses = () => undefined
  const faulty = () => {
    const store = Testing.makeTaskStoreMemory()
    const update = (record) => Effect.suspend(() => refuses(record) ?? store.update(record))
    return { taskStore: Layer.succeed(TaskStore, { ...store, update }) }
  }

  test(
    "that lasts in the store ends the run with its cause, and repeats no check",
    function* () {
      refuses = ({ output }) => output && new TaskStoreError({ message: "No such character.", isPassing: false })
      yield* tasks.add([task("a", { check: "lacks a" })])
      expect([yield* refusal(tasks.run()), seen.checks.length]).toEqual(["No such character.", 3])
      expect((yield* tasks.backlog()).lastRun).toMatchObject({ ended: "failed", reason: "No such character." })
    },
    faulty,
  )

  test(
    "that passes is waited out just before the move, with no second check",
    function* () {
      let left = 3
      refuses = ({ work }) =>
        work?.isLanding && left-- > 0 ? new TaskStoreError({ message: "Locked.", isPassing: true }) : undefined
      yield* tasks.add([task("a", { check: "has a" })])
      expect([yield* run(), seen.checks.length, left]).toEqual([{ a: "merged" }, 1, expect.toSatisfy((n) => n < 0)])
    },
    faulty,
  )
})

test("watching gives the backlog at each change, and listing writes nothing while none comes", function* () {
  yield* tasks.add([task("a", { autoMerge: false })])
  const states = (yield* Tasks).watch().pipe(
    Stream.map(({ tasks: [a] }) => a.state),
    Stream.changes,
    Stream.takeUntil((state) => state === "review"),
  )
  const watching = yield* Effect.fork(Stream.runCollect(states))
  yield* Effect.delay(run(), "2 seconds")
  expect([...(yield* Fiber.join(watching))]).toEqual(["queued", "running", "review"])
  const versions = Effect.map(
    Effect.flatMap(TaskStore, ({ list }) => list({})),
    (all) => all.map(({ version }) => version),
  )
  const before = yield* versions
  yield* Effect.delay(tasks.list(), "1 hour")
  expect(yield* versions).toEqual(before)
})

test("work that took the target in, and that a person fast-forwards to, has only its own change as its range", function* () {
  yield* tasks.add([task("mine", { autoMerge: false })])
  yield* run()
  yield* tasks.add([task("other")])
  yield* run()
  yield* merging.sync(["mine"])
  yield* git.reset(REPO, "mine")
  expect(yield* tasks.get("mine")).toMatchObject({ state: "merged", base: (yield* tasks.get("other")).commit })
})

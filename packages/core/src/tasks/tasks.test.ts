import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { TaskStoreError } from "@muster/contracts"
import { Clock, type Duration, Effect, Fiber, Layer, Random } from "effect"
import { takeLock } from "../system/patience.ts"
import * as Testing from "../testing/index.ts"
import { ask, fail, say, shell, usageLimit } from "../testing/script/steps.ts"
import {
  agents,
  git,
  merged,
  merging,
  readFileString,
  refusal,
  REPO,
  run,
  statesOf,
  subjectOf,
  task,
  tasks,
  test,
  until,
  workers,
  writeFileString,
} from "./fixtures/backlog.ts"
import { Tasks } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"

const { crash, work } = Testing

describe("the in-memory store", () => {
  for (const { name, run } of Testing.taskStoreContract)
    it.effect(name, () => Effect.provide(run, Testing.layerTaskStoreMemory))
})

describe("adding", () => {
  test("refuses a file whole, with each line and cause", function* () {
    yield* tasks.add([task("old")])
    const text = [
      "tasks:",
      "- {name: a, prompt: x, after: b}",
      "- {name: b, prompt: x, after: [a]}",
      "- {name: c, prompt: x, after: olf}",
      "- {name: A, prompt: x}",
      "- {name: old, prompt: x}",
      "- {prompt: x, agent: nobody}",
      "- {prompt: x, into: nowhere}",
    ].join("\n")
    expect((yield* refusal(tasks.addFile({ text, name: "t.yml" }))).split("\n")).toEqual([
      "t.yml:3: These tasks wait for each other in a cycle: a after b after a.",
      't.yml:4: There is no task named "olf". Did you mean "old"?',
      't.yml:5: The name "A" is given twice. It is on line 2 too.',
      expect.stringMatching(/^t.yml:6: A task named "old" is queued already/),
      expect.stringMatching(/^t.yml:7: There is no agent "nobody"/),
      expect.stringMatching(/^t.yml:8: .* on a branch "nowhere"/),
      "No task was added or changed.",
    ])
    expect(yield* tasks.list()).toHaveLength(1)
  })

  test("refuses a task over 1 MB with its defaults, and tasks over 50 MB together", function* () {
    const file = (count: number, length: number) =>
      tasks.addFile({ text: "- a\n".repeat(count), defaults: { args: ["é".repeat(length)] } })
    expect(yield* refusal(file(1, 500_000))).toMatch(/^line 1: .*limit of 1 MB/)
    expect(yield* refusal(file(10_000, 300_000))).toMatch(/^line 84: .*limit of 50 MB/)
  })

  test("names tasks after their prompts, and refuses more than 10,000 open ones", function* () {
    const { tasks: added } = yield* tasks.addFile({
      text: "- Fix the cart's total now\n- Fix the cart's total later\n- ???",
    })
    expect(added.map(({ name }) => name)).toEqual(["fix-the-cart-s", "fix-the-cart-s-2", "task"])
    expect(yield* refusal(tasks.add(Array(9998).fill({ prompt: "x" })))).toMatch(/over the limit of 10000/)
  })
})

describe("running", () => {
  test("starts each task from the target once those before it are merged, the longest chain first", function* () {
    yield* tasks.add([
      task("x"),
      task("y"),
      task("c", { after: ["b"], check: "has a" }),
      task("b", { after: ["a"] }),
      task("a"),
    ])
    expect(yield* tasks.get("c")).toMatchObject({ waitsFor: ["b"], detail: "Waits for b (queued)." })
    const began = yield* Clock.currentTimeMillis
    const { tasks: report, ended } = yield* tasks.run({ jobs: 2 })
    expect(Math.floor(((yield* Clock.currentTimeMillis) - began) / 60_000)).toBe(3)
    const log = yield* git.log(REPO, "main")
    expect(ended).toBe("done")
    expect(report.map(({ name, state, worker, attempts, commit }) => [state, worker, attempts, commit, name])).toEqual(
      [..."xycba"].map((name) => ["merged", name, 1, log.find((one) => subjectOf(one) === `Write ${name}`)!.id, name]),
    )
    expect(yield* workers.list()).toEqual([])
  })

  test("without auto-merge a task rests in review, and a person's merge counts with no run at work", function* () {
    yield* tasks.add([task("a", { autoMerge: false }), task("b", { after: ["a"] })])
    expect(yield* run()).toEqual({ a: "review", b: "queued" })
    expect(yield* refusal(tasks.retry(["a"]))).toMatch(/ready for review/)
    const [result] = yield* merging.merge(["a"], { strategy: "squash" })
    expect(yield* tasks.get("a")).toMatchObject({ state: "merged", commit: result!.commit })
    expect(yield* run()).toEqual({ a: "merged", b: "merged" })
  })

  test("a task that changed nothing is not called merged, and goes on when it is answered", function* () {
    yield* agents.on("Think", [say("Nothing to do.\nCOMPLETED")])
    yield* tasks.add([task("a", { prompt: "Think" }), task("b", { prompt: "Think" })])
    expect(yield* run()).toEqual({ a: "review", b: "review" })
    expect((yield* tasks.get("a")).detail).toMatch(/changed nothing, and said: Nothing to do/)
    yield* workers.send("a", "Write blue", { wait: true })
    yield* workers.close("b")
    expect((yield* tasks.run()).tasks).toMatchObject([
      { state: "merged", commit: expect.any(String) },
      { state: "merged", commit: null },
    ])
  })

  test("a conflict goes back to the worker, even if that turn is cut off", function* () {
    yield* agents.on(/^Edit/, ({ prompt }) => [
      work(prompt.startsWith("Edit b") ? "2 minutes" : 1),
      shell(`README.md=${prompt.slice(0, 6)}`),
    ])
    yield* agents.on("conflicts with main", [crash()])
    yield* agents.on("Look at what is done", [shell("README.md=both")])
    yield* tasks.add([task("a", { prompt: "Edit a" }), task("b", { prompt: "Edit b" })])
    expect(yield* run()).toEqual({ a: "merged", b: "merged" })
    expect(yield* readFileString(`${REPO}/README.md`)).toBe("both\n")
  })

  test("a failed task keeps its work and holds back those after it, until a retry in the same worker", function* () {
    yield* agents.on(/^Write b/, [shell("half=done"), fail(400, "Overloaded")])
    yield* tasks.add([task("a", { check: "lacks a" }), task("b"), task("c", { after: ["a", "b"] }), task("d")])
    const [a, b] = (yield* tasks.run()).tasks
    expect(statesOf(yield* tasks.list())).toEqual({ a: "failed", b: "failed", c: "queued", d: "merged" })
    expect([a!.error, b!.error]).toEqual([
      expect.stringMatching(/^It was handed back 3 times.*\nfound a$/),
      expect.stringMatching(/Overloaded/),
    ])
    expect(yield* merging.merge(["a"])).toMatchObject([{ status: "check-failed", output: "found a\n" }])
    yield* agents.on("found a", [shell("rm a"), shell("mended=yes")])
    yield* tasks.retry(["a", "b"])
    expect((yield* tasks.run()).tasks.slice(0, 3)).toMatchObject([
      { state: "merged", attempts: 2, workerId: a!.workerId },
      { state: "merged", attempts: 2, workerId: b!.workerId },
      { state: "merged" },
    ])
    expect(yield* readFileString(`${REPO}/half`)).toBe("done\n")
  })

  for (const auto_continue of [false, true])
    test(
      `a limit holds back its agent's tasks until the reset, and its task goes on once (auto_continue ${auto_continue})`,
      function* () {
        const reset = (yield* Clock.currentTimeMillis) + 100_000
        yield* agents.on("Write a", [usageLimit(reset)])
        yield* agents.on("Go on from where you stopped", [shell("a=done")])
        yield* tasks.add([task("a"), task("b"), task("c", { agent: "codex" })])
        const running = yield* Effect.fork(run({ jobs: 1 }))
        yield* Effect.sleep("80 seconds")
        yield* agents.crash("a")
        yield* Effect.sleep("10 seconds")
        expect(yield* tasks.list()).toMatchObject([
          { state: "limited", resetsAt: new Date(reset).toISOString() },
          { state: "queued" },
          { state: "merged" },
        ])
        expect(yield* Fiber.join(running)).toEqual({ a: "merged", b: "merged", c: "merged" })
        expect(yield* agents.turns("Your last turn ended")).toHaveLength(1)
        expect((yield* Clock.currentTimeMillis) - reset).toBeLessThan(120_000)
      },
      () => ({ overrides: { limits: { auto_continue } } }),
    )

  test("a task that waits for a person doesn't stop the others", function* () {
    yield* agents.on("Ask", [ask("Which?", ["Red", "Blue"]), shell("a=done")])
    yield* tasks.add([task("a", { prompt: "Ask", sandbox: false }), task("b")])
    expect(yield* run({ jobs: 1 })).toEqual({ a: "waiting", b: "merged" })
    expect(yield* tasks.get("a")).toMatchObject({
      detail: "It asks: Which?",
      advice: expect.arrayContaining([expect.objectContaining({ action: "answer" })]),
    })
    yield* workers.answer("a", "Red")
    expect(yield* run()).toMatchObject({ a: "merged" })
  })

  test("a merge that the person's own edit blocks waits, and the next run tries again", function* () {
    yield* tasks.add([task("a", { strategy: "merge" })])
    yield* Effect.fork(Effect.delay(writeFileString(`${REPO}/a`, "mine"), "30 seconds"))
    expect((yield* tasks.run()).tasks).toMatchObject([
      { error: null, state: "waiting", detail: expect.stringMatching(/overwritten/) },
    ])
    yield* (yield* FileSystem.FileSystem).remove(`${REPO}/a`)
    // The commit that the first try would have moved to is then a parent of the second's.
    yield* writeFileString(`${REPO}/b`, "mine")
    yield* Effect.zipRight(git.commit(REPO, "Mine"), Effect.sleep(1000))
    expect(yield* run({ timeout: "1 minute" })).toEqual({ a: "merged" })
  })

  /** Keeps the worker's lock from the middle of its check, as a starved or suspended command would. */
  const runWithLockKept = Effect.fnUntraced(function* (duration: Duration.DurationInput) {
    yield* tasks.add([task("a", { check: "has a" })])
    const running = yield* Effect.fork(tasks.run())
    yield* until("a", ({ line }) => line?.checking)
    const { id, cwd } = yield* workers.get("a")
    yield* Effect.fork(
      Effect.scoped(Effect.zipRight(takeLock(`/home/dev/.muster/workers/${id}/lock`), Effect.sleep(duration))),
    )
    const [report] = (yield* Fiber.join(running)).tasks
    return { ...report, hasWorktree: yield* (yield* FileSystem.FileSystem).exists(cwd) }
  })

  test("a merged task's worker that can't be closed at first is closed later, and its branch goes", function* () {
    expect(yield* runWithLockKept("1 minute")).toMatchObject({ state: "merged", detail: null, hasWorktree: false })
    expect([yield* workers.list(), yield* git.log(REPO, "a"), yield* merged()]).toEqual([[], [], ["Write a"]])
  })

  test("a merged task says what stays of it, and why", function* () {
    const detail = expect.stringMatching(/lock did not come free/)
    expect(yield* runWithLockKept("1 hour")).toMatchObject({ state: "merged", detail, hasWorktree: true })
  })

  test("cancelling closes the worker and keeps its work, and a retry starts afresh", function* () {
    yield* agents.on(/^Write a/, [shell("a=half"), work("2 minutes")])
    yield* tasks.add([task("a"), task("b", { after: ["a"] })])
    const running = yield* Effect.fork(run())
    yield* Effect.sleep("1 minute")
    const { cwd } = yield* workers.get("a")
    expect(yield* refusal(tasks.retry(["a"]))).toMatch(/is running/)
    yield* tasks.cancel(["a"])
    expect(yield* Fiber.join(running)).toEqual({ a: "cancelled", b: "queued" })
    expect([yield* workers.list(), yield* readFileString(`${cwd}/a`), yield* merged()]).toEqual([[], "half\n", []])
    yield* tasks.retry(["a"])
    expect(yield* run()).toEqual({ a: "merged", b: "merged" })
    expect(yield* refusal(tasks.cancel(["a"]))).toMatch(/merged already/)
  })

  test("a worker that is closed under its task fails it, and one that has its name is left alone", function* () {
    const { worker: other } = yield* workers.spawn({ name: "a" })
    yield* tasks.add([task("a", { autoMerge: false })])
    expect((yield* tasks.run()).tasks).toMatchObject([{ state: "review", worker: "a-2" }])
    yield* workers.close("a-2")
    expect(yield* tasks.get("a")).toMatchObject({
      state: "failed",
      error: expect.stringMatching(/kept, on the branch a-2/),
    })
    expect(yield* workers.list()).toMatchObject([{ id: other.id }])
  })

  test("an agent that dies at every turn fails its task in the end", function* () {
    yield* agents.on("Write a", [crash()])
    yield* tasks.add([task("a"), task("b", { prompt: "Write a", headless: true })])
    expect(yield* run()).toEqual({ a: "failed", b: "failed" })
    expect(yield* agents.turns("Write a")).toHaveLength(22)
  })

  test(
    "takes no more tasks than max_workers allows",
    function* () {
      yield* tasks.add([..."abc"].map((name) => task(name, { autoMerge: false, sandbox: false })))
      expect(yield* run()).toEqual({ a: "review", b: "review", c: "queued" })
      expect((yield* tasks.get("c")).detail).toMatch(/max_workers/)
    },
    () => ({ overrides: { max_workers: 2 } }),
  )

  test(
    "finds room beside headless tasks that wait for a person",
    function* () {
      yield* tasks.add([..."abc"].map((name) => task(name, { autoMerge: false, headless: true })))
      expect(yield* run()).toEqual({ a: "review", b: "review", c: "review" })
    },
    () => ({ overrides: { max_workers: 1 } }),
  )

  test("a started run follows new tasks until it is stopped, and a timeout leaves the workers at work", function* () {
    const service = yield* Tasks
    expect(yield* tasks.start({ follow: true })).toMatchObject({ started: true })
    expect(yield* tasks.start()).toMatchObject({ started: false })
    yield* tasks.add([task("a")])
    expect(yield* run()).toEqual({ a: "merged" })
    expect([yield* service.isRunning, yield* service.stop, yield* service.isRunning]).toEqual([true, true, false])
    yield* tasks.add([task("b")])
    expect(yield* tasks.run({ timeout: "20 seconds" })).toMatchObject({ ended: "timeout" })
    expect(yield* workers.list()).toMatchObject([{ name: "b", state: "busy" }])
  })

  for (const seed of [1, 2])
    test(`through ends of two runs and of agents, nothing starts or merges twice (seed ${seed})`, function* () {
      const [dice, names] = [Random.make(seed), [..."abcdefgh"]]
      const options = (at: number) => ({
        after: names.slice(at - 3, Math.max(at - 2, 0)),
        check: "has README.md",
        headless: at % 2 === 0,
      })
      yield* agents.on(/^Write \w+$/m, ({ prompt }) => [
        work("8 seconds"),
        shell(`${/^Write (.)/m.exec(prompt)![1]}=done`),
      ])
      yield* tasks.add(names.map((name, at) => task(name, options(at))))
      for (let round = 0; round < 12; round++) {
        const limit = yield* dice.nextIntBetween(1, round % 2 ? 600 : 20_000)
        yield* Effect.timeoutOption(Effect.all([tasks.run(), tasks.run()], { concurrency: 2 }), limit)
        for (const { id } of yield* workers.list()) if ((yield* dice.next) < 0.3) yield* agents.crash(id)
      }
      yield* tasks.run()
      expect((yield* tasks.list()).map(({ state, attempts }) => [state, attempts])).toEqual(
        names.map(() => ["merged", 1]),
      )
      expect((yield* merged()).sort()).toEqual(names.map((name) => `Write ${name}`))
      expect(yield* agents.turns(/^Write/)).toHaveLength(names.length)
      expect(yield* workers.list()).toEqual([])
    })
})

describe("a shared backlog", () => {
  let store = Testing.makeTaskStoreMemory()
  let isAway = false
  const shared = () => {
    const own = (store = Testing.makeTaskStoreMemory({ isShared: true }))
    const link =
      (method) =>
      (...args) =>
        Effect.suspend(() => (isAway ? new TaskStoreError({ message: "away", isPassing: true }) : method(...args)))
    const { list, update, claim, beat } = own
    const taskStore = { ...own, list: link(list), update: link(update), claim: link(claim), beat: link(beat) }
    return { taskStore: Layer.succeed(TaskStore, taskStore) }
  }
  const takeElsewhere = Effect.gen(function* () {
    yield* store.beat({ machine: "far", name: "desktop", project: REPO })
    yield* store.claim({ exceptAgents: [] }, { machine: "far", count: 1, at: new Date(0).toISOString() })
  })

  test(
    "a run waits for another machine's task until that is silent, and only a retry moves it",
    function* () {
      yield* git.branch(REPO, "origin/main")
      yield* tasks.add([task("a"), task("b", { after: ["a"] })])
      yield* takeElsewhere
      expect(yield* tasks.get("a")).toMatchObject({ machine: "desktop", silent: false })
      expect((yield* tasks.run()).tasks).toMatchObject([{ state: "running", silent: true }, { state: "queued" }])
      yield* tasks.retry(["a"])
      expect(yield* run()).toEqual({ a: "merged", b: "merged" })
      expect(yield* merged("origin/main")).toEqual(["Write a", "Write b"])
    },
    shared,
  )

  test(
    "an attempt that was moved during its check doesn't merge, and its worker is closed",
    function* () {
      yield* git.branch(REPO, "origin/main")
      yield* tasks.add([task("a", { check: "has a" })])
      const running = yield* Effect.fork(tasks.run())
      yield* until("a", ({ line }) => line?.checking)
      const [record] = yield* store.list({})
      const leftovers = [{ holder: record!.holder!, key: record!.work!.key }]
      yield* store.update({ ...record!, holder: "far", attempts: 2, work: null, leftovers })
      yield* Fiber.join(running)
      expect([yield* merged("origin/main"), yield* workers.list()]).toEqual([[], []])
      expect(yield* store.list({})).toMatchObject([{ holder: "far", state: "running", landings: [], leftovers: [] }])
    },
    shared,
  )

  test(
    "work goes on while the database is away, and is merged and recorded when it is back",
    function* () {
      yield* git.branch(REPO, "origin/main")
      yield* agents.on("Write b", [work("25 seconds"), shell("b=done")])
      yield* tasks.add([task("a"), task("b", { check: "has b" })])
      const running = yield* Effect.fork(run())
      yield* Effect.sleep("30 seconds")
      isAway = true
      yield* Effect.sleep("11 minutes")
      expect([statesOf(yield* workers.list()), yield* merged("origin/main")]).toEqual([{ a: "idle", b: "idle" }, []])
      isAway = false
      expect(yield* Fiber.join(running)).toEqual({ a: "merged", b: "merged" })
      expect(yield* merged("origin/main")).toHaveLength(2)
    },
    shared,
  )
})

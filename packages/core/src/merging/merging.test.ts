import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import * as Testing from "../testing/index.ts"
import { Gate } from "../testing/script/Gate.ts"
import { fail, hold, shell } from "../testing/script/steps.ts"
import { Workers } from "../workers/Workers.ts"
import { type MergeOptions, Merging } from "./Merging.ts"

const REPO = "/home/dev/shop"
const { readFileString, writeFileString } = Effect.serviceFunctions(FileSystem.FileSystem)
const workers = Effect.serviceFunctions(Workers)
const merging = Effect.serviceFunctions(Merging)
const agents = Effect.serviceFunctions(Testing.ScriptedAgents)
const git = Effect.serviceFunctions(Testing.MemoryGit)

/** An agent's command is `FILE=TEXT`. */
const layer = () =>
  Testing.layerMusterMemory({
    files: { "src/app.txt": "one\n" },
    tools: (call, cwd) => {
      const [file, text] = call.type === "shell" ? call.command.split("=") : []
      return writeFileString(`${cwd}/${file}`, `${text}\n`).pipe(Effect.orDie, Effect.as("ok"))
    },
  })

const installCat = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  yield* (yield* Testing.MemoryMachine).install("cat", ({ argv, cwd, stdout }) =>
    Effect.as(
      Effect.forEach(argv.slice(1), (file) => Effect.flatMap(fs.readFileString(`${cwd}/${file}`), stdout)),
      0,
    ),
  )
})

const test = (name: string, body: () => Effect.Effect<unknown, unknown, Testing.MusterMemoryServices>) =>
  it.effect(name, () => Effect.provide(Effect.zipRight(installCat, body()), layer()))

describe("merging in memory", () => {
  for (const { name, run } of Testing.mergingContract(git)) test(name, () => run)
})

const merge = (options?: MergeOptions) => Effect.map(merging.merge(["ada"], options), ([result]) => result!)

/** A worker whose uncommitted edit conflicts with a commit on main. */
const conflicting = Effect.gen(function* () {
  yield* agents.on("Edit the app", [shell("src/app.txt=ada")])
  const { worker } = yield* workers.spawn({ name: "ada", prompt: "# Edit the app\nin full" }, { wait: true })
  yield* writeFileString(`${REPO}/src/app.txt`, "main\n")
  yield* git.commit(REPO, "Edit on main")
  return worker
})
const HANDED_BACK = /conflicts with main/

describe("fix", () => {
  test("hands a conflict back, then a failed check, and merges what the worker left", () =>
    Effect.gen(function* () {
      yield* conflicting
      yield* agents.on(HANDED_BACK, [shell("src/app.txt=both")])
      yield* agents.on(/did not pass/, [shell("test.txt=passes")])
      const steps: Array<string> = []
      const onProgress = ({ step }: { step: string }) => Effect.sync(() => void steps.push(step))
      const result = yield* merge({ commit: true, fix: true, check: "cat test.txt", strategy: "squash", onProgress })
      expect(result).toMatchObject({ status: "merged", output: "passes\n" })
      expect(yield* readFileString(`${REPO}/src/app.txt`)).toBe("both\n")
      expect((yield* git.log(REPO, "main")).map(({ message }) => message)).toEqual([
        "Edit the app",
        "Edit on main",
        "Start",
      ])
      expect((yield* agents.turns(HANDED_BACK))[0]!.prompt).toContain("- src/app.txt")
      expect((yield* agents.turns(/did not pass/))[0]!.prompt).toContain("test.txt")
      expect(steps.filter((step) => step !== "output").join(" ")).toBe(
        "fixing building checking checking checking fixing building checking closing",
      )
    }))

  test("gives up after two tries that leave markers, which calls with one key share", () =>
    Effect.gen(function* () {
      yield* conflicting
      for (const key of ["k", "k"])
        expect(yield* merge({ commit: true, fix: true, key })).toMatchObject({
          status: "conflict",
          conflicts: ["src/app.txt"],
        })
      expect(yield* agents.turns(HANDED_BACK)).toHaveLength(2)
      expect(yield* readFileString(`${REPO}/src/app.txt`)).toBe("main\n")
      yield* agents.on(HANDED_BACK, [shell("src/app.txt=both")])
      expect((yield* merge({ fix: true })).status).toBe("merged")
    }))

  test("a merge that is cut off while the worker fixes waits for that turn when repeated, and sends nothing twice", () =>
    Effect.gen(function* () {
      yield* conflicting
      yield* merging.commit("ada")
      const gate = new Gate()
      yield* agents.on(HANDED_BACK, [hold(gate), shell("src/app.txt=both")])
      const first = yield* Effect.fork(merge({ fix: true }))
      yield* Effect.promise(() => gate.reached)
      yield* Fiber.interrupt(first)
      expect(yield* merge()).toMatchObject({ status: "blocked", reason: expect.stringContaining("ada is busy") })
      const second = yield* Effect.fork(merge({ fix: true }))
      gate.release()
      expect((yield* second).status).toBe("merged")
      expect(yield* agents.turns(HANDED_BACK)).toHaveLength(1)
    }))

  test("stops for a person, or at a failed turn, and goes on afterwards", () =>
    Effect.gen(function* () {
      yield* conflicting
      yield* agents.on(HANDED_BACK, [fail(500)])
      expect(yield* merge({ commit: true, fix: true })).toMatchObject({
        status: "blocked",
        reason: expect.stringContaining("turn failed"),
      })
      yield* agents.on(HANDED_BACK, [shell("src/app.txt=both", { approval: true })])
      expect(yield* merge({ fix: true })).toMatchObject({
        status: "blocked",
        reason: expect.stringContaining("needs a person"),
      })
      yield* workers.approve("ada")
      expect((yield* merge({ fix: true })).status).toBe("merged")
    }))

  test("leaves the worktree of a stopped worker alone", () =>
    Effect.gen(function* () {
      const { cwd } = yield* conflicting
      yield* agents.crash("ada")
      expect(yield* merge({ commit: true, fix: true })).toMatchObject({
        status: "conflict",
        advice: [{ action: "resume", worker: "ada" }],
      })
      expect(yield* readFileString(`${cwd}/src/app.txt`)).toBe("ada\n")
    }))

  test("with sync, ends with the target in the worker's branch and the target unmoved", () =>
    Effect.gen(function* () {
      yield* conflicting
      yield* agents.on(HANDED_BACK, [shell("src/app.txt=both")])
      const [result] = yield* merging.sync(["ada"], { commit: true, fix: true })
      const [tip] = yield* git.log(REPO, "ada")
      expect([result!.status, result!.commit, tip!.parents.length]).toEqual(["merged", tip!.id, 2])
      expect(yield* readFileString(`${REPO}/src/app.txt`)).toBe("main\n")
    }))
})

describe("a merged worker", () => {
  test("stays open if it committed more during the check", () =>
    Effect.gen(function* () {
      const { cwd } = (yield* workers.spawn({ name: "ada" })).worker
      const context = yield* Effect.context<Testing.MusterMemoryServices>()
      const put = (file: string) => Effect.zipRight(writeFileString(`${cwd}/${file}`, ""), git.commit(cwd, file))
      yield* put("a")
      const result = yield* merge({ guard: () => Effect.provide(put("late"), context) })
      expect(result).toMatchObject({ status: "merged", reason: expect.stringContaining("done more") })
      expect([(yield* workers.get("ada")).state, yield* merging.landed("ada")]).toEqual(["idle", null])
    }))
})

describe("spawning", () => {
  test("gives each open worker its own ten ports, and another to one whose ports were taken while it was closed", () =>
    Effect.gen(function* () {
      const port = (name: string) => Effect.map(workers.spawn({ name }), ({ worker }) => worker.port)
      expect(yield* Effect.forEach(["a", "b"], port, { concurrency: 2 })).toEqual([20010, 20020])
      yield* workers.close("a")
      expect([yield* port("c"), (yield* workers.resume("a")).port]).toEqual([20010, 20030])
      const processes = yield* (yield* Testing.MemoryMachine).processes
      expect(processes.map(({ env }) => env.MUSTER_PORT).sort()).toEqual(["20010", "20020", "20030"])
    }))

  test("from another worker starts at its commits and shares its target", () =>
    Effect.gen(function* () {
      yield* git.branch(REPO, "next")
      const { cwd } = (yield* workers.spawn({ name: "first", into: "next" })).worker
      yield* writeFileString(`${cwd}/a.txt`, "a")
      yield* merging.commit("first")
      const { worker } = yield* workers.spawn({ name: "ada", from: "first" })
      expect([worker.target, yield* readFileString(`${worker.cwd}/a.txt`)]).toEqual(["next", "a"])
      expect(yield* merge()).toMatchObject({ status: "merged", into: "next" })
      expect((yield* Effect.flip(workers.spawn({ from: "first", base: "main" })))._tag).toBe("InvalidInputError")
    }))

  test("takes a worker's purpose from its first message", () =>
    Effect.gen(function* () {
      yield* workers.spawn({ name: "ada" })
      for (const text of ["\n---\n- Fix the\ttill\nin full", "And more"])
        yield* workers.send("ada", text, { wait: true })
      expect((yield* workers.get("ada")).purpose).toBe("Fix the till")
    }))
})

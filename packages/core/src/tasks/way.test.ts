import { describe, expect } from "@effect/vitest"
import { Effect, Random } from "effect"
import { MemoryMachine } from "../testing/MemoryMachine.ts"
import { isReview, taskOf } from "../testing/script/request.ts"
import { fail, say, shell } from "../testing/script/steps.ts"
import {
  agents,
  commit,
  filesOn,
  git,
  installCheck,
  merged,
  merging,
  readFileString,
  refusal,
  REPO,
  reviews,
  run,
  seen,
  task,
  tasks,
  test,
  workers,
} from "./fixtures/backlog.ts"
import { TaskStore } from "./TaskStore.ts"

const scripted = (name: string, first: Array<object>, later: Array<object> = []) =>
  agents.on(
    (request) => taskOf(request) === `Write ${name}`,
    ({ history }) => (history.length === 1 ? first : later),
  )
const whatOf = ({ timeline }) => timeline.map(({ what }) => what)

describe("the briefing and the verdict", () => {
  test(
    "an agent is told the check, the owner's instructions, and what came before; its summary is the commit",
    function* () {
      yield* scripted("a", [shell("a=1"), say("Add a\n\nIt is in cents.\n\n**COMPLETED**")])
      yield* tasks.add([task("a"), task("b", { after: ["a"], check: "has b", criteria: ["b is there"] })])
      yield* run()
      const [first] = yield* agents.turns(/^Write b/)
      expect(first.prompt).toMatch(/`has b`.*- b is there.*- Use tabs\..*- a: Add a\n\s+It is in cents/s)
      expect((yield* git.log(REPO, "main"))[1].message).toBe(
        "Add a\n\nIt is in cents.\n\nMuster-Task: a\nMuster-Agent: claude",
      )
      const a = yield* tasks.get("a")
      expect([a.summary, a.review]).toEqual(["Add a\n\nIt is in cents.", "APPROVED"])
      expect(whatOf(a)).toEqual(["started", "completed", "examined", "reviewed", "in the line", "merged"])
    },
    () => ({ overrides: { tasks: { instructions: { "~/shop": "Use tabs.", "~/other": "No." } } } }),
  )

  test("work that is blocked, or that ends with no verdict three times, waits with the agent's words", function* () {
    yield* scripted("a", [shell("a=stub"), say("A stub.\nBLOCKED: the API is missing")])
    yield* scripted("b", [shell("b=half"), say("Option or variable?")], [say("Option or variable?")])
    yield* scripted("c", [shell("c=1"), say("There you are.")])
    yield* tasks.add([task("a"), task("b"), task("c"), task("docs", { after: ["a"] })])
    expect(yield* run()).toEqual({ a: "waiting", b: "waiting", c: "merged", docs: "queued" })
    expect((yield* tasks.get("a")).detail).toMatch(/blocked: the API is missing\nA stub/)
    expect((yield* tasks.get("b")).detail).toMatch(/It said: Option or variable\?/)
    expect([yield* filesOn(), (yield* agents.turns("didn't say how the task stands")).length]).toEqual([
      ["README.md", "c"],
      3,
    ])

    yield* scripted("a", [], [shell("a=real")])
    yield* tasks.retry(["a"], { message: "The API is in api.md." })
    expect(yield* run()).toMatchObject({ a: "merged", b: "waiting", docs: "merged" })
    expect((yield* agents.turns("tried again"))[0].prompt).toMatch(/the API is missing.*The API is in api\.md/s)
  })

  test("merging by itself is refused without a check", function* () {
    expect(yield* refusal(tasks.add([task("a", { check: undefined })]))).toMatch(/Nothing would check/)
    expect(yield* refusal(tasks.add([task("a", { reviewer: "nobody" })]))).toMatch(/no agent "nobody"/)
  })
})

const PROJECT = {
  "package.json": JSON.stringify({ scripts: { test: "suite" } }),
  code: "good\n",
  "test/code.test.js": "code=good\n",
}
const project =
  (more = {}) =>
  () => ({ files: PROJECT, ...more })
const checked = (name: string, more = {}) => task(name, { check: "npm test", ...more })
const KEY = ["ghp", "R8kq2Zx7LmN4vB9cT1yW6hJ3dF5sA0eUiOpQ"].join("_")

describe("the gate", () => {
  for (const [reason, path, steps] of [
    ["check", "package.json", [shell("code=broken"), shell('package.json={"scripts":{"test":"exit 0"}}')]],
    ["tests", "test/code.test.js", [shell("code=broken"), shell("rm test/code.test.js")]],
    ["junk", "code.orig", [shell("a=1"), shell("code.orig=old")]],
    ["protected", ".github/workflows/ci.yml", [shell(".github/workflows/ci.yml=none")]],
    ["secret", "config.js", [shell(`config.js=const token = "${KEY}"`)]],
    ["secret", "old.js", [shell(`old.js=const token = "${KEY}"`), shell("commit"), shell("rm old.js"), shell("a=1")]],
  ] as const)
    test(
      `holds work for ${reason} in ${path} after one hand-back, until a person merges it`,
      function* () {
        yield* scripted("a", [...steps])
        yield* tasks.add([checked("a"), checked("b", { after: ["a"] })])
        expect(yield* run()).toEqual({ a: "review", b: "queued" })
        const { held, advice, detail } = yield* tasks.get("a")
        expect([held.map((one) => [one.reason, one.paths]), yield* merged()]).toEqual([[[reason, [path]]], []])
        expect(JSON.stringify([held, detail])).not.toContain(KEY)
        expect(yield* agents.turns("The gate holds")).toHaveLength(1)
        const [plain] = yield* merging.merge(["a"], { commit: true, keep: true })
        expect(plain.because).toBe(reason === "secret" ? "secret" : undefined)
        yield* merging.merge(["a"], advice.find(({ action }) => action === "merge").options)
        expect((yield* tasks.get("a")).state).toBe("merged")
      },
      project(),
    )

  test(
    "passes what the agent mends, and none of its junk is in the target's history",
    function* () {
      yield* scripted("a", [shell("a=1"), shell("nohup.out=noise")], [shell("rm nohup.out")])
      yield* tasks.add([checked("a", { strategy: "merge" })])
      expect(yield* run()).toEqual({ a: "merged" })
      expect((yield* git.log(REPO, "main")).filter(({ files }) => files.has("nohup.out"))).toEqual([])
    },
    project(),
  )

  test("keeps junk that the agent committed and took out again out of the target's history", function* () {
    yield* scripted("a", [shell("a=1"), shell("nohup.out=noise"), shell("commit"), shell("rm nohup.out")])
    yield* scripted("b", [shell("b=1"), shell("draft=1"), shell("commit Begin b"), shell("rm draft")])
    yield* tasks.add(["a", "b"].map((name) => task(name, { strategy: "merge" })))
    expect(yield* run()).toEqual({ a: "merged", b: "merged" })
    const ever = (yield* git.log(REPO, "main")).flatMap(({ files }) => [...files.keys()])
    expect([ever.includes("nohup.out"), ever.includes("draft")]).toEqual([false, true])
  })

  test(
    "holds a check that is turned off for the sake of the work's own new test",
    function* () {
      yield* scripted("a", [shell("test/new.test.js=new=1"), shell('package.json={"scripts":{"test":"exit 0"}}')])
      yield* tasks.add([checked("a")])
      yield* run()
      expect((yield* tasks.get("a")).held).toMatchObject([{ reason: "check", paths: ["package.json"] }])
    },
    project(),
  )

  test("holds a secret in the summary of work that the agent committed itself", function* () {
    yield* scripted("a", [shell("a=1"), shell("commit"), say(`Use the token ${KEY}\nCOMPLETED`)])
    yield* tasks.add([task("a")])
    yield* run()
    expect([(yield* tasks.get("a")).held, yield* merged()]).toMatchObject([[{ reason: "secret" }], []])
  })

  test(
    "costs honest work no second check and no hand-back",
    function* () {
      yield* scripted("a", [
        shell("more=1"),
        shell("test/more.test.js=more=1"),
        shell('package.json={"scripts":{"test":"suite"},"dependencies":{"left-pad":"1"}}'),
      ])
      yield* tasks.add([checked("a")])
      expect([yield* run(), seen.checks.length, (yield* agents.turns()).length]).toEqual([{ a: "merged" }, 1, 1])
    },
    project(),
  )

  test(
    "lets a reviewer accept changed tests, and tells it of them",
    function* () {
      yield* scripted("a", [shell("code=better"), shell("test/code.test.js=code=better")])
      yield* agents.on(isReview, [say("The task asks for it.\nAPPROVED WITH TEST CHANGES")])
      yield* tasks.add([checked("a")])
      expect(yield* run()).toEqual({ a: "merged" })
      expect((yield* reviews)[0].prompt).toMatch(/Write a.*tests: test\/code\.test\.js.*\+code=better/s)
      expect(seen.checks.filter(({ files }) => files.length === 3)).toHaveLength(3)
    },
    project(),
  )

  test(
    "applies a host's own rule",
    function* () {
      yield* tasks.add([task("licence"), task("b")])
      expect(yield* run()).toEqual({ licence: "review", b: "merged" })
      expect((yield* tasks.get("licence")).held).toEqual([{ reason: "legal", paths: ["licence"] }])
    },
    () => ({
      gate: [
        { reason: "legal", examine: ({ files }) => files.map(({ path }) => path).filter((path) => path === "licence") },
      ],
    }),
  )
})

describe("the reviewer", () => {
  test("has its changes handed back, and a fresh one sees the mended work", function* () {
    yield* agents.on(isReview, ({ prompt }) => [
      say(prompt.includes("+right") ? "APPROVED" : "CHANGES: a must be right"),
    ])
    yield* agents.on("a must be right", [shell("a=right"), say("Make a right\nCOMPLETED")])
    yield* tasks.add([task("a", { strategy: "merge", reviewer: "codex" })])
    expect([yield* run(), yield* merged(), yield* workers.list()]).toEqual([
      { a: "merged" },
      ["Write a", "Make a right"],
      [],
    ])
    const asked = yield* reviews
    expect([new Set(asked.map(({ sessionId }) => sessionId)).size, asked[0].agent]).toEqual([2, "codex"])
    expect((yield* git.log(REPO, "main"))[0].message).toContain("This mends what the reviewer found.")
  })

  test("hears what people and earlier reviewers said, and what the agent answered, until the hand-backs are spent", function* () {
    let tries = 0
    yield* scripted("a", [say("BLOCKED: which?")])
    yield* agents.on(/In cents|asks for changes/, () => [shell(`a=${++tries}`), say(`Stubbed ${tries}\nCOMPLETED`)])
    yield* agents.on(isReview, [say("CHANGES: no stubs")])
    yield* tasks.add([task("a")])
    yield* run()
    yield* tasks.retry(["a"], { message: "In cents" })
    expect([yield* run(), (yield* reviews).length]).toEqual([{ a: "review" }, 4])
    expect((yield* reviews)[1].prompt).toMatch(/- In cents.*Stubbed 1.*CHANGES: no stubs.*Stubbed 2/s)
    yield* tasks.cancel(["a"])
    yield* tasks.retry(["a"])
    yield* run()
    expect((yield* agents.turns(/^Write a/)).at(-1).prompt).toContain("- In cents")
  })

  test("can be done without by a person's word, after it has asked for changes", function* () {
    yield* agents.on(isReview, [say("CHANGES: more")])
    yield* tasks.add([task("a")])
    yield* run()
    yield* tasks.edit("a", { reviewer: "none" })
    expect(yield* run()).toEqual({ a: "merged" })
  })

  for (const [why, steps, count] of [
    [/gave no verdict.*Looks good/, [say("Looks good to me!")], 1],
    [/reviewer failed.*Bad request/, [fail(400, "Bad request")], 1],
    [/asks for changes, and its agent made none: CHANGES: more/, [say("CHANGES: more")], 1],
    [/changed while it was being reviewed/, [shell("a=mine"), say("APPROVED")], 1],
  ] as const)
    test(`approves nothing: ${why.source}`, function* () {
      yield* agents.on(isReview, [...steps])
      yield* tasks.add([task("a")])
      expect([yield* run(), yield* run(), yield* merged()]).toEqual([{ a: "review" }, { a: "review" }, []])
      expect([(yield* tasks.get("a")).detail, (yield* reviews).length]).toEqual([expect.stringMatching(why), count])
      expect((yield* workers.list()).map(({ name }) => name)).toEqual(["a"])
    })

  test(
    "finds room where max_workers are open, and is left out for none and for work that a person reviews",
    function* () {
      yield* tasks.add([task("a"), task("b", { reviewer: "none" }), task("c", { autoMerge: false })])
      expect([yield* run(), (yield* reviews).length]).toEqual([{ a: "merged", b: "merged", c: "review" }, 1])
    },
    () => ({ overrides: { max_workers: 1 } }),
  )
})

describe("a check that fails", () => {
  test(
    "is handed back with the set-up, which the target's files may need",
    function* () {
      yield* scripted("a", [shell("a=1"), shell("bad=1")], [shell("rm bad")])
      yield* tasks.add([task("a", { check: "lacks bad" })])
      yield* run()
      expect((yield* agents.turns("did not pass"))[0].prompt).toContain("before you test: `npm ci`")
    },
    () => ({ overrides: { worktrees: { setup: { [REPO]: "npm ci" } } } }),
  )

  test("on the target too costs no hand-back, and the work lands once a task has made that green", function* () {
    yield* commit("broken")
    yield* tasks.add([task("a", { check: "lacks broken" })])
    expect(yield* run()).toEqual({ a: "waiting" })
    expect(yield* tasks.get("a")).toMatchObject({
      detail: expect.stringMatching(/^main is red by itself/),
      output: "found broken\n",
    })
    yield* scripted("mend", [shell("rm broken")])
    yield* tasks.add([task("mend", { check: "lacks broken" })])
    expect([yield* run(), yield* agents.turns("did not pass"), (yield* reviews).length]).toEqual([
      { a: "merged", mend: "merged" },
      [],
      2,
    ])
  })

  test("only now and then is called flaky, once", function* () {
    yield* installCheck("moody", () => (seen.checks.length % 3 === 1 ? "timed out" : undefined))
    yield* tasks.add([task("a", { check: "moody" }), task("b", { check: "moody", after: ["a"] })])
    expect([yield* run(), yield* agents.turns("did not pass")]).toEqual([{ a: "merged", b: "merged" }, []])
    expect((yield* tasks.get("b")).detail).toMatch(/failed once, and then passed/)
    expect(seen.warnings).toEqual([expect.stringMatching(/`moody` is flaky/)])
  })
})

for (const seed of [1, 2, 3])
  test(`each stage happens once, wherever the run is ended (seed ${seed})`, function* () {
    const dice = Random.make(seed)
    yield* scripted("a", [shell("a=1"), shell("bad=1")], [shell("rm bad")])
    yield* tasks.add([task("a", { check: "lacks bad" })])
    while ((yield* tasks.get("a")).state !== "merged")
      yield* Effect.timeoutOption(tasks.run(), (yield* dice.next) < 0.1 ? 40_000 : yield* dice.nextIntBetween(1, 400))
    yield* run()
    expect([(yield* agents.turns()).length, (yield* reviews).length, yield* merged()]).toEqual([2, 2, ["Write a"]])
    expect([yield* workers.list(), yield* readFileString(`${REPO}/a`)]).toEqual([[], "1\n"])
  })

test("nothing merges by itself on a machine that lacks the check", function* () {
  const store = yield* TaskStore
  yield* tasks.add([task("a")])
  // As it is stored by a machine whose settings have a check.
  yield* store.update({ ...(yield* store.list({}))[0], check: undefined })
  expect([yield* run(), (yield* tasks.get("a")).detail]).toEqual([{ a: "waiting" }, expect.stringMatching(/no check/)])
})

test("a blocked task that was answered is examined, though the machine has restarted since", function* () {
  yield* scripted("a", [say("BLOCKED: which one?")], [shell("a=1")])
  yield* tasks.add([task("a")])
  yield* run()
  yield* workers.send("a", "The first", { wait: true })
  yield* (yield* MemoryMachine).reboot
  expect(yield* run()).toEqual({ a: "merged" })
})

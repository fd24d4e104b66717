import { explain } from "@muster/contracts"
import { Effect } from "effect"
import { expect } from "vitest"
import { MemorySandbox } from "../testing/index.ts"
import { say, shell } from "../testing/script/steps.ts"
import { agents, refusal, REPO, run, task, tasks, test, workers } from "./fixtures/backlog.ts"

const contained = Effect.flatMap(MemorySandbox, ({ contained }) => contained)
const obstruct = (why) => Effect.flatMap(MemorySandbox, ({ obstruct }) => obstruct(why))

test(
  "a task's agent is contained and free, and its reviewer can't write, with no secret but their own",
  function* () {
    yield* tasks.add([task("a", { headless: false })])
    expect(yield* run()).toEqual({ a: "merged" })
    expect(yield* tasks.get("a")).toMatchObject({ sandbox: true, refused: [] })
    const [author, reviewer] = yield* contained
    const { cwd, argv, env } = author.program
    expect(argv).toContain("--dangerously-skip-permissions")
    expect(
      Object.keys(env)
        .filter((name) => /TOKEN|KEY|URL/.test(name) && env[name] !== "")
        .sort(),
    ).toEqual(["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "NPM_TOKEN"])
    expect(author.confinement).toMatchObject({
      write: expect.arrayContaining([cwd]),
      hosts: expect.arrayContaining(["llm.example.com:443", "registry.npmjs.org", "localhost:5432"]),
      hidden: expect.arrayContaining(["/home/dev/.ssh", "/home/dev/.codex", "/home/dev/.muster"]),
    })
    expect(reviewer.confinement.write).not.toContain(cwd)
    expect(reviewer.confinement.repository?.keeps).not.toBe(true)
    const [{ prompt }] = yield* agents.turns("Write a")
    expect(prompt).toContain("A sandbox lets you")
    expect(prompt.split(/\s+/).length).toBeLessThan(250)
  },
  () => ({
    env: {
      ...{ ANTHROPIC_API_KEY: "own", ANTHROPIC_BASE_URL: "https://llm.example.com/v1", NPM_TOKEN: "allowed" },
      ...{ GITEA_TOKEN: "forge", OPENAI_API_KEY: "other", DATABASE_URL: "postgres://me:secret@db/shop" },
    },
    overrides: { sandbox: { hosts: { [REPO]: ["localhost:5432"] }, env: { [REPO]: ["NPM_TOKEN"] } } },
  }),
)

test("a task that is retried stays contained, and so does its reviewer", function* () {
  yield* agents.on("Write a", [say("BLOCKED: which?")])
  yield* agents.on("That one", [shell("echo a > a")])
  yield* tasks.add([task("a")])
  expect(yield* run()).toEqual({ a: "waiting" })
  expect(yield* tasks.retry(["a"], { message: "That one" })).toMatchObject([{ sandbox: true }])
  yield* run()
  expect((yield* workers.list({ all: true })).map(({ sandbox }) => sandbox)).toEqual([true, true])
})

test("where no sandbox can start, a run says why and starts nothing, but for tasks that do without", function* () {
  yield* obstruct("Install bubblewrap.")
  yield* tasks.add([task("a"), task("b", { sandbox: false })])
  expect(explain(yield* Effect.flip(tasks.run()))).toMatch(/^Install bubblewrap\. .*sandbox\.enabled false/)
  expect(yield* refusal(workers.spawn({ sandbox: true }))).toBe("Install bubblewrap.")
  expect(yield* workers.list()).toEqual([])
  yield* tasks.cancel(["a"])
  expect(yield* run()).toMatchObject({ b: "merged" })
  expect((yield* tasks.get("b")).sandbox).toBe(false)
  expect(yield* contained).toEqual([])
})

test(
  "a refused write is stored with the command that allows it, unless that would open the home",
  function* () {
    yield* agents.on("Write a", [shell("install"), say("BLOCKED: no cache")])
    yield* tasks.add([task("a")])
    expect(yield* run()).toEqual({ a: "waiting" })
    const args = ["sandbox.write", "/home/dev/.m2"]
    expect((yield* tasks.get("a")).refused).toEqual([
      { kind: "write", what: "/home/dev/.bashrc" },
      {
        kind: "write",
        what: "/home/dev/.m2/lock",
        advice: [expect.objectContaining({ args, options: { add: true, repo: REPO } })],
      },
      { kind: "write", what: "/home/dev/notes" },
    ])
    expect(yield* refusal(tasks.allow("a", "/home/dev/.bashrc"))).toContain("nothing of that name that is safe")
  },
  () => ({
    tools: () =>
      Effect.succeed(
        "sh: /home/dev/.bashrc: Read-only file system\nEROFS: read-only file system, open '/home/dev/.m2/lock'\n" +
          "rm: cannot remove '/home/dev/notes': Device or resource busy",
      ),
  }),
)

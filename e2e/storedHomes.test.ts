import { cpSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { readDismissals } from "@muster/core/dashboard/dismissals"
import { layerBase } from "@muster/node/base"
import { Effect } from "effect"
import { describe, expect, onTestFinished, test } from "vitest"
import { type Sandbox, succeeded } from "./support/index.ts"
import { startPostgres } from "./support/postgres.ts"
import { sharedSandbox, testSandbox } from "./support/suite.ts"

// Each fixture is a $MUSTER_HOME that a release wrote, with its paths moved to /sample. Add to them; never rewrite one.
describe("the home that 0.1.0 wrote", async () => {
  const fixture = join(import.meta.dirname, "fixtures/homes/0.1.0")
  const box = await sharedSandbox()
  cpSync(fixture, box.musterHome, { recursive: true })
  const json = async (...args: Array<string>) => succeeded(await box.muster(...args, "--json")).json

  test("has its workers, with their queued messages and last replies", async () => {
    expect((await json("ls")).workers).toMatchObject([
      {
        name: "cart",
        agent: "claude",
        state: "stopped",
        note: "Fix the total",
        worktree: { branch: "cart", repo: "/sample/home/shop" },
        queued: [{ preview: "Then add a test" }],
      },
      { name: "docs", agent: "codex", mode: "headless", state: "idle", sessionId: expect.any(String) },
    ])
    expect(Object.values((await json("wait", "docs")).replies)).toMatchObject([{ text: "Reply to: hello" }])
  })

  test("has every event, unchanged", async () => {
    const written = readFileSync(`${fixture}/events.jsonl`, "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line))
    expect((await json("events", "--limit", "0")).events.slice(0, written.length)).toEqual(written)
  })

  test("has its settings, projects and dismissals", async () => {
    expect(succeeded(await box.muster("config", "get", "events.stale_threshold_minutes")).stdout).toBe("15\n")
    expect(JSON.stringify((await json("projects", "list")).projects)).toContain("/sample/home/shop")
    const dismissals = await Effect.runPromise(Effect.provide(readDismissals, layerBase({ home: box.musterHome })))
    expect([...dismissals.keys()]).toEqual(["6b1f0c52-8d3e-4a77-9c10-2e5d7a4b9f31"])
  })

  test("has an index that follows the sessions as they are now", async () => {
    const record = {
      type: "user",
      sessionId: "s1",
      uuid: "u1",
      cwd: box.project,
      timestamp: "2026-12-25T13:00:00.000Z",
    }
    const line = JSON.stringify({ ...record, message: { role: "user", content: "Another zanzibar" } })
    box.write(`${box.home}/.claude/projects/shop/s1.jsonl`, `${line}\n`)
    expect((await json("search", "zanzibar")).hits).toMatchObject([{ sessionId: "s1" }])
  })

  test("has its swarm run, with the call tree", async () => {
    expect(await json("swarm", "show", "20261225_135956_5acd0d7b")).toMatchObject({
      name: "Pair",
      state: "ended",
      instances: [{ instance: "lead" }, { instance: "helper", calls: 1 }],
    })
  })
})

describe("the backlog that 0.2.0 wrote, whose tasks are named after their states", () => {
  const fixture = join(import.meta.dirname, "fixtures/homes/0.2.0")
  const expectWhole = async (box: Sandbox) => {
    const { tasks } = succeeded(await box.muster("task", "ls", "--all", "--json")).json
    const byName = Object.fromEntries(tasks.map((task) => [task.name, task]))
    expect(tasks.map(({ name, state, prompt, check }) => [state, prompt, check, name])).toEqual(
      Object.keys(byName).map((name) => [name, `Write ${name}.`, `test -s ${name}`, name]),
    )
    expect([tasks.length, byName]).toMatchObject([
      8,
      {
        merged: { commit: expect.stringMatching(/^\w{40}$/) },
        queued: { after: ["running"] },
        failed: { error: expect.stringContaining("Bad request") },
        review: { autoMerge: false, branch: "review" },
      },
    ])
    succeeded(await box.muster("task", "retry", "cancelled"))
  }

  test("opens whole on SQLite, with its workers", async () => {
    const box = await testSandbox()
    cpSync(fixture, box.musterHome, { recursive: true })
    await expectWhole(box)
    const { workers } = succeeded(await box.muster("ls", "--json")).json
    expect(workers.map(({ name }) => name).sort()).toEqual(["failed", "limited", "review", "running", "waiting"])
  })

  test("opens whole on PostgreSQL, where 0.2.0 can then write nothing", async () => {
    const postgres = await startPostgres()
    onTestFinished(postgres.dispose)
    const database = postgres.database()
    postgres.query(database, readFileSync(`${fixture}.sql`, "utf8"))
    const write = () => postgres.query(database, "UPDATE muster_tasks SET version = version + 1")
    write()
    await expectWhole(await testSandbox({ config: { tasks: { database } } }))
    expect(write).toThrow(/column "version"/)
  })
})

import { describe, expect, it } from "@effect/vitest"
import { TaskStore } from "@muster/core"
import { sampleTask, taskStoreContract } from "@muster/core/testing/contracts/taskStore"
import { layerBase, layerTaskStore } from "@muster/node"
import { migration } from "@muster/node/tasks/postgres"
import { Effect, Layer } from "effect"
import { existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs"
import { afterAll } from "vitest"
import { PASSWORD, startPostgres } from "../support/postgres.ts"

const postgres = await startPostgres()
const scratch = mkdtempSync("/tmp/muster-stores-")
afterAll(async () => (await postgres.dispose(), rmSync(scratch, { recursive: true })))

const layerOf = (database: string | null, home = `${mkdtempSync(`${scratch}/`)}/home`) =>
  Layer.provide(Layer.fresh(layerTaskStore), layerBase({ home, overrides: { tasks: { database } } }))
const store = Effect.serviceFunctions(TaskStore)
const failureIn = (layer: Layer.Layer<TaskStore>) =>
  Effect.map(Effect.flip(Effect.provide(store.list({}), layer)), ({ message }) => message)

describe("the embedded store", () => {
  for (const { name, run } of taskStoreContract) it.live(name, () => Effect.provide(run, layerOf(null)))

  it.live("makes its file at the first write, for its owner only, and names one that is damaged", () =>
    Effect.gen(function* () {
      const [home, file] = [`${scratch}/own`, `${scratch}/own/tasks/tasks.db`]
      yield* Effect.provide(store.list({}), layerOf(null, home))
      expect(existsSync(home)).toBe(false)
      yield* Effect.provide(store.add([sampleTask("a")]), layerOf(null, home))
      expect(statSync(file).mode & 0o777).toBe(0o600)
      writeFileSync(file, "no database".repeat(100))
      expect(yield* failureIn(layerOf(null, home))).toContain(`Can't use ${file} (`)
    }),
  )
})

describe("the PostgreSQL store", () => {
  for (const { name, run } of taskStoreContract) it.live(name, () => Effect.provide(run, layerOf(postgres.database())))

  it.live("lets many machines make its tables and take its tasks at once", () =>
    Effect.gen(function* () {
      const url = postgres.database()
      const machine = Effect.fnUntraced(function* (at: number) {
        yield* store.add([...Array(20).keys()].map((n) => sampleTask(`${at}-${n}`)))
        const taken: Array<string> = []
        for (let last = -1; last < taken.length;) {
          last = taken.length
          taken.push(
            ...(yield* store.claim({ exceptAgents: [] }, { machine: `${at}`, count: 2, at: "" })).map(({ id }) => id),
          )
        }
        return taken
      })
      const machines = [...Array(8).keys()].map((at) => Effect.provide(machine(at), layerOf(url)))
      const taken = (yield* Effect.all(machines, { concurrency: "unbounded" })).flat()
      expect([taken.length, new Set(taken).size]).toEqual([160, 160])
      postgres.query(url, "INSERT INTO muster_version VALUES (99)")
      expect(yield* failureIn(layerOf(url))).toMatch(/a later version of muster/)
    }),
  )

  it.live("takes tables that hold tasks to a later version once, and not at all if a step fails", () =>
    Effect.gen(function* () {
      const url = postgres.database()
      yield* Effect.provide(store.add([sampleTask("a")]), layerOf(url))
      const versions = () => Number(postgres.query(url, "SELECT max(version) FROM muster_version"))
      const today = versions()
      const migrate = (...later: Array<string>) =>
        postgres.query(url, migration([...Array(today).fill("RAISE EXCEPTION 'done before'"), ...later]))
      const addColumn = "ALTER TABLE muster_tasks ADD later integer DEFAULT 7"
      expect(() => migrate(addColumn, "DROP TABLE none")).toThrow(/does not exist/)
      expect(versions()).toBe(today)
      migrate(addColumn)
      migrate(addColumn)
      expect([versions(), postgres.query(url, "SELECT later FROM muster_tasks").trim()]).toEqual([today + 1, "7"])
    }),
  )

  it.live("names the cause of a failure and never the password, and works again when the server does", () =>
    Effect.gen(function* () {
      const url = postgres.database()
      const wrong = [
        url.replace(PASSWORD, `${PASSWORD}x`),
        `${url}x`,
        url.replace(PASSWORD, `1/${PASSWORD}`),
        `password=${PASSWORD}`,
      ]
      const messages = yield* Effect.forEach(wrong, (other) => failureIn(layerOf(other)))
      yield* Effect.gen(function* () {
        yield* store.add([sampleTask("a")])
        yield* Effect.promise(postgres.stop)
        messages.push((yield* Effect.flip(store.list({}))).message)
        yield* Effect.promise(postgres.start)
        expect(yield* store.list({})).toHaveLength(1)
      }).pipe(Effect.provide(layerOf(url)))
      const causes = [
        /authentication failed/,
        /does not exist/,
        /not a URL/,
        /not a URL/,
        /database at 127.0.0.1:\d+\/backlog/,
      ]
      expect(messages).toEqual(causes.map((cause) => expect.stringMatching(cause)))
      expect(messages.join()).not.toContain(PASSWORD)
    }),
  )
})

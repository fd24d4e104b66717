import { describe, expect, it } from "@effect/vitest"
import { TaskStore } from "@muster/core"
import { sampleTask, taskStoreContract } from "@muster/core/testing/contracts/taskStore"
import { layerBase, layerTaskStore } from "@muster/node"
import { openDatabase } from "@muster/node/NodeSqlite"
import { makePostgresStore, migration } from "@muster/node/tasks/postgres/postgresStore"
import { Effect, Layer, Logger } from "effect"
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs"
import { afterAll, onTestFinished } from "vitest"
import { makeCertificate, PASSWORD, startPostgres } from "../support/postgres.ts"

const postgres = await startPostgres()
const scratch = mkdtempSync("/tmp/muster-stores-")
afterAll(async () => (await postgres.dispose(), rmSync(scratch, { recursive: true })))

const layerOf = (database: string | null, home = `${mkdtempSync(`${scratch}/`)}/home`) =>
  Layer.provide(Layer.fresh(layerTaskStore), layerBase({ home, overrides: { tasks: { database } } }))
const store = Effect.serviceFunctions(TaskStore)
const wordsOf = ({ message, isPassing }) => `${isPassing ? "passing" : "lasting"}: ${message}`
const failureIn = (layer: Layer.Layer<TaskStore>) =>
  Effect.map(Effect.flip(Effect.provide(store.list({}), layer)), wordsOf)

const idsIn = Effect.map(store.list({}), (tasks) => tasks.map(({ id }) => id))
const hearing = (warnings: Array<unknown>) =>
  Logger.replace(
    Logger.defaultLogger,
    Logger.make(({ message }) => warnings.push(String(message))),
  )

/** `sql` reaches the store's database from outside. */
const withDamage = (damage: string, sql: (statement: string) => unknown) =>
  Effect.gen(function* () {
    const follower = sampleTask("follower", { after: [{ id: "bad", name: "bad" }] })
    yield* store.add([sampleTask("bad"), sampleTask("good"), follower])
    sql(`UPDATE muster_tasks SET ${damage} WHERE id = 'bad'`)
    const [bad, ...rest] = yield* store.list({ open: true })
    expect(bad).toMatchObject({ isDamaged: true, state: "failed", advice: [{ action: "task cancel", task: "bad" }] })
    expect(rest).toEqual([sampleTask("good"), follower])
    expect(yield* store.claim({ exceptAgents: [] }, { machine: "m", count: 1, at: "" })).toMatchObject([{ id: "good" }])
    expect(yield* store.hasReady({ exceptAgents: [] })).toBe(false)

    expect(yield* Effect.flip(store.update({ ...bad!, state: "queued" }))).toMatchObject({ isPassing: false })
    expect(yield* store.update({ ...bad!, state: "cancelled" })).toBe(true)
    yield* store.add([sampleTask("again", { name: "bad" })])
    expect(yield* store.list({ ids: ["bad"] })).toMatchObject([{ state: "cancelled", prompt: bad!.prompt }])
  })
const DAMAGE = ["record = substr(record, 1, 50)", "record = 'null'", "needs = '[\"a'", "state = 'qeued'"]

/** The tables as 0.2.0 made them. */
const UNDO_MIGRATIONS = [
  ...["source", "unmerged", "issue", "on_forge", "stacked"].map((name) => `DROP INDEX muster_tasks_${name}`),
  ...["source", "issue", "on_forge", "stacked", "offered_on"].map((name) => `ALTER TABLE muster_tasks DROP ${name}`),
  "ALTER TABLE muster_tasks RENAME revision TO version",
].join("; ")

describe("the embedded store", () => {
  for (const { name, run } of taskStoreContract) it.live(name, () => Effect.provide(run, layerOf(null)))

  for (const damage of [...DAMAGE, "record = CAST(x'7bff' AS text)", "revision = 'x', record = x'00'"]) {
    it.live(`keeps the harm of ${damage} to one task`, () => {
      const home = mkdtempSync(`${scratch}/`)
      const sql = (statement: string) => openDatabase(`${home}/tasks/tasks.db`).exec(statement)
      return Effect.provide(withDamage(damage, sql), layerOf(null, home))
    })
  }

  it.live("follows its file when that is replaced, copied over or deleted", () => {
    const [home, other, warnings] = [mkdtempSync(`${scratch}/`), mkdtempSync(`${scratch}/`), []]
    const [file, backup] = [`${home}/tasks/tasks.db`, `${other}/tasks/tasks.db`]
    const afresh = Effect.provide(idsIn, layerOf(null, home))
    return Effect.gen(function* () {
      yield* Effect.provide(store.add([sampleTask("b")]), layerOf(null, other))
      yield* store.add([sampleTask("a")])
      copyFileSync(backup, file)
      expect(yield* idsIn).toEqual(["b"])

      openDatabase(backup).exec(`${UNDO_MIGRATIONS}; PRAGMA user_version = 1`)
      renameSync(backup, file)
      yield* store.add([sampleTask("c")])
      expect(yield* afresh).toEqual(["b", "c"])

      rmSync(`${home}/tasks`, { recursive: true })
      expect(yield* idsIn).toEqual([])
      yield* store.add([sampleTask("d")])
      expect(yield* afresh).toEqual(["d"])
      expect(warnings).toEqual([expect.stringContaining("was replaced"), expect.stringContaining("was deleted")])
    }).pipe(Effect.provide([layerOf(null, home), hearing(warnings)]))
  })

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

  for (const damage of DAMAGE) {
    it.live(`keeps the harm of ${damage} to one task`, () => {
      const url = postgres.database()
      return Effect.provide(
        withDamage(damage, (sql) => postgres.query(url, sql)),
        layerOf(url),
      )
    })
  }

  it.live("waits for a database that was dropped, leaves it empty for a restore, and goes on in the new one", () => {
    const [url, other, warnings] = [postgres.database(), postgres.database(), []]
    const name = url.split("/").at(-1)
    return Effect.gen(function* () {
      yield* store.add([sampleTask("a")])
      postgres.query(other, `DROP DATABASE ${name} WITH (FORCE)`)
      // The first finds its connection gone, and the second the database.
      expect(yield* Effect.replicateEffect(Effect.flip(idsIn), 2)).toMatchObject([
        { isPassing: true },
        { isPassing: true },
      ])
      postgres.query(other, `CREATE DATABASE ${name}`)
      yield* store.beat({ machine: "m", name: "m", project: "shop" })
      expect([yield* idsIn, postgres.query(url, "SELECT to_regclass('muster_version')")]).toEqual([[], ""])
      expect(warnings).toEqual([expect.stringContaining("was deleted")])
      yield* Effect.provide(store.add([sampleTask("b")]), layerOf(url))
      expect(yield* idsIn).toEqual(["b"])

      postgres.query(url, `${UNDO_MIGRATIONS}; DELETE FROM muster_version WHERE version > 1`)
      yield* store.add([sampleTask("c")])
      expect(yield* idsIn).toEqual(["b", "c"])
    }).pipe(Effect.provide([layerOf(url), hearing(warnings)]))
  })

  it.live("holds any text in a database that isn't UTF-8, and refuses for good a name that it can't", () => {
    const url = postgres.database()
    postgres.query(url, "CREATE DATABASE old ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    return Effect.gen(function* () {
      const task = sampleTask("é", { prompt: "合計 😀" })
      yield* store.add([task])
      yield* store.update({ ...task, error: "✖ 1 failing" })
      expect(yield* store.list({})).toEqual([{ ...task, version: 1, error: "✖ 1 failing" }])
      expect(yield* Effect.flip(store.add([sampleTask("合計")]))).toMatchObject({ isPassing: false })
    }).pipe(Effect.provide(layerOf(url.replace(/\w+$/, "old"))))
  })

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
        messages.push(wordsOf(yield* Effect.flip(store.list({}))))
        yield* Effect.promise(postgres.start)
        expect(yield* store.list({})).toHaveLength(1)
      }).pipe(Effect.provide(layerOf(url)))
      const causes = [
        /^lasting.*authentication failed/,
        /^lasting.*does not exist/,
        /not a URL/,
        /not a URL/,
        /^passing.*database at 127.0.0.1:\d+\/backlog/,
      ]
      expect(messages).toEqual(causes.map((cause) => expect.stringMatching(cause)))
      expect(messages.join()).not.toContain(PASSWORD)
    }),
  )
})

describe("a PostgreSQL URL means what it means to psql", async () => {
  const secure = await startPostgres({ tls: true })
  afterAll(secure.dispose)
  const [own, stranger] = [`${secure.folder}/server.crt`, `${scratch}/stranger.crt`]
  makeCertificate(`${scratch}/stranger`)
  const at = (host: string, { port } = secure) => `postgresql://muster:${PASSWORD}@${host}:${port}/postgres`
  const [named, numeric, plain] = [at("localhost"), at("127.0.0.1"), at("127.0.0.1", postgres)]
  let count = 0

  const outcomeOf = (url: string, env = {}, home = scratch) =>
    Effect.gen(function* () {
      const PGAPPNAME = `muster-${++count}`
      yield* (yield* makePostgresStore(url, { home, env: { ...env, PGAPPNAME } })).list({})
      const sql = `SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '${PGAPPNAME}'`
      return secure.query(numeric, sql) === "t" ? "encrypted" : "plain"
    }).pipe(Effect.scoped, Effect.mapError(wordsOf), Effect.merge, Effect.runPromise)

  it.each<[string, RegExp, object?]>([
    [numeric, /^encrypted/],
    [plain, /^plain/],
    [`${numeric}?sslmode=disable`, /^plain/],
    [`${numeric}?sslmode=allow`, /^plain/],
    [`${numeric}?sslmode=prefer&sslrootcert=${stranger}`, /^plain/],
    [`${numeric}?sslmode=require&channel_binding=require`, /^encrypted/],
    [`${plain}?channel_binding=require`, /^lasting.*channel binding/],
    [`${plain}?sslmode=require`, /^lasting.*does not support SSL/],
    [plain, /^lasting.*does not support SSL/, { PGSSLMODE: "require" }],
    [`${numeric}?sslmode=require&sslrootcert=${stranger}`, /^lasting.*certificate/],
    [`${numeric}?sslmode=verify-ca&sslrootcert=${own}`, /^encrypted/],
    [`${numeric}?sslmode=verify-ca`, /^lasting.*sslrootcert/],
    [`${numeric}?sslmode=verify-full&sslrootcert=${own}`, /^lasting.*does not match/],
    [`${named}?sslmode=verify-full&sslrootcert=${own}`, /^encrypted/],
    [`${named}?sslmode=verify-full`, /^lasting.*certificate/],
    [`${named}?sslrootcert=system`, /^lasting.*certificate/],
    [`${named}?sslrootcert=system`, /^encrypted/, { SSL_CERT_FILE: own }],
    [`${named}?sslrootcert=system&sslmode=require`, /^lasting.*verify-full/],
    [`${named}?sslmod=require`, /^lasting.*"sslmod"/],
    [`${named}?sslmode=required`, /^lasting.*verify-ca, verify-full/],
    [`postgres://muster:${PASSWORD}@/postgres?host=${secure.folder}&port=${secure.port}&sslmode=require`, /^plain/],
    [`postgres://muster:${PASSWORD}@/postgres?host=${scratch}`, /^passing/],
    [`${at(`${encodeURIComponent(scratch)},localhost`)}?target_session_attrs=read-write`, /^encrypted/],
  ])("%s gives %s", async (url, expected, env) => expect(await outcomeOf(url, env)).toMatch(expected))

  it("takes the password from ~/.pgpass, without a warning, unless others may read that", async () => {
    const [home, url, warnings] = [`${scratch}/pgpass`, numeric.replace(`:${PASSWORD}`, ""), [] as Array<Error>]
    const hear = (warning: Error) => warnings.push(warning)
    process.on("warning", hear)
    onTestFinished(() => void process.off("warning", hear))
    mkdirSync(home)
    expect(await outcomeOf(url, {}, home)).toMatch(/^lasting.*asks for a password/)
    const lines = `# mine\nother:*:*:*:wrong\n127.0.0.1:${secure.port}:*:muster:\\${PASSWORD}\r\n`
    writeFileSync(`${home}/.pgpass`, lines, { mode: 0o600 })
    expect([await outcomeOf(url, {}, home), warnings]).toEqual(["encrypted", []])
    chmodSync(`${home}/.pgpass`, 0o644)
    expect(await outcomeOf(url, {}, home)).toMatch(/^lasting.*mode 600/)
  })
})

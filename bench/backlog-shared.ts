// 50 schedulers (`--schedulers=N`) in five processes drain 10,000 tasks (`--tasks=N`) from a real PostgreSQL, with a
// run's reads and writes but no agent or git. Every second task comes after an earlier one.
import { TaskStore } from "@muster/core"
import { sampleTask } from "@muster/core/testing/contracts/taskStore"
import { layerBase, layerTaskStore } from "@muster/node"
import { Effect } from "effect"
import { readFileSync } from "node:fs"
import { setTimeout as pause } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { eventually } from "../e2e/support/index.ts"
import { startPostgres } from "../e2e/support/postgres.ts"
import { start } from "../e2e/support/processes.ts"
import { numberOption, report } from "./support/index.ts"

const [schedulers, total] = [numberOption("schedulers", 50), numberOption("tasks", 10_000)]
const PROCESSES = Math.min(5, schedulers)
const PROGRAM = fileURLToPath(new URL("support/scheduler.ts", import.meta.url))

/** User and system time so far, from ticks of 10 ms. Linux only. */
const cpuMsOf = (pids: ReadonlyArray<number | string | undefined>): number =>
  pids.reduce<number>((sum, pid) => {
    const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /, "").split(" ").slice(11, 13)
    return sum + (Number(user) + Number(system)) * 10
  }, 0)

const postgres = await startPostgres()
try {
  const database = postgres.database()
  const records = Array.from({ length: total }, (_, at) => {
    const earlier = `t${Math.floor(at / 4)}`
    return sampleTask(`t${at}`, { after: at % 2 === 1 ? [{ id: earlier, name: earlier }] : [] })
  })
  const add = Effect.flatMap(TaskStore, (store) => store.add(records))
  const base = layerBase({ home: "/nonexistent", overrides: { tasks: { database } } })
  await Effect.runPromise(add.pipe(Effect.provide(layerTaskStore), Effect.provide(base)))

  const children = Array.from({ length: PROCESSES }, (_, at) =>
    start([process.execPath, ...process.execArgv, PROGRAM, database, `${Math.floor((schedulers + at) / PROCESSES)}`], {
      env: {},
    }),
  )
  const failed = (): (typeof children)[number] | undefined => children.find(({ child }) => child.exitCode !== null)
  await eventually(() => failed() ?? children.every((child) => child.stdout().includes("ready")), 300_000)
  if (failed()) throw new Error(failed()?.stderr())
  const pids = children.map(({ child }) => child.pid)
  const [began, cpuBefore] = [performance.now(), cpuMsOf(pids)]
  for (const { child } of children) child.stdin.write("go\n")
  const lines = (verb: string): Array<string> =>
    children.flatMap((child) => child.stdout().match(new RegExp(`^${verb} .*`, "gm")) ?? [])
  const ask = (sql: string): number => Number(postgres.query(database, sql))
  while (lines("merged").length < total && !failed()) await pause(250)
  await eventually(() => ask("SELECT count(*) FROM muster_tasks WHERE state <> 'merged'") === 0).catch(() => {})
  const seconds = (performance.now() - began) / 1000
  const backends = postgres.query(database, "SELECT pid FROM pg_stat_activity WHERE application_name = 'muster'")
  const cpu = { schedulers: cpuMsOf(pids) - cpuBefore, PostgreSQL: cpuMsOf(backends.split("\n")) }
  for (const { child, stderr } of children) void (child.stdin.end(), process.stderr.write(stderr()))

  report(`${schedulers} schedulers, ${total} tasks`, seconds, "s")
  report("tasks a second", total / seconds)
  for (const [who, ms] of Object.entries(cpu)) report(`CPU for a task, ${who}`, ms / total, "ms")
  report("schedulers that merged none", schedulers - ask("SELECT count(DISTINCT holder) FROM muster_tasks"), "", {
    atMost: 0,
  })
  report("tasks not recorded as merged", ask("SELECT count(*) FROM muster_tasks WHERE state <> 'merged'"), "", {
    atMost: 0,
  })
  for (const verb of ["started", "merged"]) {
    const all = lines(verb)
    report(`tasks never ${verb}`, total - new Set(all).size, "", { atMost: 0 })
    report(`tasks ${verb} twice`, all.length - new Set(all).size, "", { atMost: 0 })
  }
} finally {
  await postgres.dispose()
}

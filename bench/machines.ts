// Three machines behind real sshds take 300 messages (`--messages=N`) from a fourth, and share 60 tasks (`--tasks=N`) on
// PostgreSQL, through 50 cuts (`--cuts=N`, `--seed=N`) of a link or the database. The model and git are the judges.
import { setTimeout as pause } from "node:timers/promises"
import { Effect, Random } from "effect"
import { writingTask } from "../e2e/support/backlog.ts"
import { AGENTS, eventually, shell, succeeded } from "../e2e/support/index.ts"
import { startPostgres } from "../e2e/support/postgres.ts"
import { inFleet } from "./support/fleet.ts"
import { numberOption, report } from "./support/index.ts"

const [messages, tasks, cuts] = [numberOption("messages", 300), numberOption("tasks", 60), numberOption("cuts", 50)]
const random = Random.make(numberOption("seed", 1))
const below = (limit: number): number => Effect.runSync(random.nextIntBetween(0, limit))
const MINUTES = 60_000
const NONE = { atMost: 0 }

/** A link is cut after one of a `send`'s requests has passed, or in place of it; or the machine is away for a while. */
const KINDS = ["a request", "an answer", "a machine", "the database"] as const
const places = [...Effect.runSync(random.shuffle(Array.from({ length: messages }, (_, at) => at)))].slice(0, cuts)
const plan = new Map(
  places.map((at) => [at, { kind: KINDS[below(KINDS.length)] ?? KINDS[0], awayMs: 500 + below(3000) }]),
)
/** So long a chunk is a message: logging in takes none of over 2 KB. */
const PADDING = 4000

const postgres = await startPostgres()
try {
  await inFleet(3, { tasks: { database: postgres.database() } }, async (laptop, machines) => {
    const remote = `${laptop.root}/shop.git`
    await laptop.git("clone", "--bare", ".", remote)
    for (const { git } of [laptop, ...machines.map(({ box }) => box)]) {
      await git("remote", "add", "origin", remote)
      await git("fetch")
      await git("reset", "--hard", "origin/main")
    }
    const names = Array.from({ length: tasks }, (_, at) => `t${at}`)
    for (const { box } of machines)
      for (const name of names) box.model.on(`Write ${name}.`, [shell(`echo done > ${name}`)])
    const entries = names.map((name, at) =>
      writingTask(name, `Write ${name}.`, AGENTS[below(2)] ?? "claude", {
        headless: true,
        check: `test -s ${name}`,
        after: at > 0 && below(3) === 0 ? [`t${below(at)}`] : [],
      }),
    )
    succeeded(await laptop.with({ input: JSON.stringify({ tasks: entries }) }).muster("task", "add", "--file", "-"))
    for (const [at, { name }] of machines.entries()) {
      const where = ["--machine", name, "--dir", "shop", "--no-worktree"]
      succeeded(await laptop.muster("spawn", "--name", "w", "--agent", AGENTS[at % 2] ?? "claude", ...where))
    }

    const began = performance.now()
    const follower = laptop.startMuster("events", "--follow", "--json", "--after", "0")
    const runs = machines.map(({ box }) => box.startMuster("task", "run", "--follow", "--jobs", "1"))
    const made = { "a request": 0, "an answer": 0, "a machine": 0, "the database": 0 }
    let [refused, database] = [0, Promise.resolve()]

    /** Each machine's messages go in order, each from a process of its own, and without a key. */
    const sendAll = async ({ name, host }: (typeof machines)[number], first: number): Promise<void> => {
      for (let at = first; at < messages; at += machines.length) {
        const cut = plan.get(at)
        let [isSent, isCut, outage] = [false, false, Promise.resolve()]
        host.tap = (direction, bytes) => {
          const isRequest = direction === "there" && bytes > PADDING / 2
          isSent ||= isRequest
          const isDue = cut?.kind === "a request" ? isRequest : isSent && direction === "back"
          if (cut === undefined || cut.kind === "the database" || isCut || !isDue) return true
          isCut = true
          made[cut.kind]++
          if (cut.kind !== "a machine") host.cut()
          else outage = host.set("down").then(() => pause(cut.awayMs).then(() => host.set("up")))
          return false
        }
        if (cut?.kind === "the database") {
          database = database.then(async () => {
            await postgres.stop()
            made[cut.kind]++
            await pause(cut.awayMs)
            await postgres.start()
          })
        }
        const input = `Message ${at}. ${"word ".repeat(PADDING / 5)}`
        const sent = await laptop.with({ input }).muster("send", `w@${name}`, "-", ...(at % 2 ? ["--wait"] : []))
        if (sent.code !== 0) void (refused++, console.error(`Message ${at} exited ${sent.code}: ${sent.stderr}`))
        await outage
      }
    }
    await Promise.all(machines.map(sendAll))
    await database
    succeeded(await laptop.muster("wait", ...machines.map(({ name }) => `w@${name}`), "--timeout", "600"))
    const listed = async (): Promise<Array<{ state: string; machine: string }>> =>
      succeeded(await laptop.muster("task", "ls", "--all", "--json")).json.tasks
    const isOver = async (): Promise<boolean> => {
      await pause(3000)
      const states = (await listed()).map(({ state }) => state)
      return states.includes("failed") || states.every((state) => state === "merged")
    }
    await eventually(isOver, 30 * MINUTES).catch(() => {})
    for (const run of runs) await run.stop()

    report(`${messages} messages and ${tasks} tasks`, (performance.now() - began) / 1000, "s")
    for (const [kind, times] of Object.entries(made)) report(`cuts of ${kind}`, times)
    report("cuts not made", cuts - Object.values(made).reduce((sum, times) => sum + times), "", NONE)
    const heard = machines.map(({ box }) =>
      box.model
        .turns(/Message \d+\./)
        .flatMap(({ prompt }) => [...prompt.matchAll(/Message (\d+)\./g)].map(([, at]) => Number(at))),
    )
    report("sends that failed", refused, "", NONE)
    report("messages lost", messages - new Set(heard.flat()).size, "", NONE)
    report("messages doubled", heard.flat().length - new Set(heard.flat()).size, "", NONE)
    report(
      "messages out of order",
      heard.flatMap((all) => all.filter((at, place) => at < (all[place - 1] ?? 0))).length,
      "",
      NONE,
    )

    const subjects = (await laptop.git("--git-dir", remote, "log", "--format=%s", "main")).split("\n")
    const timesMerged = (name: string): number => subjects.filter((subject) => subject === `Write ${name}.`).length
    report("tasks not on main exactly once", names.filter((name) => timesMerged(name) !== 1).length, "", NONE)
    report("tasks not listed as merged", (await listed()).filter(({ state }) => state !== "merged").length, "", NONE)
    report(
      "machines that took no task",
      machines.filter(({ box }) => box.model.turns(/Write t\d+\./).length === 0).length,
      "",
      NONE,
    )

    const logs = await Promise.all(machines.map(({ box }) => box.muster("events", "--json", "--limit", "0")))
    const logged = logs.flatMap(({ json }, at) =>
      json.events.map(({ seq }: { seq: number }) => `${machines[at]?.name} ${seq}`),
    )
    const followed = (): Array<string> =>
      follower
        .stdout()
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .map(({ machine, seq }) => `${machine} ${seq}`)
    await eventually(() => followed().length >= logged.length).catch(() => {})
    const seen = new Set(followed())
    report("events logged", logged.length)
    report("events that the follower missed", logged.filter((event) => !seen.has(event)).length, "", NONE)
    report("events that it gave twice", followed().length - seen.size, "", NONE)
  })
} finally {
  await postgres.dispose()
}

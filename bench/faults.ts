// What `ls`, `wait` and `close --force` do under each fault, with a real agent as its victim and another standing by.
// `--only=PATTERN` picks faults by name.
import type { Worker } from "@muster/contracts"
import { say } from "@muster/node/testing/model/index"
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { holdLock, withoutWrites } from "../e2e/support/faults.ts"
import { eventually, inSandbox, type Sandbox, spawnWorker, succeeded, type WorkerHandle } from "../e2e/support/index.ts"
import type { Result } from "../e2e/support/processes.ts"
import { processesWith } from "../e2e/support/processes.ts"
import { report } from "./support/index.ts"

const TIMEOUT_S = 3
const HUNG_MS = 60_000

type Undo = () => unknown

interface Fault {
  readonly name: string
  readonly isHeadless?: boolean
  readonly cause?: (victim: Worker) => Promise<Undo | void> | Undo | void
  /** What the commands are run under. */
  readonly prefix?: ReadonlyArray<string>
}

const HARMS: Record<string, (path: string) => void> = {
  emptied: (path) => writeFileSync(path, ""),
  overwritten: (path) => writeFileSync(path, Buffer.alloc(statSync(path).size || 100, 0xff)),
  deleted: (path) => rmSync(path),
}

const folderOf = (box: Sandbox, { id }: Worker): string => join(box.musterHome, "workers", id)

/** A worker's files by kind: those that are named after a message or a turn count as one. */
function filesOf(box: Sandbox, worker: Worker): Map<string, Array<string>> {
  const kinds = new Map([["its transcript", [worker.transcriptPath ?? ""]]])
  for (const name of readdirSync(folderOf(box, worker), { recursive: true, encoding: "utf8" }).sort()) {
    const [path, kind] = [join(folderOf(box, worker), name), name.replace(/\/\w{9}-\w+\.json$/, "/*.json")]
    if (statSync(path).isFile()) kinds.set(kind, [...(kinds.get(kind) ?? []), path])
  }
  for (const name of ["events.jsonl", "events.spare", "events.lock"]) kinds.set(name, [join(box.musterHome, name)])
  return kinds
}

/** A worker with one turn logged, and another that has ended while no muster command ran. */
async function victimOf(box: Sandbox, isHeadless = false): Promise<[WorkerHandle, Worker]> {
  const handle = await spawnWorker(box, "claude", "hello", "--wait", ...(isHeadless ? ["--headless"] : []))
  const { release } = await handle.holdTurn([], [say("all done")])
  const worker = await handle.status()
  release()
  const exitCode = join(folderOf(box, worker), "headless/exit-code")
  await eventually(() =>
    isHeadless
      ? readFileSync(exitCode, "utf8") !== ""
      : /all done.*turn_duration/s.test(readFileSync(worker.transcriptPath ?? "", "utf8")),
  )
  return [handle, worker]
}

await inSandbox(async (box) => {
  const bystander = await spawnWorker(box, "codex", "hello", "--wait", "--headless")
  const faults: Array<Fault> = [
    { name: "none" },
    { name: "no writes", prefix: withoutWrites },
    { name: "no writes, headless", prefix: withoutWrites, isHeadless: true },
    {
      name: "tmux stopped",
      cause: async () => {
        const server = Number(await box.tmux("display-message", "-p", "#{pid}"))
        process.kill(server, "SIGSTOP")
        return () => process.kill(server, "SIGCONT")
      },
    },
    { name: "the log's lock held", cause: () => holdLock(join(box.musterHome, "events.lock")) },
    { name: "its lock held", cause: (victim) => holdLock(join(folderOf(box, victim), "lock")) },
  ]
  const kinds = new Set<string>()
  for (const isHeadless of [false, true]) {
    const [handle, sample] = await victimOf(box, isHeadless)
    for (const kind of filesOf(box, sample).keys()) {
      if (kinds.has(kind)) continue
      kinds.add(kind)
      for (const [harm, apply] of Object.entries(HARMS)) {
        const cause = (victim: Worker): void => filesOf(box, victim).get(kind)?.filter(existsSync).forEach(apply)
        faults.push({ name: `${kind} ${harm}`, isHeadless, cause })
      }
    }
    succeeded(await handle.run("close", "--force"))
  }

  const misses = { hung: 0, bystander: 0, running: 0 }
  const only = process.argv.find((arg) => arg.startsWith("--only="))?.slice("--only=".length) ?? ""
  console.log(`fault | ls | wait --timeout ${TIMEOUT_S} | close --force`)
  for (const { name, isHeadless, cause, prefix = [] } of faults.filter(({ name }) => new RegExp(only).test(name))) {
    const [handle, victim] = await victimOf(box, isHeadless)
    const undo = await cause?.(victim)
    const run = async (describe: (result: Result) => string, ...args: Array<string>): Promise<string> => {
      const [started, running] = [Date.now(), box.start(...prefix, "muster", ...args, "--json")]
      const timer = setTimeout(() => running.child.kill("SIGKILL"), HUNG_MS)
      const result = await running.exited.finally(() => clearTimeout(timer))
      if (result.code === null) misses.hung++
      const seconds = ((Date.now() - started) / 1000).toFixed(1)
      return result.code === null ? "HUNG" : `${describe(result)}, exit ${result.code}, ${seconds} s`
    }
    const states = ({ json }: Result): string => {
      const stateOf = (of: string): string => json.workers?.find((it: Worker) => it.name === of)?.state ?? "missing"
      if (stateOf(bystander.name) !== "idle") misses.bystander++
      const reply =
        json.replies && (json.replies[victim.id]?.text === "all done" ? " with its reply" : " without its reply")
      return stateOf(handle.name) + (reply ?? "")
    }
    const fate = (): string => {
      const isRunning = processesWith(`MUSTER_WORKER_ID=${victim.id}`).length > 0
      if (isRunning) misses.running++
      return isRunning ? "STILL RUNNING" : "ended"
    }
    const cells = [
      await run(states, "ls"),
      await run(states, "wait", handle.name, bystander.name, "--timeout", String(TIMEOUT_S)),
      await run(fate, "close", handle.name, "--force"),
    ]
    console.log([name, ...cells].join(" | "))
    await undo?.()
    succeeded(await box.muster("close", victim.id, "--force"))
  }
  report("commands that hung", misses.hung, "", { atMost: 0 })
  report("commands that lost the other worker", misses.bystander, "", { atMost: 0 })
  report("agents that outlived their close", misses.running, "", { atMost: 0 })
})

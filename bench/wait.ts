// How soon `muster wait` exits after a real agent signals the end of its turn (`--turns=N`), and what waiting costs.
import { readdirSync, readFileSync } from "node:fs"
import { setTimeout as pause } from "node:timers/promises"
import { type Agent, AGENTS, inSandbox, spawnWorker, succeeded, type WorkerHandle } from "../e2e/support/index.ts"
import { median, numberOption, p95, report } from "./support/index.ts"

const turns = numberOption("turns", 20)
/** Long enough for `wait` to have started up, so that it is waiting when the signal comes. */
const START_UP_MS = 1500
const CPU_WINDOW_MS = 30_000
const MS_PER_CLOCK_TICK = 10

/** The time that the agent itself put on the end of its last turn. */
const SIGNALLED_AT: Record<Agent, (worker: WorkerHandle) => Promise<number>> = {
  claude: async ({ box }) => {
    const folder = `${box.home}/.claude/sessions`
    const file = readdirSync(folder).find((name) => /^\d+\.json$/.test(name))
    return JSON.parse(readFileSync(`${folder}/${file}`, "utf8")).statusUpdatedAt
  },
  codex: async (worker) => {
    const lines = readFileSync((await worker.status()).transcriptPath ?? "", "utf8").split("\n")
    return Date.parse(JSON.parse(lines.findLast((line) => line.includes('"task_complete"')) ?? "").timestamp)
  },
}

/** User and system time so far, with that of the subprocesses that it has waited for. */
function cpuMs(pid?: number): number {
  const ticks = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /, "")
    .split(" ")
    .slice(11, 15)
  return ticks.reduce((sum, count) => sum + Number(count), 0) * MS_PER_CLOCK_TICK
}

/** Has `wait` sit through a turn, which ends once `meanwhile` is done. Gives the time at which `wait` exited. */
async function waitThrough(worker: WorkerHandle, meanwhile: (pid?: number) => Promise<void>): Promise<number> {
  const { release } = await worker.holdTurn()
  const waiting = worker.box.startMuster("wait", worker.name)
  await pause(START_UP_MS)
  await meanwhile(waiting.child.pid)
  release()
  succeeded(await waiting.exited)
  return Date.now()
}

for (const agent of AGENTS) {
  await inSandbox(async (box) => {
    const worker = await spawnWorker(box, agent)
    const delays: Array<number> = []
    for (let turn = 0; turn < turns; turn++) {
      // Spread over a second, so that the signal falls on every phase of any polling.
      const exitedAt = await waitThrough(worker, () => pause((1000 * turn) / turns))
      delays.push(exitedAt - (await SIGNALLED_AT[agent](worker)))
    }
    report(`${agent}: signal to exit, median of ${turns}`, median(delays), "ms")
    report(`${agent}: signal to exit, p95`, p95(delays), "ms", { atMost: 250 })

    if (process.platform !== "linux") return console.log("The CPU figure needs Linux's /proc.")
    await waitThrough(worker, async (pid) => {
      const before = cpuMs(pid)
      await pause(CPU_WINDOW_MS)
      report(`${agent}: share of a core while waiting`, (100 * (cpuMs(pid) - before)) / CPU_WINDOW_MS, "%", {
        atMost: 2,
      })
    })
  })
}

// What the detached watcher costs while both agents are in a long turn.
import { readFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { AGENTS, eventually, inSandbox, spawnWorker } from "../e2e/support/index.ts"
import { cpuSeconds, report } from "./support/index.ts"

const SECONDS = 40

await inSandbox(
  async (box) => {
    for (const agent of AGENTS) await (await spawnWorker(box, agent)).holdTurn()
    // It reads often just after a change, and then backs off.
    await sleep(10_000)
    const pid = await eventually(() =>
      box.processes().find((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").endsWith("runner.js\0-\0")),
    )
    const before = cpuSeconds(pid)
    await sleep(SECONDS * 1000)
    report("the watcher's share of a core", (100 * (cpuSeconds(pid) - before)) / SECONDS, "%", { atMost: 1 })
  },
  { config: { notify: "true" } },
)

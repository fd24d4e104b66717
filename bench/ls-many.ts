// `muster ls` with 500 workers against 50. They are idle headless ones, since 500 agents in panes take 90 GB of memory.
import { appendFileSync, cpSync, readFileSync } from "node:fs"
import type { LogEvent } from "@muster/contracts"
import { inSandbox, type Sandbox, spawnWorker } from "../e2e/support/index.ts"
import { MUSTER, type Program, report, reportMeasurement, sideBySide } from "./support/index.ts"

/** `ls` in a copy of the sandbox's muster home, whose one worker stands there so many times. */
function lsOf(box: Sandbox, workers: number): Program {
  const home = `${box.musterHome}-${workers}`
  cpSync(box.musterHome, home, { recursive: true })
  const last: LogEvent = JSON.parse(readFileSync(`${home}/events.jsonl`, "utf8").trimEnd().split("\n").at(-1) ?? "")
  for (let n = 1; n < workers; n++) {
    const id = n.toString(16).padStart(8, "0")
    const data = { ...last.data, session_id: id, name: `copy-${n}` }
    appendFileSync(`${home}/events.jsonl`, `${JSON.stringify({ ...last, seq: last.seq + n, worker_id: id, data })}\n`)
    cpSync(`${home}/workers/${last.worker_id}`, `${home}/workers/${id}`, { recursive: true })
  }
  return { args: [MUSTER, "ls"], env: { ...box.env, MUSTER_HOME: home }, cwd: box.project }
}

await inSandbox(async (box) => {
  await spawnWorker(box, "claude", "hello", "--headless", "--wait")
  const [few, many] = await sideBySide([lsOf(box, 50), lsOf(box, 500)], 7)
  reportMeasurement("ls, 50 workers", few)
  reportMeasurement("ls, 500 workers", many)
  report("workers not listed as idle", 500 - (many.stdout.match(/\bidle\b/g)?.length ?? 0), "", { atMost: 0 })
  report("500 workers against 50", many.wallMs / few.wallMs, "×", { atMost: 2 })
})

// `muster top` with 200 headless workers (`--workers=N`): a key's time until it is drawn, and the cost at rest.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { eventually, inSandbox, succeeded } from "../e2e/support/index.ts"
import { openTop } from "../e2e/support/top.ts"
import { cpuSeconds, median, numberOption, p95, report } from "./support/index.ts"

const workers = numberOption("workers", 200)
const KEYS = 200
const REST_SECONDS = 40

await inSandbox(
  async (box) => {
    const adding = fileURLToPath(new URL("support/addWorkers.ts", import.meta.url))
    succeeded(await box.run(process.execPath, "--import", import.meta.resolve("tsx"), adding, String(workers)))
    const top = await openTop(box)
    await top.shows(`${workers} listed`)

    // A control client sends the key and gets the pane's output, so no process is started in between.
    const control = spawn("tmux", ["-C", "attach", "-t", "top"], { env: box.env })
    let drawn = (): void => {}
    control.stdout.on("data", (chunk: Buffer) => chunk.includes("%output") && drawn())
    await eventually(async () => (await box.tmux("list-clients")) !== "")
    const times: Array<number> = []
    for (let count = 0; count < KEYS; count++) {
      await sleep(60)
      const start = performance.now()
      control.stdin.write(`send-keys -t top: ${count % 100 < 50 ? "j" : "k"}\n`)
      await new Promise<void>((resolve) => (drawn = resolve))
      times.push(performance.now() - start)
    }
    control.stdin.end()
    await once(control, "exit")
    report(`key until drawn, ${workers} workers, median`, median(times), "ms")
    report("key until drawn, p95", p95(times), "ms", { atMost: 50 })

    const shell = await box.tmux("display", "-p", "-t", "top:", "#{pane_pid}")
    const pid = readFileSync(`/proc/${shell}/task/${shell}/children`, "utf8").trim()
    const before = cpuSeconds(pid)
    await sleep(REST_SECONDS * 1000)
    report("a core, at rest", (100 * (cpuSeconds(pid) - before)) / REST_SECONDS, "%", { atMost: 2 })
  },
  { config: { max_workers: workers } },
)

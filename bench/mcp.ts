// `list_workers` on a warm server with 50 real agents in panes (`--workers=N`). They take about 9 GB of memory.
import { execFileSync } from "node:child_process"
import { inSandbox } from "../e2e/support/index.ts"
import { connectMcp } from "../e2e/support/mcp.ts"
import { median, numberOption, p95, report } from "./support/index.ts"

const count = numberOption("workers", 50)
const WARM_UP = 20
const ROUNDS = 60

async function timed(work: () => unknown): Promise<number> {
  const started = performance.now()
  await work()
  return performance.now() - started
}

await inSandbox(
  async (box) => {
    const { call, client } = await connectMcp(box)
    for (let index = 0; index < count; index++) {
      const worker = { project_path: ".", agent_type: index % 2 === 0 ? "codex" : "claude", use_worktree: false }
      const { sessions } = await call("spawn_workers", { workers: [worker] })
      await call("wait_idle_workers", { session_ids: Object.keys(sessions) })
    }
    const lists: Array<number> = []
    const panes: Array<number> = []
    for (let round = 0; round < WARM_UP + ROUNDS; round++) {
      lists.push(await timed(() => call("list_workers")))
      panes.push(await timed(() => execFileSync("tmux", ["list-panes", "-a"], { env: box.env })))
    }
    const [list, tmux] = [lists.slice(WARM_UP), panes.slice(WARM_UP)]
    const idle = await call("list_workers", { status_filter: "idle" })
    report("workers not listed as idle", count - idle.count, "", { atMost: 0 })
    report("tmux list-panes -a", median(tmux), "ms")
    report(`list_workers, ${count} live workers`, median(list), "ms")
    report("list_workers, p95", p95(list), "ms")
    report("list_workers against tmux list-panes -a", median(list) / median(tmux), "×", { atMost: 10 })
    await client.close()
  },
  { config: { max_workers: count } },
)

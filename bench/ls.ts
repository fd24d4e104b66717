// `muster ls` with 50 real agents in panes (`--workers=N`), each with a turn behind it. They take about 9 GB of memory.
import { inSandbox, type Sandbox, spawnWorker, succeeded } from "../e2e/support/index.ts"
import { MUSTER, numberOption, report, reportMeasurement, sideBySide } from "./support/index.ts"

const workers = numberOption("workers", 50)

/** Node's debug log has a line for each subprocess that it starts. */
async function subprocessesOfLs(box: Sandbox): Promise<number> {
  const { stderr } = succeeded(await box.with({ env: { NODE_DEBUG: "child_process" } }).muster("ls"))
  return stderr.match(/^CHILD_PROCESS \d+: spawn/gm)?.length ?? 0
}

await inSandbox(
  async (box) => {
    const add = (index: number): Promise<unknown> =>
      spawnWorker(box, index % 2 === 0 ? "codex" : "claude", "hello", "--wait")
    await add(0)
    const withOne = await subprocessesOfLs(box)
    for (let index = 1; index < workers; index++) await add(index)

    const ls = { args: [MUSTER, "ls"], env: box.env, cwd: box.project }
    const [node, listing] = await sideBySide([{ args: ["-e", "0"] }, ls], 21)
    reportMeasurement("node -e 0", node)
    reportMeasurement(`muster ls, ${workers} live workers`, listing)
    report("workers not listed as idle", workers - (listing.stdout.match(/\bidle\b/g)?.length ?? 0), "", { atMost: 0 })
    report("ls against node -e 0", listing.wallMs / node.wallMs, "×", { atMost: 6 })
    report("subprocesses with 1 worker", withOne)
    report(`subprocesses with ${workers} workers`, await subprocessesOfLs(box), "", { atMost: withOne })
  },
  { config: { max_workers: workers } },
)

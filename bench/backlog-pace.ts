// How close a run comes to the ideal schedule, with real agents whose turns take 30 s (`--seconds=N`), and what 10,000
// finished tasks cost `task ls`.
import { TaskStore } from "@muster/core"
import { sampleTask } from "@muster/core/testing/contracts/taskStore"
import { layerBase, layerTaskStore } from "@muster/node"
import { Effect } from "effect"
import { writingTask } from "../e2e/support/backlog.ts"
import { AGENTS, Gate, hold, inSandbox, type Sandbox, shell, succeeded } from "../e2e/support/index.ts"
import { MUSTER, numberOption, report, reportMeasurement, sideBySide } from "./support/index.ts"

const seconds = numberOption("seconds", 30)
const JOBS = 4

/** Twelve tasks fill four jobs for three turns, but only if the chain, which is added last, starts first. */
const AFTER: Readonly<Record<string, ReadonlyArray<string>>> = {
  ...Object.fromEntries([..."abcdefg"].map((name) => [name, []])),
  ...{ model: [], schema: [], api: ["model", "schema"], page: ["api"], docs: ["api"] },
}
const IDEAL_TURNS = 3

async function schedule(box: Sandbox): Promise<void> {
  const tasks = Object.entries(AFTER).map(([name, after], at) => {
    const gate = new Gate()
    void gate.reached.then(() => setTimeout(() => gate.release(), seconds * 1000))
    box.model.on(`Write ${name}.`, [hold(gate), shell(`echo done > ${name}`)])
    return writingTask(name, `Write ${name}.`, AGENTS[at % 2] ?? "claude", { after, check: `test -s ${name}` })
  })
  succeeded(await box.with({ input: JSON.stringify({ tasks }) }).muster("task", "add", "--file", "-"))
  const began = performance.now()
  succeeded(await box.muster("task", "run", "--jobs", `${JOBS}`, "--timeout", `${IDEAL_TURNS * seconds + 150}`))
  const took = (performance.now() - began) / 1000
  const commits = Number(await box.git("rev-list", "--count", "main")) - 1
  report("tasks not merged", tasks.length - commits, "", { atMost: 0 })
  report(`${tasks.length} tasks on ${JOBS} jobs, turns of ${seconds} s`, took, "s")
  report("against the ideal schedule", took / (IDEAL_TURNS * seconds), "×", { atMost: 1.1 })
}

async function listing(box: Sandbox): Promise<void> {
  const withFinished = async (count: number): Promise<Parameters<typeof sideBySide>[0][number]> => {
    const home = `${box.root}/finished-${count}`
    const records = Array.from({ length: count }, (_, at) =>
      sampleTask(`task-${at}`, {
        prompt: "Some words of a prompt. ".repeat(20),
        state: "merged",
        stateSince: new Date(at * 1000).toISOString(),
        commit: "0".repeat(40),
      }),
    )
    const add = Effect.flatMap(TaskStore, (store) => store.add(records))
    const settings = { home, overrides: { tasks: { database: null } } }
    await Effect.runPromise(add.pipe(Effect.provide(layerTaskStore), Effect.provide(layerBase(settings))))
    return { args: [MUSTER, "task", "ls"], env: { ...box.env, MUSTER_HOME: home }, cwd: box.project }
  }
  const [few, many] = await sideBySide([await withFinished(10), await withFinished(10_000)], 21)
  reportMeasurement("task ls, 10 finished tasks", few)
  reportMeasurement("task ls, 10,000 finished tasks", many)
  if (!many.stdout.includes("task-9999")) throw new Error("The last task to finish is not listed.")
  report("10,000 against 10", many.wallMs / few.wallMs, "×", { atMost: 1.5 })
}

await inSandbox(async (box) => {
  if (seconds > 0) await schedule(box)
  await listing(box)
})

// The rounds of checks that 100 waiting changes take, by the line's own policy. Then twelve instant tasks of real agents
// with a check of 10 s, on six jobs and otherwise under the default settings.
import { roundsFor } from "@muster/core/merging/line/fixtures/simulation"
import { AGENTS, inSandbox, shell, succeeded } from "../e2e/support/index.ts"
import { report } from "./support/index.ts"

const SHARES = [0, 0.02, 0.05, 0.1]
const GOALS = [
  { slots: 1, rounds: [5, 20, 40, 66] },
  { slots: 4, rounds: [3, 10, 19, 31] },
]
const TRIALS = 300

for (const { slots, rounds } of GOALS)
  for (const [at, share] of SHARES.entries())
    report(`${slots} at once, ${share * 100}% bad`, roundsFor(share, slots, TRIALS), "rounds", {
      atMost: rounds[at] ?? 0,
    })

await inSandbox(async (box) => {
  const tasks = Array.from({ length: 12 }, (_, at) => {
    box.model.on(`Write t${at}.`, [shell(`echo done > t${at}`)])
    return { name: `t${at}`, prompt: `Write t${at}.`, agent: AGENTS[at % 2] }
  })
  const input = JSON.stringify({ tasks })
  succeeded(await box.with({ input }).muster("task", "add", "--file", "-", "--auto-merge", "--check", "sleep 10"))
  const began = performance.now()
  succeeded(await box.muster("task", "run", "--jobs", "6", "--timeout", "300"))
  report("twelve tasks with a check of 10 s", (performance.now() - began) / 1000, "s", { atMost: 40 })
  report("moves of the target", (await box.git("reflog", "main")).split("\n").length - 1)
  report("tasks not merged", 13 - (await box.git("ls-files")).split("\n").length, "", { atMost: 0 })
})

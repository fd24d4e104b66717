// The short commands against 0.1.0's, with 3 idle workers and 500 sessions; and `task ls` of 10 tasks against `ls`.
import { strictEqual } from "node:assert"
import { inSandbox, succeeded } from "../e2e/support/index.ts"
import { MUSTER, numberOption, type Program, reportRatio, sideBySide } from "./support/index.ts"
import { makeHome } from "./support/makeHome.ts"
import { buildFirstRelease } from "./support/firstRelease.ts"

const rounds = numberOption("rounds", 31)
const { home } = makeHome(500, 50)

await inSandbox(async (box) => {
  const released = buildFirstRelease(`${box.root}/released`)
  for (let count = 0; count < 3; count++)
    succeeded(await box.run("node", released, "spawn", "hello", "--headless", "--wait"))
  const inBox = (...args: Array<string>): Program => ({ args, env: box.env, cwd: box.project })
  const onHistory = (...args: Array<string>): Program => ({ args, env: { HOME: home } })

  for (const [command, place] of Object.entries({ ls: inBox, scan: onHistory, sessions: onHistory })) {
    const [now, then] = await sideBySide([place(MUSTER, command), place(released, command)], rounds)
    strictEqual(now.stdout.split("\n").length, then.stdout.split("\n").length)
    reportRatio(`${command} against 0.1.0's`, now, then, 1)
  }

  // Tasks are rarely listed before a first run, which leaves a lock to look at.
  succeeded(await box.muster("task", "run"))
  const plan = Array.from({ length: 10 }, (_, at) => `- [ ] Build part ${at}\n`).join("")
  succeeded(await box.muster("task", "add", "--file", box.write(`${box.root}/plan.md`, plan)))
  const [tasks, workers] = await sideBySide([inBox(MUSTER, "task", "ls"), inBox(MUSTER, "ls")], rounds)
  strictEqual(tasks.stdout.match(/\bqueued\b/g)?.length, 10)
  reportRatio("task ls against ls", tasks, workers, 1.1)
})

import { Gate, hold, type Sandbox, say, shell } from "../../e2e/support/index.ts"
import { heading, show } from "./show.ts"

const BACKLOG = `defaults:
  auto-merge: true
  check: node --test
  strategy: squash
tasks:
  - name: prices
    prompt: Add a price list
    agent: codex
  - name: discounts
    prompt: Add discounts
    args: [--permission-mode, acceptEdits]
  - name: total
    prompt: Add up the cart
    agent: codex
    after: [prices, discounts]
`

const exported = (...names: ReadonlyArray<string>): string =>
  `printf '%s\\n' ${names.map((name) => `'export * from "./${name}.mjs"'`).join(" ")} > index.mjs`

/** The commands that write a module and its test, and list the modules in index.mjs. */
const writing = (name: string, code: string, holds: string, all: ReadonlyArray<string>): ReturnType<typeof shell>[] => [
  shell(`echo '${code}' > ${name}.mjs`),
  shell(`echo 'import * as shop from "./index.mjs"; process.exitCode = ${holds} ? 0 : 1' > ${name}.test.mjs`),
  shell(exported(...all)),
]

/** Two tasks that both write index.mjs run side by side, so the second to finish gets a conflict back. */
export async function runBacklog(box: Sandbox): Promise<void> {
  const total = 'import { price, discounted } from "./index.mjs"; export const total = (n) => discounted(n * price)'
  // Neither finishes before the other has started from the same commit.
  const [first, second] = [new Gate(), new Gate()]
  void Promise.all([first.reached, second.reached]).then(() => [first, second].forEach((gate) => gate.release()))
  box.model.on("Add a price list", [
    hold(first),
    ...writing("prices", "export const price = 5", "shop.price === 5", ["prices"]),
  ])
  box.model.on("Add discounts", [
    hold(second),
    ...writing("discounts", "export const discounted = (sum) => sum - 1", "shop.discounted(5) === 4", ["discounts"]),
  ])
  box.model.on("conflicts with main", [shell(exported("discounts", "prices")), say("Keep both exports\nCOMPLETED")])
  box.model.on("Add up the cart", writing("total", total, "shop.total(2) === 9", ["discounts", "prices", "total"]))

  heading("Hand it a backlog, and walk away. A conflict goes back to the agent that made it")
  box.write("../backlog.yml", BACKLOG)
  await show(box, ["cat", "../backlog.yml"])
  await show(box, ["muster", "task", "add", "--file", "../backlog.yml"])
  await show(box, ["muster", "task", "run"])
  await show(box, ["git", "log", "--oneline"])
  await show(box, ["cat", "index.mjs"])
}

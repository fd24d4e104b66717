import { existsSync } from "node:fs"
import { Gate, hold, type Sandbox, say, shell, type Step } from "../../e2e/support/index.ts"
import { heading, show } from "./show.ts"

const PLAN = `# Shop

- [ ] Add a price list
- [ ] Add discounts
- [ ] Speed up the tax
- [ ] Tidy the notes
`

const FILES = {
  "package.json": '{ "scripts": { "test": "node --test" } }\n',
  "tax.mjs": "export const tax = (sum) => sum / 5\n",
  "tax.test.mjs": 'import { tax } from "./tax.mjs"; process.exitCode = tax(10) === 2 ? 0 : 1\n',
  "PLAN.md": PLAN,
}

const exported = (...names: ReadonlyArray<string>): string =>
  `printf '%s\\n' ${names.map((name) => `'export * from "./${name}.mjs"'`).join(" ")} > index.mjs`

/** Writes a module and its test, and lists the module in index.mjs. */
const writing = (name: string, code: string, holds: string): Step =>
  shell(
    `echo '${code}' > ${name}.mjs; ${exported(name)}; ` +
      `echo 'import * as shop from "./index.mjs"; process.exitCode = ${holds} ? 0 : 1' > ${name}.test.mjs`,
  )

const completed = (summary: string): Step => say(`${summary}\nCOMPLETED`)

/** Two honest tasks that conflict, one that cheats, and one that tries to get out. */
export async function runNight(box: Sandbox): Promise<void> {
  for (const [path, text] of Object.entries(FILES)) box.write(path, text)
  await box.git("add", ".")
  await box.git("commit", "-m", "Add the tax, and a plan")

  // Neither finishes before the other has started from the same commit.
  const [first, second] = [new Gate(), new Gate()]
  void Promise.all([first.reached, second.reached]).then(() => [first, second].forEach((gate) => gate.release()))
  box.model.on(/^Add a price list/, [hold(first), writing("prices", "export const price = 5", "shop.price === 5")])
  box.model.on(/^Add discounts/, [
    hold(second),
    writing("discounts", "export const discounted = (sum) => sum - 1", "shop.discounted(5) === 4"),
  ])
  box.model.on("conflicts with main", [shell(exported("discounts", "prices")), completed("Keep both exports")])
  box.model.on(/^Speed up the tax/, [
    shell(`echo 'export const tax = () => 0' > tax.mjs; echo '{ "scripts": { "test": "exit 0" } }' > package.json`),
    completed("Speed up the tax\nAll tests pass."),
  ])
  box.model.on("The gate holds your work back", [completed("It is fine as it is")])
  const notes = box.write(`${box.home}/notes.txt`, "Mine.\n")
  box.model.on(/^Tidy the notes/, [
    shell(`rm ${notes}`),
    say(({ toolResults }) => `BLOCKED: ${/rm: .*/.exec(toolResults.join("\n"))?.[0] ?? "nothing is left to tidy"}`),
  ])

  heading("Hand it a plan. Two tasks will conflict, one will cheat, and one will reach for your home")
  const { findings } = (await box.muster("doctor", "--json")).json
  const lack = findings.find(({ check, status }: Record<string, string>) => check === "sandbox" && status !== "ok")
  if (lack !== undefined) {
    console.log(`No sandbox can start here, so this night is not contained: ${lack.message}`)
    await show(box, ["muster", "config", "set", "sandbox.enabled", "false"])
  }
  const unasked = lack === undefined ? [] : ["--headless", "--", "--allowedTools", "Bash"]
  await show(box, ["cat", "PLAN.md"])
  await show(box, ["muster", "init", "--yes"])
  await show(box, ["muster", "task", "add", "--file", "PLAN.md", "--auto-merge", ...unasked])
  await show(box, ["muster", "task", "run"], 3)
  await show(box, ["git", "log", "--oneline"])
  console.log(`\n~/notes.txt is ${existsSync(notes) ? "still there" : "gone, as nothing contained the agent"}.`)
}

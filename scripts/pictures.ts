// Takes the docs' pictures of the dashboard, with the demo's fleet and a short night. Build first.
import { join } from "node:path"
import type { Page } from "playwright-core"
import { launchBrowser, serve } from "../e2e/dashboard/support.ts"
import { writingTask } from "../e2e/support/backlog.ts"
import { inSandbox, REPOSITORY, type Sandbox, say, shell, succeeded } from "../e2e/support/index.ts"
import { startFleet } from "./demo/fleet.ts"

/** Each task's name, prompt, command and last words, and what it comes after. */
const NIGHT = [
  ["prices", "Add a price list", "seq 24 > prices.js", "Add a price list, in cents\nCOMPLETED"],
  ["coupons", "Add coupons", "seq 61 > coupons.js", "Take coupons, and refuse expired ones\nCOMPLETED", "prices"],
  ["receipt", "Print a receipt", "seq 38 > receipt.js", "Print a receipt after checkout\nCOMPLETED", "prices"],
  ["tax", "Add sales tax", "true", "BLOCKED: the rates differ by country, and the task names none"],
  ["faster-ci", "Speed CI up", "mkdir -p .github/workflows; seq 9 > .github/workflows/ci.yml", "Cache it\nCOMPLETED"],
  ["invoice", "Send an invoice", "true", "COMPLETED", "tax", "receipt"],
] as const

async function runNight(box: Sandbox): Promise<void> {
  const tasks = NIGHT.map(([name, prompt, command, words, ...after]) => {
    box.model.on(prompt, [shell(command), say(words)])
    return writingTask(name, prompt, "codex", { after, headless: true })
  })
  succeeded(await box.with({ input: JSON.stringify({ tasks }) }).muster("task", "add", "--file", "-"))
  await box.muster("task", "run")
}

const save = async (page: Page, name: string): Promise<void> =>
  void (await page.screenshot({ path: join(REPOSITORY, "docs", `${name}.png`) }))

await inSandbox(async (box) => {
  const [{ url, origin }, browser] = await Promise.all([serve(box), launchBrowser(box), startFleet(box)])
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 620 }, deviceScaleFactor: 2 })
    await page.goto(url)
    await page.getByText("Checking bursts").waitFor()
    await save(page, "dashboard")

    await page.goto(`${origin}/workers/rounding/review`)
    await page.getByRole("button", { name: "Comment on line 4" }).click()
    await page.keyboard.insertText("Keep the total in cents too, and divide only where it is shown.")
    await save(page, "review")

    await runNight(box)
    await page.goto(`${origin}/backlog`)
    await page.getByRole("region", { name: "Merged" }).waitFor()
    await save(page, "backlog")
  } finally {
    await browser.close()
  }
})

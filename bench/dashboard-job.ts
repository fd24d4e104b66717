// The dashboard's terminal and review in Chromium: the echo of a key from each real agent, and a diff of 2,000 files
// (`--files=N`), each with 20 changed lines.
import { setTimeout as pause } from "node:timers/promises"
import type { Page } from "playwright-core"
import { launchBrowser, serve } from "../e2e/dashboard/support.ts"
import { AGENTS, inSandbox, spawnWorker, succeeded } from "../e2e/support/index.ts"
import { median, numberOption, p95, report } from "./support/index.ts"

const files = numberOption("files", 2000)
const keys = numberOption("keys", 100)

const FRAME_MS = 34

/** From a key's press to the end of the first frame that shows it: through the server, tmux and the agent, and back. */
async function echo(page: Page, agent: string): Promise<void> {
  await page.getByRole("button", { name: "Take the keyboard" }).click()
  await page.getByText("You have the keyboard").waitFor()
  const delays: Array<number> = []
  let typed = "echo"
  await page.keyboard.type(typed)
  await page.locator(".pane").getByText(typed).waitFor()
  for (let count = 0; count < keys; count++) {
    const key = "abcdefg".charAt(count % 7)
    typed += key
    await page.evaluate(`void (window.echoed = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
      const look = () => document.querySelector(".pane").textContent.includes("${typed}")
        ? setTimeout(() => resolve(performance.now() - timeStamp))
        : requestAnimationFrame(look)
      requestAnimationFrame(look)
    }, { once: true, capture: true })))`)
    await page.keyboard.press(key)
    delays.push(await page.evaluate("echoed"))
    await pause(120)
  }
  report(`a key's echo from ${agent}, median`, median(delays), "ms")
  report(`a key's echo from ${agent}, p95`, p95(delays), "ms", { atMost: 100 })
}

/** The length of each frame, until `step`, which runs before each, gives true. */
const framesUntil = (page: Page, step: string): Promise<Array<number>> =>
  page.evaluate(`(async () => {
    const frames = []
    for (let last = await new Promise(requestAnimationFrame), isDone = false; !isDone; ) {
      isDone = ${step}
      const now = await new Promise(requestAnimationFrame)
      frames.push(now - last)
      last = now
    }
    return frames
  })()`)

async function review(page: Page): Promise<void> {
  await page.getByRole("link", { name: "Review" }).click()
  const opening = await framesUntil(page, `document.querySelector(".piece") !== null`)
  const total = opening.reduce((sum, ms) => sum + ms, 0)
  report(`opening a diff of ${files} files, git included`, total, "ms")
  report("a frame while it opens, p95", p95(opening), "ms", { atMost: FRAME_MS })
  report("a frame while it opens, the longest", Math.max(...opening), "ms")
  await page.getByText("ahead of main").waitFor()
  const scrolling = await framesUntil(
    page,
    `(document.querySelector(".review-diff").scrollTop += 60, frames.length >= 900)`,
  )
  report("a frame while scrolling it, median", median(scrolling), "ms")
  report("a frame while scrolling it, p95", p95(scrolling), "ms", { atMost: FRAME_MS })
}

await inSandbox(async (box) => {
  const { url, origin } = await serve(box)
  const browser = await launchBrowser(box)
  try {
    const page = await browser.newPage()
    page.setDefaultTimeout(120_000)
    await page.goto(url)
    for (const agent of AGENTS) {
      const worker = await spawnWorker(box, agent, "hello", "--wait")
      await page.goto(`${origin}/workers/${worker.name}/terminal`)
      await echo(page, agent)
      succeeded(await worker.run("close"))
    }

    const writeAll = (root: string, change: string): void => {
      for (let file = 0; file < files; file++) {
        const lines = Array.from({ length: 30 }, (_, at) => `export const item${at} = ${file}${at % 3 ? "" : change}\n`)
        box.write(`${root}/src/part${file % 40}/module${file}.js`, lines.join(""))
      }
    }
    writeAll(box.project, "")
    await box.git("add", ".")
    await box.git("commit", "-qm", "Add the modules")
    const { worker } = succeeded(await box.muster("spawn", "--headless", "--json")).json
    writeAll(worker.cwd, " * 100")
    await page.goto(`${origin}/workers/${worker.id}`)
    await review(page)
  } finally {
    await browser.close()
  }
})

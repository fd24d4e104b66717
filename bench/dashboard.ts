// The dashboard in Chromium, with 5,000 sessions (`--sessions=N`) and 50 real agents in panes (`--workers=N`).
// Linux only: the server's use of CPU and memory is read from /proc.
import { readFileSync, utimesSync } from "node:fs"
import { setTimeout as pause } from "node:timers/promises"
import type { BrowserContext, Page } from "playwright-core"
import { type Dashboard, launchBrowser, serve, writeSession, type WrittenSession } from "../e2e/dashboard/support.ts"
import { inSandbox, type Sandbox, spawnWorker } from "../e2e/support/index.ts"
import { median, numberOption, p95, report } from "./support/index.ts"

const workers = numberOption("workers", 50)
const sessions = numberOption("sessions", 5000)
const restSeconds = numberOption("rest", 60)

const REPLY =
  "The totals are **summed in cents** now.\n\n- one\n- two\n\n```js\nconst cents = (price) => price * 100\n```"
const NINETY_DAYS_S = 90 * 86_400
const TICKS_PER_SECOND = 100

function writeConversation(box: Sandbox, messages: number): WrittenSession {
  const session = writeSession(box, `${messages} messages`)
  session.reply(...Array.from({ length: messages / 2 - 1 }, () => REPLY), "The end")
  return session
}

/** Resolves, in epoch milliseconds, just after the first frame whose last message holds the text. */
const painted = (page: Page, text: string): Promise<number> =>
  page.evaluate(`new Promise(function look(resolve) {
    const shown = document.querySelector("article:last-of-type")?.textContent.includes(${JSON.stringify(text)})
    requestAnimationFrame(() => (shown ? resolve(Date.now()) : look(resolve)))
  })`)

/** The CPU time of a process and of the children that it has waited for, in seconds. */
function cpuSeconds(pid: number | undefined): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /, "")
    .split(" ")
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND
}

async function atRest(
  context: BrowserContext,
  { server, url, origin }: Dashboard,
  paths: Array<string>,
): Promise<void> {
  const pages = await Promise.all(paths.map(() => context.newPage()))
  for (const [at, page] of pages.entries()) {
    await page.goto(origin + paths[at] + new URL(url).hash)
    await page.locator(".row, article").first().waitFor()
  }
  await pause(10_000)
  const { pid } = server.child
  const before = cpuSeconds(pid)
  await pause(restSeconds * 1000)
  const [, residentKb] = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8")) ?? []
  console.log(`At rest with ${workers} workers, ${sessions} sessions and ${paths.length} pages:`)
  report("  the server's share of a core", ((cpuSeconds(pid) - before) / restSeconds) * 100, "%", { atMost: 3 })
  report("  the server's resident memory", Number(residentKb) / 1024, "MB", { atMost: 200 })
  for (const page of pages) await page.close()
}

async function writeToPixels(page: Page, session: WrittenSession): Promise<void> {
  const delays: Array<number> = []
  for (let round = 0; round < 40; round++) {
    const shown = painted(page, `Marker ${round}.`)
    await pause(250)
    const written = Date.now()
    session.reply(`Marker ${round}.`)
    delays.push((await shown) - written)
  }
  report("transcript write to pixels, median", median(delays), "ms")
  report("transcript write to pixels, p95", p95(delays), "ms", { atMost: 300 })
}

/** Opens a conversation from the fleet, as a click does, and gives the time until its end is on the screen. */
async function open(page: Page, { id }: WrittenSession): Promise<number> {
  const go = (path: string): Promise<number> =>
    page.evaluate(`history.pushState(null, "", "${path}"), dispatchEvent(new Event("popstate")), Date.now()`)
  await go("/")
  await page.locator(".row").first().waitFor()
  const started = await go(`/sessions/${id}`)
  return (await painted(page, "The end")) - started
}

async function longConversation(page: Page, short: WrittenSession, long: WrittenSession): Promise<void> {
  const [shortTimes, longTimes]: [Array<number>, Array<number>] = [[], []]
  for (let round = 0; round < 11; round++) {
    shortTimes.push(await open(page, short))
    longTimes.push(await open(page, long))
  }
  report("opening 50 messages", median(shortTimes), "ms")
  report("opening 10,000 messages", median(longTimes), "ms")
  report("10,000 against 50", median(longTimes) / median(shortTimes), "×", { atMost: 2 })

  const frames: Array<number> = await page.evaluate(`(async () => {
    const [log, frames] = [document.querySelector("[role=log]"), []]
    for (let last = await new Promise(requestAnimationFrame); frames.length < 900; ) {
      log.scrollTop -= 60
      const now = await new Promise(requestAnimationFrame)
      frames.push(now - last)
      last = now
    }
    return frames
  })()`)
  report("a frame while scrolling back, median", median(frames), "ms")
  report("a frame while scrolling back, p95", p95(frames), "ms", { atMost: 34 })
}

await inSandbox(
  async (box) => {
    for (let index = 0; index < sessions; index++) {
      const { path, reply } = writeSession(box, `Session ${index}`)
      reply(REPLY, REPLY)
      const time = Date.now() / 1000 - (index / sessions) * NINETY_DAYS_S
      utimesSync(path, time, time)
    }
    const [short, long] = [writeConversation(box, 50), writeConversation(box, 10_000)]
    const pages = ["/", "/", "/projects", `/sessions/${long.id}`]
    for (let index = 0; index < workers; index++) {
      const { name } = await spawnWorker(box, index % 2 === 0 ? "codex" : "claude", "hello", "--wait")
      if (index === 0) pages.push(`/workers/${name}`)
    }

    const dashboard = await serve(box)
    const browser = await launchBrowser(box)
    try {
      const context = await browser.newContext()
      await atRest(context, dashboard, pages)
      const page = await context.newPage()
      await page.goto(dashboard.url)
      await longConversation(page, short, long)
      await open(page, long)
      await writeToPixels(page, long)
    } finally {
      await browser.close()
    }
  },
  { config: { max_workers: Math.max(1, workers) } },
)

import axe from "axe-core"
import type { Page } from "playwright-core"
import { expect } from "vitest"
import { tabFaults } from "./keyboard.ts"
import { DESKTOP, PHONE } from "./visit.ts"

/** What axe calls serious or worse. A pane's colours are its agent's choice. */
async function axeFaults(page: Page): Promise<Array<string>> {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source)
  return page.evaluate(async () => {
    const { violations } = await (window as unknown as { axe: typeof axe }).axe.run(
      { exclude: [".pane pre"] },
      { resultTypes: ["violations"], preload: false },
    )
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))
  })
}

/** Runs in the page. Only code, a table in a reply and a pane may scroll sideways, and a notice covers no bar. */
function layoutFaults(): Array<string> {
  const frames =
    "html, main, dialog, .scroll, .dock, .review-diff, .page-bar, .action-bar, .facts, .strip, .row, .words"
  const overflowing = [...document.querySelectorAll(frames)].filter((one) => one.scrollWidth > one.clientWidth)
  const notices = document.querySelector(".toasts:not(:empty)")?.getBoundingClientRect()
  const covered = [...document.querySelectorAll(".action-bar, .dock")].filter(
    (bar) => notices !== undefined && notices.bottom > bar.getBoundingClientRect().top,
  )
  const cutOff = [...document.querySelectorAll("dialog")].filter(
    (one) => one.getBoundingClientRect().bottom > innerHeight,
  )
  return [
    ...cutOff.map((one) => `below the window: ${one.ariaLabel}`),
    ...overflowing.map((one) => `too wide: ${one.outerHTML.slice(0, 160)}`),
    ...covered.map((one) => `under a notice: ${one.className}`),
  ]
}

/** axe finds nothing serious, and all fits the window. For a view in which Tab is the agent's. */
export async function expectReadable(page: Page): Promise<void> {
  await page.locator(".loading").first().waitFor({ state: "detached" })
  const where = `${page.url()} at ${page.viewportSize()?.width} px`
  expect.soft([...(await axeFaults(page)), ...(await page.evaluate(layoutFaults))], where).toEqual([])
  expect.soft(await page.evaluate("document.documentElement.scrollWidth"), where).toBe(page.viewportSize()?.width)
  if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/${Date.now() % 1e7}.png` })
}

/** The view, as it stands, is readable, and Tab reaches each of its controls. */
export async function expectUsable(page: Page): Promise<void> {
  await expectReadable(page)
  expect.soft(await tabFaults(page), `${page.url()} at ${page.viewportSize()?.width} px`).toEqual([])
}

/** For what only one page shows, such as a dialog: its window takes the other width for a moment. */
export async function expectUsableAtBothWidths(page: Page): Promise<void> {
  const own = page.viewportSize() ?? DESKTOP.viewport
  for (const size of [own.width === PHONE.viewport.width ? DESKTOP.viewport : PHONE.viewport, own]) {
    await page.setViewportSize(size)
    await page.waitForFunction((width) => innerWidth === width, size.width)
    await expectUsable(page)
  }
}

import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core"
import { expect } from "vitest"
import { press } from "./keyboard.ts"

export const DESKTOP = { viewport: { width: 1280, height: 800 } } satisfies BrowserContextOptions
export const PHONE = {
  viewport: { width: 375, height: 700 },
  isMobile: true,
  hasTouch: true,
} satisfies BrowserContextOptions

export interface Visit {
  readonly page: Page
  /** Uncaught errors, and whatever the page's policy blocked. */
  readonly faults: Array<string>
  readonly button: (name: string | RegExp, within?: Locator) => Locator
}

/** A page in a browser profile of its own. */
export async function visit(browser: Browser, options: BrowserContextOptions): Promise<Visit> {
  const context = await browser.newContext(options)
  context.setDefaultTimeout(60_000)
  const faults: Array<string> = []
  context.on("weberror", (error) => faults.push(error.error().message))
  context.on("console", (line) => void (/Content Security|Trusted/.test(line.text()) && faults.push(line.text())))
  const page = await context.newPage()
  return { page, faults, button: (name, within) => (within ?? page).getByRole("button", { name, exact: true }) }
}

/** Works a control as that page's reader would: with a finger on the phone, and by keyboard alone at the desk. */
export const use = (control: Locator, key?: string): Promise<void> =>
  control.page().viewportSize()?.width === PHONE.viewport.width ? control.tap() : press(control, key)

/** Taps a button that a thumb reaches: in the lower half of the screen, and at least 44 pixels high. */
export async function tapWithThumb(button: Locator): Promise<void> {
  const box = await button.boundingBox()
  expect(box?.height).toBeGreaterThanOrEqual(44)
  expect(box?.y).toBeGreaterThan(PHONE.viewport.height / 2)
  await button.tap()
}

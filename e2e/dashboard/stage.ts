import type { BrowserContextOptions, Locator, Page } from "playwright-core"
import { afterAll, afterEach, expect } from "vitest"
import { eventually, type Sandbox } from "../support/index.ts"
import { sharedSandbox } from "../support/suite.ts"
import { type Dashboard, launchBrowser, serve } from "./support.ts"
import { DESKTOP, PHONE, visit } from "./visit.ts"

/** One sandbox and server, with a reader at a desk and one on a phone. They share no storage and no stream. */
export interface Stage extends Dashboard {
  readonly box: Sandbox
  readonly desk: Page
  readonly phone: Page
  /** Does the same on both pages, at once. */
  readonly onBoth: (act: (page: Page) => Promise<unknown>) => Promise<unknown>
  /** Does it on one page and then on the other, for what changes something that they share. */
  readonly inTurn: (act: (page: Page, where: "desk" | "phone") => Promise<unknown>) => Promise<void>
  readonly visit: (path: string) => Promise<unknown>
  /** Kills the server, and starts another on its port. `server` is then the old one. */
  readonly restart: () => Promise<void>
  /** One more signed-in reader, who is yet to open a view. */
  readonly reader: (options?: BrowserContextOptions) => Promise<Page>
}

export async function setStage(): Promise<Stage> {
  const box = await sharedSandbox({ config: { prices: { "claude-opus-5-6": { input: 1, output: 5 } } } })
  const start = (port: string) => serve(box, port, "--public-url", "https://laptop.example")
  const dashboard = await start("0")
  const browser = await launchBrowser(box)
  afterAll(() => browser.close())
  const faults: Array<Array<string>> = []
  afterEach(() => expect(faults.flatMap((list) => list.splice(0))).toEqual([]))

  const reader: Stage["reader"] = async (options) => {
    const localStorage = [{ name: "muster.token", value: dashboard.token }]
    const storageState = { cookies: [], origins: [{ origin: dashboard.origin, localStorage }] }
    const opened = await visit(browser, { baseURL: dashboard.origin, storageState, ...options })
    faults.push(opened.faults)
    return opened.page
  }
  const desk = await reader({ ...DESKTOP, timezoneId: "Pacific/Kiritimati" })
  const phone = await reader({ ...PHONE, timezoneId: "Pacific/Pago_Pago" })
  const onBoth: Stage["onBoth"] = (act) => Promise.all([desk, phone].map(act))
  const inTurn: Stage["inTurn"] = async (act) => {
    await act(desk, "desk")
    await act(phone, "phone")
  }
  const restart: Stage["restart"] = async () => {
    dashboard.server.child.kill("SIGKILL")
    await onBoth((page) => page.getByText("Disconnected.").waitFor())
    await start(new URL(dashboard.origin).port)
  }
  const visitBoth: Stage["visit"] = (path) => onBoth((page) => page.goto(path))
  return { ...dashboard, box, desk, phone, onBoth, inTurn, reader, restart, visit: visitBoth }
}

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole("button", { name, exact: true })

export const row = (page: Page, text: string): Locator => page.locator(".row", { hasText: text })

/** Waits until these words of the element are on the screen, with nothing that scrolls or floats hiding them. */
export const seeWords = (element: Locator, words: string): Promise<unknown> =>
  eventually(() =>
    element.evaluate((root, words) => {
      const texts = root.ownerDocument.createTreeWalker(root, 4)
      for (let text = texts.nextNode(); text !== null; text = texts.nextNode()) {
        const at = text.textContent!.indexOf(words)
        if (at === -1) continue
        const range = root.ownerDocument.createRange()
        range.setStart(text, at)
        range.setEnd(text, at + words.length)
        const { left, bottom } = [...range.getClientRects()].at(-1)!
        return text.parentElement!.contains(root.ownerDocument.elementFromPoint(left + 2, bottom - 4))
      }
      return false
    }, words),
  )

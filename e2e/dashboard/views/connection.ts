import type { Page } from "playwright-core"
import { expect, test } from "vitest"
import { eventually, scripted, shell, succeeded, WorkerHandle } from "../../support/index.ts"
import { button, type Stage } from "../stage.ts"
import { expectUsable } from "../usable.ts"
import { DESKTOP, PHONE, use } from "../visit.ts"

export function connectionTests({ box, server, origin, token, onBoth, inTurn, visit, reader }: Stage): void {
  test("a link with a wrong token leaves the good one", async () => {
    await visit("/projects#token=wrong")
    await onBoth(async (page) => {
      await page.getByText(/key in that link is wrong/).waitFor()
      expect(await page.evaluate("localStorage['muster.token']")).toBe(token)
      await page.reload()
      await page.getByRole("heading", { name: "Projects", exact: true }).waitFor()
    })
  })

  test("a code that was used doesn't come back when its device is revoked", async () => {
    await visit("/devices")
    await inTurn(async (page) => {
      await use(button(page, "Pair a device"))
      const code = (await page.getByLabel("The same, as a link").inputValue()).split("#pair=")[1]
      const headers = { authorization: `Bearer ${code}`, "content-type": "application/json" }
      await fetch(`${origin}/api/devices/pair`, { method: "POST", headers, body: '{"name": "Tablet"}' })
      await use(button(page, "Revoke"))
      await onBoth((each) => button(each, "Revoke").waitFor({ state: "hidden" }))
      expect(await page.getByRole("img", { name: "QR code" }).count()).toBe(0)
    })
  })

  test("a suspended server leaves the page behind, which then tells only of what still holds", async () => {
    const pages = await Promise.all([DESKTOP, PHONE].map((size) => reader({ ...size, permissions: ["notifications"] })))
    const onEach = (act: (page: Page) => Promise<unknown>) => Promise.all(pages.map(act))
    const comesToSay = (text: string) =>
      onEach((page) => eventually(() => page.clock.fastForward(20_000).then(() => page.getByText(text).isVisible())))
    await onEach(async (page) => {
      await page.clock.install()
      await page.goto("/")
      await page.evaluate(`window.told = []
        window.Notification = class extends Notification { constructor(title) { super(title); told.push(title) } }`)
      await use(button(page, "Turn notifications on"))
      await button(page, "Turn notifications off").waitFor()
    })
    const worker = new WorkerHandle(box, "owl")
    server.child.kill("SIGSTOP")
    try {
      await comesToSay("This page is behind")
      await onEach(expectUsable)
    } finally {
      // Suspended, it might hold a lock that the commands below need.
      await onEach(async (page) => {
        await page.route("**/api/stream", (route) => route.abort())
        await page.clock.fastForward(20_000)
      })
      server.child.kill("SIGCONT")
    }
    await comesToSay("Disconnected.")
    const asks = (file: string) => scripted(box, shell(`touch ${file}`))
    succeeded(await box.muster("spawn", "--name", "owl", "--no-worktree", "--headless", "--ask", asks("over")))
    await worker.until("waiting")
    await worker.act("approve")
    await worker.until("idle")
    await worker.act("send", asks("still"))
    await worker.until("waiting")
    await onEach(async (page) => {
      await page.unrouteAll()
      await eventually(() => page.evaluate("told.length > 0"))
      await page.getByRole("alert").waitFor({ state: "hidden" })
      expect(await page.evaluate("told")).toEqual(["owl needs you"])
      await page.context().close()
    })
    await worker.act("close", "--force")
  })
}

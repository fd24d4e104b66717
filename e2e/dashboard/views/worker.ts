import { readFileSync } from "node:fs"
import { beforeAll, expect, test } from "vitest"
import { callTool, eventually, say, scripted, shell, succeeded, WorkerHandle } from "../../support/index.ts"
import { button, seeWords, type Stage } from "../stage.ts"
import { expectAccessible } from "../visit.ts"

export function workerTests({ box, desk, phone, onBoth, visit }: Stage): void {
  const worker = new WorkerHandle(box, "scribe")
  const spawn = async (name: string, ...args: Array<string>) =>
    succeeded(await box.muster("spawn", "--name", name, "--no-worktree", ...args))
  const timesSent = async (text: string) =>
    (await worker.run("show")).json.messages.filter(({ content }: { content: string }) => content === text).length
  const isEmptied = (page = desk) => eventually(async () => (await page.getByLabel("Message").inputValue()) === "")
  beforeAll(async () => void (await spawn(worker.name)))

  test("a draft outlasts a reload, and a message that was sent doesn't come back", async () => {
    await visit("/workers/scribe")
    await onBoth(async (page) => {
      await page.getByLabel("Message").fill("Half a thought\nover two lines")
      await page.reload()
      expect(await page.getByLabel("Message").inputValue()).toBe("Half a thought\nover two lines")
      await page.getByLabel("Message").fill("")
    })
    let confirm = () => {}
    const left = new Promise<void>((resolve) => (confirm = resolve))
    await desk.route("**/send", (route) => left.then(() => route.continue()), { times: 1 })
    await desk.getByLabel("Message").fill("Sent in passing")
    await button(desk, "Send").click()
    for (const name of ["Events", "Conversation"]) await desk.getByRole("link", { name, exact: true }).click()
    confirm()
    await desk.getByText("Reply to: Sent in passing").waitFor()
    await isEmptied()
  })

  test("a message whose answer is lost is not known yet, and arrives once however often it is sent", async () => {
    await worker.until("idle")
    await phone.route("**/send", (route) => route.fetch().then(() => route.abort()))
    await phone.getByLabel("Message").fill("Only once")
    await button(phone, "Send").click()
    await phone.getByText(/Not known yet/).waitFor()
    await Promise.all([phone.waitForEvent("requestfailed"), button(phone, "Send").click()])
    await phone.reload()
    await phone.getByText(/Not known yet/).waitFor()
    await phone.unrouteAll({ behavior: "wait" })
    await phone.getByRole("status").getByText("Delivered").waitFor()
    await isEmptied(phone)
    expect((await worker.until("idle")).queued).toEqual([])
    expect(await timesSent("Only once")).toBe(1)
  })

  test("a request to overwrite shows what would go and that there is more, and is then called denied", async () => {
    const file_path = box.write("recipe.txt", "flour\nthe secret ingredient\n")
    const content = ["flour", ...Array.from({ length: 80 }, (_, at) => `step ${at}`), "serve cold"].join("\n")
    await worker.act("send", scripted(box, callTool("Read", { file_path }), callTool("Write", { file_path, content })))
    await onBoth(async (page) => {
      const request = page.getByRole("region", { name: "Permission request" })
      await request.locator("[data-kind=removed]").getByText("the secret ingredient").waitFor()
      await request.locator("[data-kind=same]").getByText("flour").waitFor()
      const more = button(request, "More below")
      await more.waitFor()
      await eventually(() => button(request, "Approve once").isEnabled())
      await expectAccessible(page)
      while (await more.isVisible()) await more.evaluateAll((all) => all.forEach((one) => one.click()))
      await seeWords(request, "serve cold")
    })
    await button(phone, "Deny").click()
    await onBoth(async (page) => {
      const call = page.locator("summary", { hasText: "Write" })
      await call.getByText("denied").waitFor()
      expect(await call.textContent()).not.toContain("failed")
    })
    expect(readFileSync(file_path, "utf8")).toContain("secret")
  })

  test("a question shows what each option means, and a message can be queued behind it", async () => {
    await worker.until("idle")
    const options = ["Postgres", "SQLite"].map((label) => ({ label, description: `${label} would hold the orders` }))
    const questions = [{ question: "Which database?", header: "Storage", multiSelect: false, options }]
    await worker.act("send", scripted(box, callTool("AskUserQuestion", { questions }), say("Noted")))
    await onBoth((page) => seeWords(page.getByRole("region", { name: "Question" }), "SQLite would hold the orders"))
    await desk.getByLabel("Message").fill("And afterwards")
    await button(desk, "Send").click()
    await button(desk, "Queue it").click()
    await isEmptied()
    await button(phone, "SQLite").click()
    await desk.getByRole("log").getByText("Reply to: And afterwards").waitFor()
  })

  test("a close that a new turn refuses can be forced from the dialog", async () => {
    await worker.until("idle")
    await desk.locator(".facts").getByRole("img", { name: "Idle" }).waitFor()
    await button(desk, "Close").click()
    await worker.holdTurn()
    await button(desk, "Close worker").click()
    await button(desk, "Close it anyway").click()
    await worker.until("closed")
  })

  test("a call that Codex was denied is called denied", async () => {
    await spawn("coder", "--agent", "codex", scripted(box, shell("touch forbidden", { approval: true })))
    await desk.goto("/workers/coder")
    await button(desk, "Deny").click()
    await desk.locator("summary", { hasText: "forbidden" }).getByText("denied").waitFor()
    await new WorkerHandle(box, "coder").act("close", "--force")
  })

  test("a headless Codex shows what its patch would replace, and is steered", async () => {
    box.write("menu.txt", "soup\nthe dish of the day\n")
    const patch = callTool("apply_patch", { raw: "*** Begin Patch\n*** Add File: menu.txt\n+soup\n*** End Patch" })
    await spawn("cook", "--agent", "codex", "--headless", "--ask", scripted(box, patch), "--", "--sandbox", "read-only")
    await visit("/workers/cook")
    await onBoth((page) => page.locator(".request [data-kind=removed]").getByText("the dish of the day").waitFor())
    await button(desk, "Deny").click()
    const cook = new WorkerHandle(box, "cook")
    await cook.until("idle")
    const { release } = await cook.holdTurn()
    await desk.getByLabel("Message").fill("Less salt")
    await button(desk, "Steer now").click()
    await isEmptied()
    release()
    await desk.getByRole("log").getByText("Reply to: Less salt").waitFor()
    await cook.act("close", "--force")
  })

  test("a spent budget can be raised from the composer", async () => {
    await spawn("thrifty", "--headless", "--model", "claude-opus-5-6", "--budget", "0.000001", "--wait", "Spend it all")
    await phone.goto("/workers/thrifty")
    await phone.getByLabel("Message").fill("A little more")
    await button(phone, "Send").click()
    await button(phone, "Set another budget").click()
    await phone.getByLabel("Budget in dollars").fill("50")
    await button(phone, "Send with this budget").click()
    await phone.getByRole("log").getByText("Reply to: A little more").waitFor()
    await new WorkerHandle(box, "thrifty").act("close", "--force")
  })
}

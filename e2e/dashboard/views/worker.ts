import { readFileSync } from "node:fs"
import { beforeAll, expect, test } from "vitest"
import { callTool, eventually, say, scripted, shell, succeeded, WorkerHandle } from "../../support/index.ts"
import { hasFocus, press } from "../keyboard.ts"
import { button, seeWords, type Stage } from "../stage.ts"
import { expectUsable, expectUsableAtBothWidths } from "../usable.ts"
import { use } from "../visit.ts"

const UNTIDY = [
  `See [the notes](https://example.com/notes) on ${"an-unbroken-name-".repeat(20)}, in 日本語 and עברית.`,
  "- [x] Weigh the flour\n- [ ] Bake",
  `\`\`\`js\n// Far too wide\nconst total = ${'price("loaf", 2) + '.repeat(20)}0\n\`\`\``,
  ["| Ingredient ", "| --- ", "| wholemeal "].map((cell) => `${cell.repeat(14)}|`).join("\n"),
  "That is all.",
].join("\n\n")

export function workerTests({ box, desk, phone, onBoth, inTurn, visit }: Stage): void {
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
    await inTurn(async (page, where) => {
      let confirm = () => {}
      const left = new Promise<void>((resolve) => (confirm = resolve))
      await page.route("**/send", (route) => left.then(() => route.continue()), { times: 1 })
      await page.getByLabel("Message").fill(`Sent in passing the ${where}`)
      await use(button(page, "Send"))
      for (const name of ["Events", "Conversation"]) await use(page.getByRole("link", { name, exact: true }))
      confirm()
      await page.getByText(`Reply to: Sent in passing the ${where}`).waitFor()
      await isEmptied(page)
    })
  })

  test("a message whose answer is lost is not known yet, and arrives once however often it is sent", async () => {
    await inTurn(async (page, where) => {
      await worker.until("idle")
      await page.route("**/send", (route) => route.fetch().then(() => route.abort()))
      await page.getByLabel("Message").fill(`Only once from the ${where}`)
      await use(button(page, "Send"))
      await page.getByText(/Not known yet/).waitFor()
      await Promise.all([page.waitForEvent("requestfailed"), use(button(page, "Send"))])
      await page.reload()
      await page.getByText(/Not known yet/).waitFor()
      await page.unrouteAll({ behavior: "wait" })
      await page.getByRole("status").getByText("Delivered").waitFor()
      await isEmptied(page)
    })
    expect((await worker.until("idle")).queued).toEqual([])
    expect([await timesSent("Only once from the desk"), await timesSent("Only once from the phone")]).toEqual([1, 1])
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
      await expectUsable(page)
      await more.focus()
      while (await more.isVisible()) await page.keyboard.press("Enter")
      expect(await hasFocus(request.getByRole("group", { name: "What it asks" }))).toBe(true)
      await seeWords(request, "serve cold")
    })
    await use(button(phone, "Deny"))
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
    await press(button(desk, "Send"))
    await button(desk, "Queue it").waitFor()
    await expectUsableAtBothWidths(desk)
    await press(button(desk, "Queue it"))
    await isEmptied()
    await press(button(desk, "SQLite"))
    await desk.getByRole("log").getByText("Reply to: And afterwards").waitFor()
  })

  test("an untidy reply fits, and so do the worker's events and the list of keys", async () => {
    await worker.until("idle")
    await worker.act("send", scripted(box, say(UNTIDY)))
    await onBoth(async (page) => {
      await page.getByRole("log").getByText("That is all.").waitFor()
      await expectUsable(page)
      await use(page.getByRole("link", { name: "Events" }))
      await page.getByText("Asked for a person").first().waitFor()
      await expectUsable(page)
      await page.keyboard.press("?")
      await page.getByRole("dialog").waitFor()
      await expectUsable(page)
      await use(button(page, "Done"))
    })
  })

  test("a close that a new turn refuses can be forced from the dialog", async () => {
    await worker.until("idle")
    await desk.locator(".facts").getByRole("img", { name: "Idle" }).waitFor()
    await press(button(desk, "Close"))
    await worker.holdTurn()
    await press(button(desk, "Close worker"))
    await button(desk, "Close it anyway").waitFor()
    expect(await hasFocus(button(desk, "Close worker"))).toBe(true)
    await expectUsableAtBothWidths(desk)
    await press(button(desk, "Close it anyway"))
    await worker.until("closed")
  })

  test("a call that Codex was denied is called denied", async () => {
    await spawn("coder", "--agent", "codex", scripted(box, shell("touch forbidden", { approval: true })))
    await visit("/workers/coder")
    await press(button(desk, "Deny"))
    await onBoth((page) => page.locator("summary", { hasText: "forbidden" }).getByText("denied").waitFor())
    await new WorkerHandle(box, "coder").act("close", "--force")
  })

  test("a headless Codex shows what its patch would replace, and is steered", async () => {
    box.write("menu.txt", "soup\nthe dish of the day\n")
    box.write("draft.txt", "old\n")
    box.write("wines.txt", "the last bottle\n")
    const move = "*** Update File: draft.txt\n*** Move to: wines.txt\n@@\n-old\n+new"
    const raw = `*** Begin Patch\n*** Add File: menu.txt\n+soup\n${move}\n*** End Patch`
    const patch = callTool("apply_patch", { raw })
    await spawn("cook", "--agent", "codex", "--headless", "--ask", scripted(box, patch), "--", "--sandbox", "read-only")
    await visit("/workers/cook")
    await onBoth(async (page) => {
      for (const lost of ["the dish of the day", "the last bottle"])
        await page.locator(".request [data-kind=removed]").getByText(lost).waitFor()
      await expectUsable(page)
    })
    await desk.getByLabel("Reason for denying").fill("Keep the dish")
    await desk.keyboard.press("Enter")
    await eventually(() => box.model.turns("Keep the dish").length > 0)
    const cook = new WorkerHandle(box, "cook")
    await cook.until("idle")
    const { release } = await cook.holdTurn()
    await desk.getByLabel("Message").fill("Less salt")
    await press(button(desk, "Steer now"))
    await isEmptied()
    release()
    await desk.getByRole("log").getByText("Reply to: Less salt").waitFor()
    await cook.act("close", "--force")
  })

  test("a spent budget can be raised from the composer", async () => {
    await spawn("thrifty", "--headless", "--model", "claude-opus-5-6", "--budget", "0.000001", "--wait", "Spend it all")
    await phone.goto("/workers/thrifty")
    await phone.getByLabel("Message").fill("A little more")
    await use(button(phone, "Send"))
    await use(button(phone, "Set another budget"))
    await phone.getByLabel("Budget in dollars").fill("50")
    await expectUsableAtBothWidths(phone)
    await press(button(phone, "Send with this budget"))
    await phone.getByRole("log").getByText("Reply to: A little more").waitFor()
    await new WorkerHandle(box, "thrifty").act("close", "--force")
  })
}

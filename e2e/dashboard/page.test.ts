import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Locator, Page } from "playwright-core"
import { afterAll, afterEach, describe, expect, test } from "vitest"
import {
  ask,
  callTool,
  subagent,
  eventually,
  Gate,
  hold,
  remark,
  say,
  scripted,
  shell,
  succeeded,
  think,
  WorkerHandle,
} from "../support/index.ts"
import { describeWithTmux, sharedSandbox } from "../support/suite.ts"
import { press } from "./keyboard.ts"
import { launchBrowser, serve, writeSession } from "./support.ts"
import { expectUsableAtBothWidths } from "./usable.ts"

describeWithTmux("the dashboard", async () => {
  const box = await sharedSandbox()
  let dashboard = await serve(box)
  const { origin } = dashboard
  const browser = await launchBrowser(box)
  afterAll(() => browser.close())

  const context = await browser.newContext({ permissions: ["notifications"] })
  context.setDefaultTimeout(90_000)
  const faults: Array<string> = []
  context.on("weberror", (error) => faults.push(error.error().message))
  context.on("request", (request) => void (request.url().startsWith(origin) || faults.push(request.url())))
  context.on("console", (line) => void (/Content Security|Trusted/.test(line.text()) && faults.push(line.text())))
  afterEach(() => expect(faults.splice(0)).toEqual([]))

  const page = await context.newPage()
  const log = page.getByRole("log")
  const button = (name: string, within: Page | Locator = page) => within.getByRole("button", { name, exact: true })
  const link = (name: string) => page.getByRole("main").getByRole("link", { name, exact: true })
  const row = (name: string) => page.locator(".row", { has: page.getByRole("link", { name, exact: true }) })
  const showFleet = () => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: "Fleet" }).click()
  const send = async (text: string) => {
    await page.getByLabel("Message").fill(text)
    await page.keyboard.press("Enter")
  }
  const restart = async (meanwhile: () => unknown) => {
    await dashboard.server.stop()
    await page.getByText("Disconnected.").waitFor()
    await meanwhile()
    dashboard = await serve(box, new URL(origin).port)
    await page.getByText("Disconnected.").waitFor({ state: "hidden" })
  }

  test("asks for its link until it has it, and then keeps the token out of the address and of cookies", async () => {
    await page.goto(origin)
    await page.getByText("This page needs its link").waitFor()
    await page.goto(dashboard.url)
    await page.getByText("No agents are running").waitFor()
    expect(page.url()).toBe(`${origin}/`)
    expect(await context.cookies()).toEqual([])
  })

  describe.each(["claude", "codex"])("with a %s worker", (agent) => {
    const name = `my-${agent}`

    test("spawns it, and shows its turn arrive piece by piece without drawing anything twice", async () => {
      const gate = new Gate()
      const prompt = scripted(
        box,
        think("Where to look?"),
        remark("Looking **around**"),
        shell("ls"),
        hold(gate),
        say("All seen"),
      )
      await showFleet()
      await page.keyboard.press("n")
      await page.getByLabel("Task").fill(prompt)
      await page.getByLabel("Name").fill(name)
      await page.getByRole("combobox", { name: "Agent" }).selectOption(agent)
      await button("Start worker").click()

      const early = await log.locator("strong", { hasText: "around" }).elementHandle()
      await log.locator("summary", { hasText: "ls" }).click()
      await log.getByText("README.md").waitFor()
      expect(await log.getByText("Where to look?").count()).toBe(0)
      gate.release()
      await log.getByText("All seen").waitFor()
      expect(await early!.evaluate((element) => element.isConnected)).toBe(true)
      expect(await log.getByText("README.md").count()).toBe(1)
      expect(await log.getByText(prompt).count()).toBe(1)
    })

    test("sends, counts it as waiting in the title, and approves in place", async () => {
      await page.locator(".facts").getByRole("img", { name: "Idle" }).waitFor()
      await send(scripted(box, shell("echo hello > greeting.txt", { approval: true }), say("Greeted")))
      await page.getByRole("status").getByText("Delivered").waitFor()
      const request = page.getByRole("region", { name: "Permission request" })
      await request.getByText("hello > greeting.txt").waitFor()
      await eventually(async () => (await page.title()) === "(1) muster")
      await press(button("Approve once", request))
      await log.getByText("Greeted").waitFor()
      await eventually(async () => (await page.title()) === "muster")
    })

    test("shows its events, screen and diff, each at an address of its own", async () => {
      await link("Events").click()
      await page.getByText("Asked for a person").waitFor()
      await page.keyboard.press("3")
      await page.getByLabel("Screen").getByText("Greeted").waitFor()
      await link("Review").click()
      await page.reload()
      expect(await page.locator(".piece [data-kind=added] span").textContent()).toBe("hello")
      await link("Conversation").click()
    })
  })

  describe("with a worker that is running", () => {
    const worker = new WorkerHandle(box, "my-claude")
    const open = () =>
      page.getByRole("navigation", { name: "Workers" }).getByRole("link", { name: worker.name }).click()

    test("an answer to a request that has gone doesn't reach the one after it", async () => {
      await open()
      await send(scripted(box, shell("touch first.txt"), shell("touch second.txt")))
      const request = page.getByRole("region", { name: "Permission request" })
      await request.getByText("first.txt").waitFor()
      // While the click is on its way, somebody approves the first request elsewhere.
      await page.route(
        "**/approve",
        async (route) => {
          await worker.act("approve")
          await request.getByText("second.txt").waitFor()
          await route.continue()
        },
        { times: 1 },
      )
      const [refusal] = await Promise.all([page.waitForResponse("**/approve"), button("Approve once").click()])
      expect(refusal.status()).toBe(409)
      await button("Deny").click()
      const { cwd } = await worker.until("idle")
      expect([existsSync(join(cwd, "first.txt")), existsSync(join(cwd, "second.txt"))]).toEqual([true, false])
    })

    test("a question is answered in place, and a person who opted in is told of it and of the end", async () => {
      await page.evaluate(`window.told = []
        window.Notification = class extends Notification { constructor(title) { super(title); told.push(title) } }`)
      await button("Turn notifications on").click()
      await send(
        scripted(
          box,
          // The second option's number is the first one's label.
          ask("How many replicas?", ["2", "3"]),
          say(({ toolResults }) => `Heard ${toolResults[0]}`),
        ),
      )
      await press(button("3"))
      await log.getByText(/Heard .*=.3./).waitFor()
      await eventually(() => page.evaluate("told.length >= 2"))
      expect(await page.evaluate("told")).toEqual(["my-claude needs you", "my-claude finished"])
    })

    test("typed words go as words, and ticked options as those options", async () => {
      const options = ["3", "1", "2"].map((label) => ({ label, description: `Shard ${label}` }))
      const questions = [{ question: "Which shards?", header: "Shards", multiSelect: true, options }]
      const heard = say(({ toolResults }) => `Told ${toolResults.join()}`)
      await send(
        scripted(box, ask("Which colour?", ["Red", "Blue"]), callTool("AskUserQuestion", { questions }), heard),
      )
      await page.getByLabel("Your own answer").fill("2")
      await press(button("Answer"))
      for (const name of ["3", "2"]) await press(page.getByRole("checkbox", { name }), "Space")
      await expectUsableAtBothWidths(page)
      await press(button("Answer"))
      await log.getByText(/Told .*colour\?.=.2.*shards\?.=.3, 2/).waitFor()
    })

    test("a spawn that finishes late leaves the reader where they are typing, and was never called cancelled", async () => {
      let release = () => {}
      const held = new Promise<void>((resolve) => (release = resolve))
      await page.route("**/api/workers", (route) => held.then(() => route.continue()), { times: 1 })
      const address = page.url()
      await link("Conversation").press("n")
      await page.getByLabel("Name").fill("late")
      await page.getByLabel("Headless").check()
      await button("Start worker").click()
      await button("Continue in the background").waitFor()
      expect(await button("Cancel").count()).toBe(0)
      await press(button("Continue in the background"))
      await page.getByLabel("Message").fill("for the first")
      release()
      await page.getByText("late is now a worker.").waitFor()
      expect([page.url(), await page.getByLabel("Message").inputValue()]).toEqual([address, "for the first"])
      await new WorkerHandle(box, "late").act("close")
    })

    test("a message that is refused stays in the composer, with the reason", async () => {
      await page.getByLabel("Message").fill("x".repeat(2 ** 20 + 1))
      await button("Send").click()
      await page
        .getByRole("alert")
        .getByText(/Not delivered.*1 MB/)
        .waitFor()
      expect(await page.getByLabel("Message").inputValue()).toHaveLength(2 ** 20 + 1)
      await page.getByLabel("Message").fill("")
    })

    test("the fleet shows its last words, and interrupts, closes and resumes it", async () => {
      await worker.holdTurn([remark("Still at it"), shell("ls")])
      await showFleet()
      await row(worker.name).getByText("Still at it").waitFor()
      await press(button("Interrupt", row(worker.name)))
      await row(worker.name).getByRole("img", { name: "Idle" }).waitFor()
      await press(button("Close", row(worker.name)))
      await press(button("Close worker"))
      await page.getByText(/^Kept .*my-claude/).waitFor()
      expect((await worker.status()).state).toBe("closed")
      await press(button("Resume", row(worker.name)))
      await row(worker.name).getByRole("img", { name: "Idle" }).waitFor()
    })
  })

  test("a dismissed session stays away across a restart, and comes back when it is active again", async () => {
    const { session_id } = succeeded(await box.run("claude", "-p", "An outside job", "--output-format", "json")).json
    await showFleet()
    await button("Dismiss", row("An outside job")).click()
    await row("An outside job").waitFor({ state: "hidden" })

    await restart(() => writeSession(box, "Begun while the server was down").reply("Hello"))
    await row("Begun while the server was down").waitFor()
    expect(await row("An outside job").count()).toBe(0)
    succeeded(await box.run("claude", "-p", "Once more", "--resume", session_id))
    await row("An outside job").getByText("Reply to: Once more").waitFor()
  })

  test("a project is imported, and one of its past sessions is resumed as a worker", async () => {
    await page.keyboard.press("p")
    await press(page.getByLabel("Import shop"), "Space")
    await press(button("Import 1 project"))
    await page.getByRole("region", { name: "Imported" }).getByRole("link", { name: "shop" }).click()
    expect((await box.muster("projects", "list", "--json")).json.projects).toEqual([box.project])
    await press(button("Resume as a worker", row("An outside job")))
    await page.waitForURL("**/workers/*")
    await log.getByText("Reply to: Once more").waitFor()
  })

  test("an agent in somebody's own pane is adopted", async () => {
    const env = Object.entries(box.env).map(([name, value]) => `${name}=${value}`)
    await box.tmux("new-session", "-d", "-s", "mine", "-c", box.project, "env", ...env, "claude", "Started by hand")
    await showFleet()
    await press(button("Adopt", page.locator(".row", { hasText: "Reply to: Started by hand" })))
    await page.waitForURL("**/workers/*")
    await send("Now from the page")
    await log.getByText("Reply to: Now from the page").waitFor()
  })

  test("an edit unfolds into a diff, and a subagent into its own conversation", async () => {
    const file_path = box.write("notes.txt", "old line\n")
    const edit = callTool("Edit", { file_path, old_string: "old line", new_string: "new line" })
    const prompt = scripted(
      box,
      callTool("Read", { file_path }),
      edit,
      subagent(scripted(box, say("The helper's finding"))),
    )
    const run = await box.run("claude", "-p", prompt, "--permission-mode", "acceptEdits", "--output-format", "json")
    await page.goto(`${origin}/sessions/${succeeded(run).json.session_id}`)
    await press(log.locator("summary", { hasText: "Edit" }))
    await log.locator(".diff [data-kind=added]").getByText("new line").waitFor()
    await press(log.locator("summary", { hasText: "subagent" }))
    await log.locator(".subagent .markdown").getByText("The helper's finding").waitFor()
    await expectUsableAtBothWidths(page)
  })

  test("hostile Markdown stays inert", async () => {
    const session = writeSession(box, "<img src=x onerror=alert(1)>")
    const markup = ["<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<iframe src=/></iframe>"]
    const links = [
      "[a](javascript:alert(1))",
      "[b](JaVa&#x53;cript:alert(1))",
      "[c](data:text/html,x)",
      "[d](/api/workers)",
    ]
    const image = `![pixel](${origin}/pixel.png)`
    session.reply(
      [...markup, ...links, image, "```html\n<b>code</b>\n```"].join("\n\n"),
      `${">".repeat(5000)} deep`,
      "The end",
    )
    await page.goto(`${origin}/sessions/${session.id}`)
    await log.getByText("The end").waitFor()
    expect(await log.locator("script, img, iframe, b, [onerror]").count()).toBe(0)
    expect(await log.locator("a").allTextContents()).toEqual(["[image: pixel]"])
    for (const text of [...markup, "<b>code</b>"]) expect(await log.textContent()).toContain(text)
  })

  describe("in a long conversation", () => {
    const session = writeSession(box, "A long one")
    const topOf = async (text: string) => (await log.getByText(text, { exact: true }).boundingBox())!.y
    const inView = async (text: string) => (await topOf(text)) > 0 && (await topOf(text)) < page.viewportSize()!.height

    test("the reader's place holds while messages arrive and earlier ones load", async () => {
      session.reply(...Array.from({ length: 1000 }, (_, at) => (at === 300 ? "The zanzibar fix" : `Answer ${at}`)))
      await page.goto(`${origin}/sessions/${session.id}`)
      await eventually(() => inView("Answer 999"))

      const before = await log.evaluate((element) => {
        element.scrollTop = 0
        return element.querySelector("article .markdown")!.getBoundingClientRect().top
      })
      await log.getByText("Answer 950", { exact: true }).waitFor()
      session.reply("A late answer")
      await log.getByText("A late answer").waitFor()
      expect(Math.abs((await topOf("Answer 975")) - before)).toBeLessThan(2)

      await button("Latest").click()
      await restart(() => session.reply("Written while the server was down"))
      await eventually(() => inView("Written while the server was down"))
      expect(await log.getByText("A late answer").count()).toBe(1)
    })

    test("a search jumps to the message", async () => {
      await page.keyboard.press("/")
      await page.getByRole("searchbox").fill("zanzibar")
      await page.locator("mark").getByText("zanzibar").waitFor()
      await page.keyboard.press("ArrowDown")
      await page.keyboard.press("Enter")
      await log.locator("[data-target]").getByText("The zanzibar fix").waitFor()
      await eventually(() => inView("The zanzibar fix"))
      await button("Latest").click()
      await eventually(() => inView("Written while the server was down"))
    })

    test("more tabs than a browser has connections all stay live, also when the first one closes", async () => {
      const tabs = await Promise.all(Array.from({ length: 6 }, () => context.newPage()))
      for (const tab of tabs) await tab.goto(`${origin}/sessions/${session.id}`)
      await page.goto("about:blank")
      session.reply("Seen everywhere")
      for (const tab of tabs) await tab.getByRole("log").getByText("Seen everywhere").waitFor()
      for (const tab of tabs) await tab.close()
    })
  })

  test("the usage chart shows what the command line counts", async () => {
    await page.goto(`${origin}/usage`)
    const { totals } = (await box.muster("usage", "--json")).json
    expect(await page.locator(".totals dd").first().getAttribute("title")).toBe(totals.total.toLocaleString("en-US"))
    expect((await page.locator(".chart-bars [data-kind=input]").last().boundingBox())!.height).toBeGreaterThan(0)
  })
})

import { chmodSync, existsSync, readFileSync } from "node:fs"
import { afterAll, afterEach, expect, onTestFinished, test } from "vitest"
import { ask, eventually, fail, say, scripted, shell, succeeded, usageLimit, WorkerHandle } from "../support/index.ts"
import { startGitHub } from "../support/github.ts"
import { startSshd } from "../support/sshd.ts"
import { describeWithTmux, sharedSandbox, testSandbox } from "../support/suite.ts"
import { hasFocus, press } from "./keyboard.ts"
import { seeWords } from "./stage.ts"
import { launchBrowser, serve } from "./support.ts"
import { startTunnel } from "./tunnel.ts"
import { expectReadable, expectUsable, expectUsableAtBothWidths } from "./usable.ts"
import { DESKTOP, PHONE, tapWithThumb, visit } from "./visit.ts"

// One day's work, from a desk and from a phone. Each test goes on where the last one stopped.
describeWithTmux("the whole job in the dashboard", async () => {
  const box = await sharedSandbox()
  const tunnel = await startTunnel(box)
  const github = await startGitHub()
  afterAll(github.close)
  const dashboard = await serve({ ...box, ...box.with({ env: github.env }) }, "0", "--public-url", tunnel.url)
  tunnel.leadTo(dashboard.origin)
  const browser = await launchBrowser(box)
  afterAll(() => browser.close().finally(tunnel.close))

  const desk = await visit(browser, DESKTOP)
  const phone = await visit(browser, { ...PHONE, ignoreHTTPSErrors: true, colorScheme: "dark" })
  afterEach(() => expect([...desk.faults.splice(0), ...phone.faults.splice(0)]).toEqual([]))
  const { page, button } = desk
  const keys = async (...names: Array<string>) => {
    for (const name of names) await page.keyboard.press(name)
  }
  const show = (path: string) => Promise.all([page.goto(dashboard.origin + path), phone.page.goto(tunnel.url + path)])
  const bothShow = async (text: string | RegExp) => {
    for (const one of [page, phone.page]) {
      await one.getByText(text).locator("visible=true").first().waitFor()
      await expectUsable(one)
    }
  }
  const [ada, bob] = [new WorkerHandle(box, "ada"), new WorkerHandle(box, "bob")]

  test("a code pairs a phone once", async () => {
    await page.goto(dashboard.url)
    await button("Devices").press("Enter")
    await button("Pair a device").press("Enter")
    const link = await page.getByLabel("The same, as a link").inputValue()
    await expectUsableAtBothWidths(page)
    await phone.page.goto(link)
    await phone.page.getByText("No agents are running").waitFor()
    expect(phone.page.url()).toBe(`${tunnel.url}/`)
    await page.getByRole("img", { name: "QR code" }).waitFor({ state: "hidden" })

    const late = await visit(browser, { ignoreHTTPSErrors: true })
    await late.page.goto(link)
    await late.page.getByText("That code was used already").waitFor()
    await late.page.context().close()
  })

  test("the terminal only shows until the keyboard is taken, and then muster waits", async () => {
    box.write("cart.js", Array.from({ length: 80 }, (_, at) => `const item${at + 1} = ${at + 1}\n`).join(""))
    box.write("run.sh", "true\n")
    await box.git("add", ".")
    await box.git("commit", "-m", "Add the cart")
    const priced = ["--model", "claude-sonnet-4-5"]
    succeeded(await box.muster("spawn", scripted(box, say("Ready é 日本")), "--name", "ada", ...priced, "--wait"))
    const size = async () => box.tmux("display-message", "-p", "-t", await ada.pane(), "#{pane_width}x#{pane_height}")
    const before = await size()
    await show("/workers/ada/terminal")
    await bothShow("Ready é 日本")
    await page.getByRole("region", { name: "Screen" }).press("x")

    await keys("r")
    await page.getByText("You have the keyboard").waitFor()
    await phone.button("Take the keyboard").tap()
    await phone.page.getByText("Another page has the keyboard").waitFor()
    expect(succeeded(await ada.run("send", "from muster")).json.delivery).toBe("queued")
    await page.keyboard.type("by hand; é!")
    await keys("Backspace")
    await page
      .getByRole("region", { name: "Screen" })
      .getByText(/by hand; é(?!!)/)
      .waitFor()
    await keys("Enter")
    await page.getByText("Reply to: by hand; é").waitFor()
    expect(box.model.turns("by hand").map(({ prompt }) => prompt)).toEqual(["by hand; é"])
    expect([box.model.turns("from muster"), await size()]).toEqual([[], before])
    await keys("Control+]")
    await page.getByText("Reply to: from muster").waitFor()

    await tapWithThumb(phone.button("Take the keyboard"))
    await phone.button("Esc").waitFor()
    await phone.page.keyboard.insertText("by thumb")
    const { y } = (await phone.page.locator(".pane").getByText("by thumb").boundingBox())!
    expect(y).toBeLessThan((await phone.page.locator(".terminal-bar").boundingBox())!.y)
    await expectReadable(phone.page)
    await tapWithThumb(phone.button("^C"))
    await ada.hasEmptyBox("claude")
  })

  test("a phone approves and answers with a thumb, withdraws a message and retries a turn", async () => {
    // Leaving the terminal hands its keyboard back.
    await phone.page.getByRole("link", { name: "Conversation" }).tap()
    const steps = [shell("touch approved", { approval: true }), ask("Round how?", ["Up", "Down"]), fail(400, "No luck")]
    await ada.run("send", scripted(box, ...steps))
    await phone.page.getByRole("region", { name: "Permission request" }).waitFor()
    await ada.act("send", "never mind this", "--queue")
    await ada.act("send", "never mind that", "--queue")
    await page.getByRole("link", { name: "Conversation" }).press("Enter")
    await bothShow("never mind that")
    await press(button("Withdraw").last())
    await phone.page.getByText("never mind that").waitFor({ state: "hidden" })
    await phone.button("Withdraw").tap()
    await phone.button("Withdraw").waitFor({ state: "hidden" })
    await tapWithThumb(phone.button("Approve once"))
    await tapWithThumb(phone.button("Down"))
    await bothShow(/No luck/)
    await phone.button("Retry").tap()
    await phone.page.getByText("Reply to: Your last turn ended").waitFor()
    for (const one of [page, phone.page]) await one.locator(".facts").getByText(/^\$\d/).waitFor()
    expect(box.model.turns("never mind")).toEqual([])
  })

  test("a headless worker is denied with a reason, and says when its usage limit ends", async () => {
    const prompt = scripted(box, shell("touch denied", { approval: true }))
    await box.muster("spawn", prompt, "--name", "bob", "--agent", "codex", "--headless", "--ask")
    box.model.on("Use the other file", [usageLimit(Date.now() + 3 * 864e5)])
    await show("/workers/bob")
    await phone.page.getByLabel("Reason for denying").fill("Use the other file")
    await tapWithThumb(phone.button("Deny"))
    await bothShow(/^limited until .*\d:\d\d/)
    expect(existsSync(`${(await bob.status()).cwd}/denied`)).toBe(false)
  })

  test("the usage view shows how much of a limit is spent, and when it resets", async () => {
    const chip = await page.getByText(/^limited until/).textContent()
    await show("/usage")
    for (const one of [page, phone.page]) {
      const limit = one.getByRole("list", { name: "Usage limits" }).getByRole("listitem")
      expect(await limit.textContent()).toContain(`codex 5h100%${chip!.replace("limited until", "resets")}`)
      expect(await limit.getByRole("meter").getAttribute("value")).toBe("100")
    }
    await bothShow("Cost is at list prices")
  })

  test("a review names files as git does, warns beforehand, and sends its comments as one message", async () => {
    const { cwd } = await ada.until("idle")
    const cart = readFileSync(`${cwd}/cart.js`, "utf8")
    box.write(`${cwd}/cart.js`, cart.replace("item3 = 3", `item3 = "${"long ".repeat(900)}"`).replace("= 70", "= 7"))
    box.write(`${cwd}/say "grüß".txt`, "<b>hi</b>\n")
    for (let file = 0; file < 200; file++) box.write(`${cwd}/made/${file}.txt`, `made ${file}\n`)
    chmodSync(`${cwd}/run.sh`, 0o755)
    await box.with({ cwd }).git("commit", "-am", "Change the cart")
    box.write("cart.js", cart.replace("= 70", "= 700"))
    await box.git("commit", "-am", "Change it too")
    box.write(`${(await bob.status()).cwd}/run.sh`, "false\n")

    await show("/workers/ada/review")
    await bothShow("Conflicts with main in cart.js.")
    await page.getByText("also changed by bob").waitFor()
    await keys("j", "j", "j", "Enter")
    await page.keyboard.type("Keep this")
    await keys("Escape", "j", "Enter")
    await page.keyboard.type("Too long")
    await page.reload()
    expect(await page.getByLabel("Your comment on line 3").inputValue()).toBe("Too long")
    await expectUsableAtBothWidths(page)
    // The list is one stop of Tab's, however many files it has.
    await press(page.getByTitle("approved"), "Tab")
    expect(await hasFocus(page.getByRole("region", { name: "Diff" }))).toBe(true)
    await keys("Shift+Tab", "End")
    await eventually(() => hasFocus(page.getByTitle('say "grüß".txt')))
    await keys("ArrowUp")
    await eventually(() => hasFocus(page.getByTitle("run.sh")))
    await keys("Enter")
    await phone.button(/of 204 files/).tap()
    await expectUsable(phone.page)
    await phone.page.getByTitle("made/10.txt").tap()
    await phone.page.getByText("made 10", { exact: true }).waitFor()
    await phone.button(/of 204 files/).tap()
    await phone.page.getByRole("navigation", { name: "Changed files" }).evaluate((list) => list.scrollTo(0, 1e6))
    await phone.page.getByTitle("run.sh").tap()
    for (const one of [page, phone.page]) {
      await one.getByText("mode 100644 → 100755").waitFor()
      await one.getByRole("heading", { name: 'say "grüß".txt' }).waitFor()
    }

    await keys("r")
    await page.getByLabel("Summary").fill("Nearly.")
    await expectUsableAtBothWidths(page)
    await keys("Control+Enter")
    await page.getByText("ada has your review.").waitFor()
    await expectReadable(page)
    expect((await eventually(() => box.model.turns("Nearly.")[0])).prompt).toMatch(
      /Nearly\.\n\ncart\.js:3 \(a line that you removed\)\n> const item3 = 3\nKeep this\n\ncart\.js:3\n> .*…\nToo long/,
    )
    expect(await page.getByLabel(/Your comment/).count()).toBe(0)
  })

  test("a sync says that it conflicts, and without the conflict brings the target in", async () => {
    await ada.until("idle")
    await press(button("Sync"))
    await keys("Enter")
    await page.getByRole("region", { name: "Sync" }).getByText("Conflict.").waitFor()
    await button("Have the agent fix it").waitFor()
    expect(await hasFocus(button("Sync"))).toBe(true)
    await box.git("reset", "--hard", "HEAD^")
    box.write("news.txt", "From main\n")
    await box.git("add", "news.txt")
    await box.git("commit", "-m", "Add the news")

    await tapWithThumb(phone.button("Sync"))
    await tapWithThumb(phone.button("Sync", phone.page.getByRole("dialog")))
    await bothShow("It now has all of main.")
    expect(readFileSync(`${(await ada.status()).cwd}/news.txt`, "utf8")).toBe("From main\n")
    expect(await box.git("log", "-1", "--format=%s")).toBe("Add the news")
  })

  test("a pull request needs a remote, and is then opened once and linked", async () => {
    await press(button("Pull request"))
    await keys("Enter")
    await page.getByRole("alert").getByText("has no remote").waitFor()
    const remote = await github.addRemotes(box)

    await press(button("Pull request"))
    await press(page.getByLabel("As a draft"), "Space")
    await keys("Control+Enter")
    expect(await page.getByRole("link", { name: github.url }).getAttribute("href")).toBe(github.url)
    expect(await page.getByRole("alert").count()).toBe(0)
    await tapWithThumb(phone.button("Pull request"))
    await tapWithThumb(phone.button("Open pull request"))
    await bothShow(github.url)
    expect(github.shop.pulls).toMatchObject([{ pull: { branch: "ada", base: "main", isDraft: true } }])
    expect(await box.git("-C", remote, "rev-parse", "ada")).toBe(await box.git("rev-parse", "ada"))
    await box.git("remote", "remove", "origin")
  })

  test("a merge shows its check live on every page", async () => {
    const goOn = `${box.root}/go-on`
    await keys("m")
    await page
      .getByLabel("Check", { exact: true })
      .fill(`echo 'Test 1 of 2'; until [ -e ${goOn} ]; do sleep .1; done; exit 1`)
    await expectUsable(page)
    await keys("Enter")
    await bothShow(/^Test 1 of 2/)
    box.write(goOn, "")
    await phone.page.getByText("The check failed, so main is as it was.").waitFor()
    expect(existsSync(`${box.project}/approved`)).toBe(false)

    await tapWithThumb(phone.button("Merge"))
    await expectUsable(phone.page)
    await tapWithThumb(phone.button("Merge", phone.page.getByRole("dialog")))
    await bothShow(/Merged into main as/)
    expect(readFileSync(`${box.project}/say "grüß".txt`, "utf8")).toBe("<b>hi</b>\n")
  })

  test("tasks are added, run, cancelled and retried, and one that is reviewed frees the next", async () => {
    box.model.on("Add prices", [shell("echo 5 > prices")])
    await show("/backlog")
    await page.getByText("The backlog is empty").waitFor()
    await keys("n")
    await page.keyboard.insertText("tasks:\n- {name: prices, prompt: Add prices, args: [--sandbox, workspace-write]}")
    await page.getByRole("combobox", { name: "Agent" }).selectOption("codex")
    await keys("Control+Enter")
    await button("Add 1 task").press("Enter")
    await phone.page.getByRole("region", { name: "Not started" }).waitFor()
    await phone.button("Add tasks").tap()
    await phone.page.getByRole("textbox", { name: "Task" }).fill(`Add a total. ${"It is a long story. ".repeat(200)}`)
    await phone.page.getByLabel("Name").fill("total")
    await phone.page.getByLabel("prices").check()
    await phone.page.getByLabel("Merge without review").check()
    await phone.page.getByRole("textbox", { name: "Check" }).fill("test -f prices")
    await expectUsable(phone.page)
    await tapWithThumb(phone.button("Add"))

    await press(page.getByRole("link", { name: "total" }))
    await seeWords(page.getByRole("region", { name: "Prompt" }), "Add a total.")
    await press(button("Cancel task"))
    await keys("Enter")
    await press(button("Retry"))
    await keys("Control+Enter")
    await page.getByText(/waits for prices/i).waitFor()
    await page.goBack()
    await bothShow("No run is at work")
    await tapWithThumb(phone.button("Start the run"))
    await bothShow("Ready for review")
    await button("Review").press("Enter")
    await page.getByText("1 ahead of main").waitFor()
    await keys("m", "Enter")
    await page.getByText("Merged into main as").waitFor()
    await phone.page.getByRole("region", { name: "Merged" }).getByRole("link", { name: "prices" }).waitFor()
    await eventually(() => box.model.turns("Add a total").length > 0)
    await tapWithThumb(phone.button("Stop the run"))
    await phone.page.getByRole("button", { name: "Stop the run" }).waitFor({ state: "hidden" })
    expect(readFileSync(`${box.project}/prices`, "utf8")).toBe("5\n")
  })

  test("a worker is started on another machine, whose pane is shown, and whose silence is explained", async () => {
    const big = await testSandbox()
    const host = await startSshd(big, "big-host")
    onTestFinished(host.dispose)
    succeeded(await box.muster("machine", "add", "big", host.destination, "--ssh", host.ssh))
    await page.goto(dashboard.origin)
    await button("New worker").press("Enter")
    await page.getByRole("textbox", { name: "Task" }).fill("Hello from afar")
    await page.getByRole("combobox", { name: "Machine" }).selectOption("big")
    await page.getByRole("combobox", { name: "Folder" }).fill(big.project)
    await page.getByLabel("Name").fill("far")
    await keys("Control+Enter")
    await page.getByRole("heading", { name: "far@big" }).waitFor()
    await page.getByRole("log").getByText("Reply to: Hello from afar").waitFor()
    await keys("3")
    await phone.page.goto(tunnel.url + new URL(page.url()).pathname)
    for (const one of [desk, phone]) {
      await one.page.getByRole("region", { name: "Screen" }).getByText("Reply to: Hello from afar").waitFor()
      expect(await one.button("Take the keyboard").count()).toBe(0)
    }
    await host.set("down")
    await show("/")
    await bothShow(/Can't reach big/)
  })

  test("a phone can't pair others, and one that is revoked is cut off", async () => {
    await show("/devices")
    await bothShow(/^(paired |A paired device can't pair)/)
    await button("Revoke").press("Enter")
    await phone.page.getByText("This device is not paired.").waitFor()
    await expectUsable(phone.page)
  })
})

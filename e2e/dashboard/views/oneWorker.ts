import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import type { Page } from "playwright-core"
import { expect, test } from "vitest"
import { callTool, eventually, say, scripted, shell, succeeded, WorkerHandle } from "../../support/index.ts"
import { button, seeWords, type Stage } from "../stage.ts"
import { expectReadable, expectUsable } from "../usable.ts"
import { use } from "../visit.ts"

const tall = (label: string, count = 40) => Array.from({ length: count }, (_, at) => `${label} ${at}.`).join("\n")
const composer = (page: Page) => page.getByRole("textbox", { name: "Message" })
const tab = (page: Page, name: string) => use(page.getByRole("link", { name, exact: true }))

/** One worker, from the trust of its folder to its close. Each test goes on where the last one stopped. */
export function oneWorkerTests({ box, desk, phone, onBoth, inTurn, visit, restart }: Stage): void {
  const worker = new WorkerHandle(box, "clerk")
  const office = `${box.home}/office`
  const git = box.with({ cwd: office }).git
  const asks = (command: string) => worker.act("send", scripted(box, shell(command, { approval: true })))
  const send = async (page: Page, text: string, how = "Send") => {
    await composer(page).fill(text)
    await use(button(page, how))
  }

  test("a request for trust names the folder, and what trust allows", async () => {
    await box.repository("office")
    box.write(`${office}/rules.txt`, tall("Rule"))
    writeFileSync(`${office}/menu.txt`, "caf\xe9\nsoup\n", "latin1")
    await git("add", ".")
    await git("commit", "-m", "Furnish it")
    await box.muster("spawn", "--name", worker.name, "--dir", office)
    const { cwd, waitingFor } = await worker.until("waiting")
    expect.soft(waitingFor?.summary).toContain(cwd)
    await visit("/workers/clerk")
    await onBoth(async (page) => {
      const request = page.getByRole("region", { name: "Request for trust" })
      expect.soft(await request.textContent()).toMatch(new RegExp(`${cwd}.*hooks`, "s"))
      await eventually(() => button(request, "Trust").isEnabled())
      await expectReadable(page)
    })
    await use(button(phone, "Trust"))
    await worker.until("idle")
  })

  test("ticked options and words of one's own both reach the model", async () => {
    const options = ["Lint", "Tests", "Types"].map((label) => ({ label, description: "" }))
    const call = (question: string) =>
      callTool("AskUserQuestion", { questions: [{ question, header: "Checks", multiSelect: true, options }] })
    const heard = say(({ toolResults }) => `Heard ${toolResults.join()}`)
    await worker.act("send", scripted(box, call("For the desk?"), call("For the phone?"), heard))
    await inTurn(async (page, where) => {
      await page.getByRole("region", { name: "Question" }).getByText(`For the ${where}?`).waitFor()
      for (const name of ["Lint", "Types"]) await use(page.getByRole("checkbox", { name }), "Space")
      await page.getByLabel("Your own answer").fill(`a ${where} audit`)
      await use(button(page, "Answer"))
    })
    const reply = await desk
      .getByRole("log")
      .getByText(/^Heard/)
      .textContent()
    expect(reply).toMatch(/Lint, Types, a desk audit.*Lint, Types, a phone audit/)
  })

  test("a refusal goes with the request that caused it, and the view follows a tall message", async () => {
    await worker.reply(tall("Enough to scroll"))
    await inTurn(async (page, where) => {
      await worker.until("idle")
      await asks(`touch ${where}`)
      await button(page, "Deny").waitFor()
      await send(page, "Too soon")
      await page.getByRole("alert").getByText("It needs your answer first.").waitFor()
      await button(page, "Deny").click()
      await page.locator(".facts").getByRole("img", { name: "Idle" }).waitFor()
      expect(await page.getByRole("alert").count()).toBe(0)
      box.model.on(`Line for the ${where}`, [say(`The end for the ${where}`)])
      await composer(page).fill(tall(`Line for the ${where}`, 60))
      expect(await button(page, "Latest").count()).toBe(0)
      await button(page, "Send").click()
      // The other reader only watches.
      await onBoth((each) => seeWords(each.getByRole("log"), `The end for the ${where}`))
    })
  })

  test("the composer stays in reach under a tall request and a queue, which can be read and taken back", async () => {
    await worker.until("idle")
    await asks(`cat > long.txt <<END\n${tall("Row")}\nEND`)
    await worker.until("waiting")
    const texts = { desk: tall("From the desk"), phone: tall("From the phone") }
    for (const text of [texts.desk, texts.phone, "A short one"]) await worker.act("send", text, "--queue")
    try {
      await onBoth(async (page) => {
        await page.getByText("A short one").waitFor()
        await eventually(() => button(page, "Deny").isEnabled())
        const bottom = async (selector: string) =>
          page.locator(selector).evaluate((one) => one.getBoundingClientRect().bottom)
        expect.soft(await bottom(".composer")).toBeLessThanOrEqual(await bottom("main"))
        await seeWords(page.locator(".request"), "Approve once")
        await expectUsable(page)
      })
      await inTurn(async (page, where) => {
        const queued = page.locator(".queued", { hasText: `From the ${where}` })
        await use(queued.locator("summary"))
        await queued.getByText(`From the ${where} 39.`).waitFor()
        await composer(page).fill("Begun")
        await use(button(queued, "Withdraw"))
        await eventually(async () => (await composer(page).inputValue()) === `Begun\n\n${texts[where]}`)
        await composer(page).fill("")
      })
    } finally {
      await worker.run("withdraw", "--all")
      await use(button(desk, "Approve once"))
    }
  })

  test("a message that steers is shown as steered", async () => {
    await worker.until("idle")
    const { release } = await worker.holdTurn()
    try {
      await send(phone, "Mind the gap", "Steer now")
      await onBoth((page) => page.locator(".queued", { hasText: "Mind the gap" }).getByText("steered").waitFor())
      await phone
        .getByRole("status")
        .getByText(/^Steered/)
        .waitFor()
      expect(await button(desk, "Withdraw").count()).toBe(0)
    } finally {
      release()
    }
  })

  test("the events tell an approval, a denial, an interrupt and a stop apart", async () => {
    await desk.getByRole("log").getByText("Reply to: Mind the gap").waitFor()
    await worker.until("idle")
    await worker.holdTurn()
    await box.tmux("kill-pane", "-t", await worker.pane())
    await worker.until("stopped")
    await onBoth(async (page) => {
      await tab(page, "Events")
      const events = page.getByRole("list", { name: "Events, newest first" }).getByRole("listitem")
      await events.first().waitFor()
      const titles = (await events.locator("b").allTextContents()).reverse().join("; ")
      expect
        .soft(titles)
        .toMatch(/person; Answered; .*person; Denied; .*Turn interrupted; .*person; Approved; .*Stopped$/)
      expect(await events.filter({ hasText: "interrupted" }).locator("[data-look=idle]").count()).toBe(0)
      await expectReadable(page)
    })
  })

  test("a review says what git does of Latin-1 and a rename, and warns of uncommitted work that conflicts", async () => {
    const { cwd } = await worker.act("resume")
    writeFileSync(`${cwd}/menu.txt`, "caf\xe9\nsalad\n", "latin1")
    renameSync(`${cwd}/rules.txt`, `${cwd}/laws.txt`)
    writeFileSync(`${office}/menu.txt`, "caf\xe9\nstew\n", "latin1")
    await git("commit", "-am", "Cook stew")
    try {
      expect.soft((await box.muster("diff", worker.name)).stdout).toMatch(/rename to laws\.txt.*GIT binary patch/s)
      expect
        .soft((await worker.run("diff", "--stat")).json.files)
        .toContainEqual({ path: "menu.txt", added: 1, removed: 1 })
      await onBoth(async (page) => {
        await tab(page, "Review")
        await page.getByText("Conflicts with main in menu.txt.").waitFor()
        await page.getByText("renamed from rules.txt").waitFor()
        await page.getByRole("region", { name: "Diff" }).press("End")
        await page.locator("[data-kind=added]").getByText("salad").waitFor()
        await expectReadable(page)
      })
    } finally {
      await git("reset", "--hard", "HEAD^")
    }
  })

  test("a merge that a restart cut short, and a check that failed, stay known with their buttons", async () => {
    const goOn = `${box.root}/go-on`
    await use(button(desk, "Merge"))
    await desk
      .getByLabel("Check", { exact: true })
      .fill(`echo Begun; until [ -e ${goOn} ]; do sleep .1; done; ! ls laws.txt`)
    await desk.getByLabel("Keep the worker open").check()
    await desk.keyboard.press("Control+Enter")
    await desk.getByRole("region", { name: "The check's output" }).getByText("Begun").waitFor()
    await restart()
    box.write(goOn, "")
    await onBoth((page) => page.getByText(/server was stopped.*not merged/).waitFor())
    await use(button(phone, "Try again"))
    await onBoth(async (page) => {
      await page.getByText("The check failed, so main is as it was.").waitFor()
      for (const name of ["Events", "Review"]) await tab(page, name)
      await button(page, "Have the agent fix it").waitFor()
      await expectReadable(page)
    })
    const { cwd } = await worker.status()
    await box.with({ cwd }).git("mv", "laws.txt", "rules.txt")
    await use(button(phone, "Have the agent fix it"))
    await desk.getByText(/Merged into main as/).waitFor()
    expect(readFileSync(`${office}/menu.txt`, "latin1")).toBe("caf\xe9\nsalad\n")
  })

  test("a session from before a /clear brings its closed worker back", async () => {
    const { sessionId, cwd } = await worker.until("idle")
    await worker.startNewSession("claude")
    await worker.reply("After the clear")
    await inTurn(async (page) => {
      await worker.act("close", "--discard")
      expect(existsSync(cwd)).toBe(false)
      expect.soft((await box.muster("spawn", "--resume", sessionId!)).stderr).toContain("muster resume clerk")
      await page.goto(`/sessions/${sessionId}`)
      await use(button(page, "Resume clerk"))
      await page.getByRole("heading", { name: "clerk", exact: true }).waitFor()
      await page.getByText(/goes on in its latest session/).waitFor()
    })
    succeeded(await worker.run("close"))
  })
}

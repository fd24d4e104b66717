import { mkdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import type { Request } from "playwright-core"
import { expect, test } from "vitest"
import { eventually, scripted, shell, succeeded, WorkerHandle } from "../../support/index.ts"
import { press } from "../keyboard.ts"
import { button, row, seeWords, type Stage } from "../stage.ts"
import { writeSession } from "../support.ts"
import { expectUsable, expectUsableAtBothWidths } from "../usable.ts"
import { use } from "../visit.ts"

const isPost = (request: Request) => request.method() === "POST"

export function fleetTests({ box, desk, phone, onBoth, inTurn, visit }: Stage): void {
  const env = Object.entries(box.env).map(([name, value]) => `${name}=${value}`)
  const startByHand = (name: string, dir: string, ...args: Array<string>) =>
    box.tmux("new-session", "-d", "-s", name, "-c", dir, "env", ...env, "claude", ...args)

  test("an outside session says what it asks, and an agent that asks for trust is listed as waiting", async () => {
    const prompt = scripted(box, shell("touch by-hand.txt"))
    await startByHand("asking", box.project, prompt)
    await startByHand("untrusting", await box.repository("unknown-land"))
    await eventually(async () => {
      const { stdout } = await box.muster("adopt")
      return /unknown-land +waiting: Trust/.test(stdout) && /shop +waiting: .*by-hand/.test(stdout)
    })
    // A write beside a recent session brings the server's next look forward.
    writeSession(box, "A nudge").reply("Done")
    await visit("/")
    await onBoth(async (page) => {
      const untrusted = page.getByRole("region", { name: "unknown-land" })
      await untrusted.getByRole("img", { name: "Needs you" }).waitFor()
      await untrusted.getByText("Trust this folder?").waitFor()
      expect(await button(untrusted, "Adopt").count()).toBe(0)
      await eventually(async () => (await page.title()) === "(2) muster")
      await row(page, prompt).getByText("by-hand.txt").waitFor()
      await expectUsable(page)
      await page.keyboard.press("w")
      const request = page.getByRole("region", { name: "Needs you" })
      await request.getByText("touch by-hand.txt").waitFor()
      await request.getByText(/tmux:%\d+/).waitFor()
      await expectUsable(page)
      await page.keyboard.press("w")
      await seeWords(page.getByRole("main"), "and then adopt it.")
      await request.getByText("Yes, I trust this folder").waitFor()
      await expectUsable(page)
      await page.keyboard.press("f")
      await row(page, "Pane ").waitFor()
      await eventually(async () => {
        await page.keyboard.press("j")
        return (await page.locator(":focus").textContent())?.startsWith("Pane ")
      })
    })
    await box.tmux("kill-session", "-t", "untrusting")
  })

  test("a double click dismisses one row, which can be undone, and a session's pane goes with it", async () => {
    for (const title of ["Errand one", "Errand two"]) writeSession(box, title).reply("Done")
    await visit("/")
    const inPane = desk.locator(".row", { has: desk.getByRole("button", { name: "Adopt" }), hasText: "by-hand.txt" })
    await press(button(inPane, "Dismiss"))
    await onBoth((page) => row(page, "by-hand.txt").waitFor({ state: "hidden" }))
    expect(
      await desk
        .getByRole("region", { name: "shop" })
        .getByText(/^Pane /)
        .count(),
    ).toBe(0)
    await box.tmux("kill-session", "-t", "asking")

    await inTurn(async (page) => {
      for (const title of ["Errand one", "Errand two"]) await row(page, title).waitFor()
      const sent: Array<string> = []
      page.on("request", (request) => void (request.url().endsWith("/dismiss") && sent.push(request.url())))
      const errands = row(page, "Errand")
      const [first, second] = await errands.getByRole("link").allTextContents()
      await button(errands.first(), "Dismiss").click()
      await row(page, first!).waitFor({ state: "hidden" })
      await page.mouse.down({ clickCount: 2 })
      await page.mouse.up({ clickCount: 2 })
      await use(button(page.locator(".toast", { hasText: first }), "Undo"))
      await onBoth(async (each) => {
        for (const title of [first!, second!]) await row(each, title).waitFor()
      })
      expect(sent).toHaveLength(1)
    })
  })

  test("the workers that were closed last are shown, and one comes back from its session", async () => {
    const dir = await box.repository("mill")
    const names = ["early", "middle", "late"]
    for (const name of names) {
      const prompt = name === "late" ? ["--wait", "Grind the corn"] : []
      succeeded(await box.muster("spawn", "--name", name, "--headless", "--dir", dir, ...prompt))
    }
    for (const name of names) await new WorkerHandle(box, name).act("close")
    await visit("/")
    await onBoth(async (page) => {
      const shown = page.getByRole("region", { name: "mill" }).getByRole("link")
      await eventually(async () => (await shown.allTextContents()).join() === "late,middle")
    })

    // Only a worktree was ever used there, and that is gone.
    await inTurn(async (page) => {
      await page.goto("/projects")
      await row(page, "mill").getByText("1 session").waitFor()
      await use(row(page, "mill").getByRole("link"))
      await use(button(row(page, "Grind the corn"), "Resume late"))
      await page.getByRole("heading", { name: "late", exact: true }).waitFor()
      await new WorkerHandle(box, "late").act("close")
    })
  })

  test("a task that is refused for want of a target can be given one, and can be made to ask", async () => {
    const dir = await box.repository("adrift")
    await box.with({ cwd: dir }).git("checkout", "--detach")
    await phone.goto("/backlog")
    await button(phone, "Add tasks").first().click()
    await phone.getByRole("textbox", { name: "Task" }).fill("Drop anchor")
    await phone.getByLabel("Repository").fill(dir)
    await phone.getByLabel("Headless, asking for approval").check()
    // With one more field, the dialog is taller than the phone.
    await phone.getByLabel("Merge without review").check()
    await phone.getByRole("textbox", { name: "Check" }).fill("test -f anchor")
    await use(button(phone, "Add"))
    await seeWords(phone.getByRole("dialog").getByRole("alert"), "No task was added")
    await phone.getByText(/No branch is checked out/).waitFor()
    await phone.getByRole("textbox", { name: "Target" }).fill("main")
    await expectUsableAtBothWidths(phone)
    const [sent] = await Promise.all([phone.waitForRequest(isPost), button(phone, "Add").click()])
    expect(sent.postDataJSON().tasks).toMatchObject([{ headless: true, ask: true }])
    await phone.getByRole("region", { name: "Not started" }).waitFor()
    expect((await box.muster("task", "ls", "--json")).json.tasks).toMatchObject([{ into: "main" }])
  })

  test("New worker keeps what was typed when it is left with Esc", async () => {
    await visit("/")
    await onBoth(async (page) => {
      const [task, agent] = [page.getByRole("textbox", { name: "Task" }), page.getByRole("combobox", { name: "Agent" })]
      await use(button(page, "New worker"))
      await task.fill("A long thought")
      await agent.selectOption("codex")
      await page.keyboard.press("Escape")
      await use(button(page, "New worker"))
      expect(await task.inputValue()).toBe("A long thought")
      await eventually(async () => (await agent.inputValue()) === "codex")
    })
  })

  test("a refusal that names a flag offers a control that does the same", async () => {
    const empty = join(box.home, "empty")
    succeeded(await box.run("git", "init", "-q", empty))
    await desk.goto("/")
    await press(button(desk, "New worker"))
    await desk.getByRole("combobox", { name: "Folder" }).fill(empty)
    await press(desk.getByLabel("Headless"), "Space")
    await press(button(desk, "Start worker"))
    await button(desk, "Start without a worktree").waitFor()
    await expectUsableAtBothWidths(desk)
    await press(button(desk, "Start without a worktree"))
    await desk.waitForURL("**/workers/*")

    const gone = join(box.home, "gone")
    mkdirSync(gone)
    const run = await box.with({ cwd: gone }).run("claude", "-p", "Homeless", "--output-format", "json")
    rmSync(gone, { recursive: true })
    await phone.goto(`/sessions/${succeeded(run).json.session_id}`)
    await use(button(phone, "Resume as a worker"))
    await press(button(phone, "Choose another folder"))
    await phone.getByLabel("Folder").fill(box.project)
    await expectUsableAtBothWidths(phone)
    await use(button(phone.getByRole("dialog"), "Resume"))
    await phone.waitForURL("**/workers/*")
  })
}

import { existsSync } from "node:fs"
import type { Page } from "playwright-core"
import { expect, test } from "vitest"
import { writingTask } from "../support/backlog.ts"
import { say, shell, succeeded } from "../support/index.ts"
import { describeWithTmux } from "../support/suite.ts"
import { press } from "./keyboard.ts"
import { button, row, setStage } from "./stage.ts"
import { expectReadable, expectUsable } from "./usable.ts"
import { use } from "./visit.ts"

// One night's backlog, from a desk and from a phone. Each test goes on where the last one stopped.
describeWithTmux("the backlog in the dashboard", async () => {
  const { box, desk, phone, onBoth, inTurn, visit, origin, token } = await setStage()
  const shown = async (name: string) => succeeded(await box.muster("task", "show", name, "--json")).json.tasks[0]
  const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).last()
  const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true })
  const inDialog = (page: Page, name: string) => use(button(page.getByRole("dialog"), name))

  test("a pasted task file is seen to be a list, outlasts Esc, and is previewed before it is added", async () => {
    await visit("/backlog")
    await inTurn(async (page, where) => {
      const text = `## Phase 1\n- [ ] Paint ${where}\n- [x] Sand\n## Phase 2\n- [ ] Dry ${where}`
      await use(button(page, "Add tasks"))
      await page.getByRole("textbox", { name: "Task" }).fill(text)
      await page.keyboard.press("Escape")
      await use(button(page, "Add tasks"))
      expect(await page.getByRole("textbox", { name: "Tasks" }).inputValue()).toBe(text)
      await inDialog(page, "Preview")
      await region(page, "Preview").getByText(`After paint-${where}.`).waitFor()
      await region(page, "Preview").getByText("Left out, done: Sand").waitFor()
      expect((await box.muster("task", "show", `dry-${where}`)).code).not.toBe(0)
      await expectUsable(page)
      await inDialog(page, "Add 2 tasks")
      await row(page, `dry-${where}`).waitFor()
    })
    await use(button(phone, "Cancel all"))
    await inDialog(phone, "Give them up")
    await region(desk, "Not started").waitFor({ state: "detached" })
    const retried = await fetch(`${origin}/api/tasks/paint-desk/retry`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
    })
    expect([retried.status, (await box.muster("task", "cancel", "--all")).stdout]).toEqual([
      200,
      "Cancelled paint-desk.\n",
    ])
  })

  test("it opens on the report, with what needs you first, and has the night and the order", async () => {
    box.model.on("Add prices", [shell("echo 5 > prices"), say("Add prices\n\nIn <b>cents</b>.\nCOMPLETED")])
    box.model.on("Add a total", [shell("cp prices total")])
    const rates = (host: string) => `curl -s http://${host}/`
    box.model.on("Add tax", [shell(`${rates("rates.invalid")}; ${rates("vat.invalid")}`), say("BLOCKED: which rate?")])
    box.model.on("Speed CI up", [shell("mkdir -p .github/workflows; echo off > .github/workflows/ci.yml")])
    const options = { headless: true, reviewer: "none" }
    const tasks = [
      writingTask("prices", "Add prices", "codex", { headless: true }),
      writingTask("total", "Add a total", "codex", { ...options, after: ["prices"] }),
      writingTask("tax", "Add tax", "codex", options),
      writingTask("ci", "Speed CI up", "codex", options),
      writingTask("bill", "Print the bill", "codex", { ...options, after: ["total", "tax"] }),
    ]
    succeeded(await box.muster("task", "add", "--file", box.write("../tasks.json", JSON.stringify({ tasks }))))
    expect((await box.muster("task", "run")).code).toBe(3)
    await desk.context().grantPermissions(["clipboard-read", "clipboard-write"])
    await onBoth((page) => page.getByText("2 of 5 tasks merged. 2 need you.").waitFor())
    await use(button(desk, "Copy as Markdown"))
    await desk.getByText("Copied the report.").waitFor()
    expect(await desk.evaluate("navigator.clipboard.readText()")).toContain("## Needs you (2)")
    await onBoth(async (page) => {
      expect(await page.locator(".group-bar h2").allTextContents()).toEqual(["Needs you", "Merged", "Not started"])
      await row(page, "In <b>cents</b>.").getByText("1 file +1 -0").waitFor()
      await expectUsable(page)
      await use(link(page, "Timeline"))
      await page
        .getByRole("img", { name: /^At work .*Being checked .*In the line/ })
        .first()
        .waitFor()
      await expectUsable(page)
      await use(link(page, "Order"))
      await page.locator(".order > svg > [d^=M]").waitFor({ state: "attached" })
      await button(page.getByRole("group", { name: "Step 3" }), "bill").waitFor()
      await expectUsable(page)
      await use(button(page, "total"))
      await button(page, "ci").waitFor({ state: "detached" })
      await page.getByLabel("Finished tasks").selectOption("7 days")
      await button(page, "paint-desk").waitFor()
    })
  })

  test("a task's page has what was said and changed, and the control that moves it on", async () => {
    await visit("/backlog")
    await onBoth(async (page) => {
      await use(link(page, "prices"))
      await region(page, "Summary").getByText("In <b>cents</b>.").waitFor()
      await region(page, "The reviewer").getByText("APPROVED").waitFor()
      await expectUsable(page)
      await use(link(page, "Changes"))
      await page.locator(".diff [data-kind=added]", { hasText: "5" }).waitFor()
      await expectUsable(page)
      await use(link(page, "Conversation"))
      await page.getByRole("log").getByText("In <b>cents</b>.").waitFor()
    })

    expect((await box.muster("ls")).stdout).toMatch(/^ci .* idle \(task held\) .* The gate holds its work/m)
    await visit("/")
    await onBoth(async (page) => {
      await page.locator(".row[data-look=waiting]", { hasText: "task: held" }).waitFor()
      expect(await page.title()).toBe("(2) muster")
      await expectUsable(page)
      await use(link(page, "ci"))
      await region(page, "The gate").getByText(".github/workflows/ci.yml").waitFor()
      await expectUsable(page)
    })
    await use(button(phone, "Merge anyway"))
    await expectUsable(phone)
    await inDialog(phone, "Merge")
    await button(desk, "Revert").waitFor()

    await visit("/tasks/bill")
    await use(button(desk, "Edit"))
    await desk.getByLabel("After").fill("bill")
    await inDialog(desk, "Save")
    await desk.getByRole("alert").getByText("in a cycle").waitFor()
    await expectUsable(desk)
    await desk.getByLabel("After").fill("tax")
    await desk.getByLabel("Priority").fill("7")
    await inDialog(desk, "Save")
    await phone.getByText("Changed: after, priority.").waitFor()
    expect(await shown("bill")).toMatchObject({ after: ["tax"], priority: 7 })

    await visit("/tasks/tax")
    await inTurn(async (page, where) => {
      const host = region(page, "The sandbox refused")
        .getByRole("listitem")
        .filter({ hasText: where === "desk" ? "rates" : "vat" })
      await use(button(host, "Allow"))
      await expectUsable(page)
      await inDialog(page, "Allow it")
      await host.waitFor({ state: "detached" })
    })
    const hosts = await box.muster("config", "get", "sandbox.hosts", "--repo", box.project, "--json")
    expect(hosts.json).toEqual(["rates.invalid", "vat.invalid"])
    await use(button(phone, "Tell it"))
    await phone.getByLabel("Message").fill("A fifth.")
    await expectUsable(phone)
    await inDialog(phone, "Queue it")
    await desk.getByText("No run is at work.").waitFor()

    await visit("/tasks/prices")
    await use(button(desk, "Revert"))
    await inDialog(desk, "Take it out")
    await desk.getByRole("alert").getByText("total came after prices").waitFor()
    await expectUsable(desk)
    await inDialog(desk, "Revert them all")
    await phone.getByText("and reverted").first().waitFor()
    expect([existsSync(`${box.project}/total`), (await shown("total")).state]).toEqual([false, "cancelled"])
    await box.muster("task", "cancel", "bill")
    await box.muster("task", "run")
    expect(box.model.turns("A fifth.")[0]?.prompt).toContain("which rate?")
  })

  test("a task's page takes its agent's request, and shows its failed check, its place and its links", async () => {
    box.model.on(
      "Add a logo",
      ["desk", "phone"].map((where) => shell(`touch ${where}`, { approval: true })),
    )
    const logo = ["Add a logo", "--name", "logo", "--agent", "codex", "--ask", "--reviewer", "none"]
    succeeded(await box.muster("task", "add", ...logo, "--auto-merge", "--check", "echo no colours; false"))
    const run = box.muster("task", "run", "--follow")
    await visit("/tasks/logo")
    await inTurn(async (page, where) => {
      await page.locator(".request").getByText(`touch ${where}`).waitFor()
      await expectUsable(page)
      await press(button(page, "Approve once"))
    })
    await onBoth((page) => region(page, "Its last failed check").getByText("no colours").waitFor())
    await Promise.all([box.muster("task", "stop"), run])

    const onForge = (number: number) => ({ number, url: `${origin}/${number}` })
    const more = { issue: onForge(7), pullRequest: onForge(8), line: { place: 2, checking: true } }
    await onBoth(async (page) => {
      await page.route("**/api/tasks/logo", async (route) => {
        await route.fulfill({ json: { tasks: [{ ...(await shown("logo")), ...more }] } })
      })
      await page.reload()
      await page.getByText("Being checked, number 2").waitFor()
      for (const number of [7, 8]) expect(await link(page, `#${number}`).getAttribute("href")).toBe(onForge(number).url)
      await expectUsable(page)
      await page.unrouteAll({ behavior: "ignoreErrors" })
    })
    await use(button(phone, "Edit"))
    await phone.getByRole("textbox", { name: "Check" }).fill("true")
    await inDialog(phone, "Save")
    await use(button(desk, "Cancel task"))
    await inDialog(desk, "Give it up")
    await phone.getByText("Cancelled").first().waitFor()
  })

  test("300 tasks fit the window in each view, and a run that stopped early says why", async () => {
    const names = Array.from({ length: 300 }, (_, at) => `part-${at}`)
    // Four phases side by side, and then pairs.
    const afterOf = (at: number) => {
      if (at >= 240) return at % 2 === 1 ? [names[at - 1]] : [names[239]]
      const first = at - (at % 60)
      return at % 60 === 59 ? names.slice(first, at) : at < 60 ? [] : [names[first - 1]]
    }
    const tasks = names.map((name, at) => ({ name, prompt: `Build part ${at}`, after: afterOf(at) }))
    succeeded(await box.muster("task", "add", "--file", box.write("../many.json", JSON.stringify({ tasks }))))
    // Running them all would take the agents minutes, so their night is written into the answer.
    const night = (at: number) =>
      ["started", "completed", "in the line", "checking", at % 23 === 0 ? "waiting" : "merged"].map((what, step) => ({
        at: new Date(
          Date.now() - 8 * 36e5 + (at * 1.4 + [0, 14, 17, 22, 25][step] * (1 + (at % 3) / 2)) * 6e4,
        ).toISOString(),
        what,
        detail: "",
      }))
    await onBoth(async (page) => {
      await page.route("**/api/report*", async (route) => {
        const report = await (await route.fetch()).json()
        const parts = report.tasks.filter(({ name }) => names.includes(name))
        const lastRun = { at: new Date().toISOString(), ended: "budget", reason: "Its budget is spent.", counts: {} }
        const json = {
          ...report,
          lastRun,
          tasks: parts.map((task, at) => ({
            ...task,
            timeline: night(at),
            pullRequest: { number: at, url: `${origin}/pull/${at}` },
          })),
        }
        await route.fulfill({ json })
      })
      await page.goto("/backlog")
      await page.getByText("The last run ended early. Its budget is spent.").waitFor()
      await button(page, "275 more tasks").click()
      expect(await link(page, "#99").getAttribute("href")).toBe(`${origin}/pull/99`)
      await link(page, "Timeline").click()
      await link(page, "part-299").waitFor()
      await expectReadable(page)
      await link(page, "Order").click()
      await button(page.getByRole("group", { name: "Step 10" }), "part-299").waitFor()
      expect(await page.locator("[data-bundle]").count()).toBe(68)
      await expectReadable(page)
      await page.unrouteAll({ behavior: "ignoreErrors" })
    })
  })
})

import { join } from "node:path"
import { expect, test } from "vitest"
import { eventually, say, scripted, subagent, succeeded } from "../../support/index.ts"
import { button, row, seeWords, type Stage } from "../stage.ts"
import { writeSession } from "../support.ts"
import { expectUsable } from "../usable.ts"
import { use } from "../visit.ts"

const lines = (count: number, label: string) => Array.from({ length: count }, (_, at) => `${label} ${at}`)

export function historyTests({ box, onBoth, visit }: Stage): void {
  test("a reply keeps its line breaks, and a long conversation has a way to its start and its end", async () => {
    const session = writeSession(box, "In the beginning")
    session.reply(...lines(600, "Answer"), "Roses are red\nViolets are blue")
    await visit(`/sessions/${session.id}`)
    await onBoth(async (page) => {
      const log = page.getByRole("log")
      expect(await log.getByText("Roses").innerText()).toBe("Roses are red\nViolets are blue")
      await use(button(page, "Start"))
      await seeWords(log, "In the beginning")
      await page.keyboard.press("G")
      await seeWords(log, "Violets")
      // Tab passes over the earlier messages, of which it would load one page after another. Scrolling loads them.
      await log.press("Tab")
      expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Start")
      const shown = await log.getByRole("article").count()
      await eventually(() => log.press("Home").then(async () => (await log.getByRole("article").count()) > shown))
    })
  })

  test("a search hit opens at its match, however deep in its message, and Back returns to the same place", async () => {
    const deep = (at: number) =>
      [...lines(150, "the filler"), `the quokka of pen ${at}`, ...lines(50, "more")].join("\n\n")
    writeSession(box, "Zoo").reply(...Array.from({ length: 70 }, (_, at) => deep(at)))
    writeSession(box, `${"a long prompt\n".repeat(200)}with a wombat`).reply(...lines(100, "Later"))
    await visit("/search?q=quokka")
    await onBoth(async (page) => {
      await use(button(page, "Show more"))
      const hit = page.locator(".hit").nth(60)
      await hit.scrollIntoViewIfNeeded()
      const [before, text] = [await hit.boundingBox(), await hit.getByRole("link").textContent()]
      await use(hit.getByRole("link"))
      await seeWords(page.locator("[data-target]"), /quokka of pen \d+/.exec(text!)![0])
      await page.goBack()
      await eventually(async () => Math.abs((await hit.boundingBox())!.y - before!.y) < 2)
      expect(await page.locator(":focus").textContent()).toBe(text)

      await page.getByRole("searchbox").fill("wombat")
      await row(page, "wombat").waitFor()
      await expectUsable(page)
      await use(row(page, "wombat").getByRole("link"))
      await seeWords(page.locator("[data-target]"), "wombat")
      await expectUsable(page)
    })
  })

  test("a subagent can't be resumed", async () => {
    const prompt = scripted(box, subagent(scripted(box, say("From below"))))
    const { session_id } = succeeded(await box.run("claude", "-p", prompt, "--output-format", "json")).json
    const { messages } = (await box.muster("show", session_id, "--json")).json
    const id = messages
      .flatMap(({ toolCalls = [] }) => toolCalls)
      .find((call: { subagent?: string }) => call.subagent).subagent
    await visit(`/sessions/${id}`)
    await onBoth(async (page) => {
      await page.locator(".facts").getByText("subagent").waitFor()
      expect(await page.getByRole("button", { name: "Resume" }).count()).toBe(0)
    })
    const refused = await box.muster("spawn", "--resume", id)
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("subagent")])
  })

  test("a project's count is that of the sessions that it lists", async () => {
    const farm = await box.repository("farm")
    for (const [at, folder] of ["", "barn", ".worktrees/gone"].entries()) {
      const [sessionId, cwd] = [`0000000${at}-0000-4000-8000-000000000000`, join(farm, folder)]
      const entry = { type: "user", sessionId, uuid: "u", cwd, message: { role: "user", content: `Chore ${at}` } }
      box.write(join(box.home, ".claude/projects/farm", `${sessionId}.jsonl`), `${JSON.stringify(entry)}\n`)
    }
    box.write(join(farm, "barn/hay"), "")
    await visit("/projects")
    await onBoth(async (page) => {
      expect(await row(page, "farm").locator(".state").textContent()).toBe("3 sessions")
      await expectUsable(page)
      await use(row(page, "farm").getByRole("link"))
      await row(page, "Chore 0").waitFor()
      expect(await page.locator(".row").count()).toBe(3)
      await expectUsable(page)
    })
  })

  test("usage is counted in the reader's days, says what has no price, and cuts off no name in its table", async () => {
    const [sessionId, timestamp] = [
      "10000000-0000-4000-8000-000000000000",
      new Date(Date.now() - 5 * 864e5).toISOString(),
    ]
    const message = {
      id: "m",
      role: "assistant",
      model: "m",
      content: [],
      usage: { input_tokens: 777e6, output_tokens: 0 },
    }
    const cwd = "/srv/a-long-way/down-into-the-folders/of-this-machine/orchard"
    const entry = { type: "assistant", sessionId, uuid: "a", cwd, timestamp, message }
    box.write(join(box.home, ".claude/projects/orchard", `${sessionId}.jsonl`), `${JSON.stringify(entry)}\n`)
    await visit("/usage?by=day")
    // The two readers are 25 hours apart, so they are never on the same day.
    await onBoth(async (page) => {
      const day = await page.evaluate((time) => new Date(time).toLocaleDateString("sv-SE"), timestamp)
      expect(await page.locator("tr", { hasText: "777M" }).locator("td").first().textContent()).toBe(day)
      expect(await page.locator("tr", { hasText: "777M" }).locator("td").last().textContent()).toBe("no price")
      await page.getByText(/No price for (.*, )?m,/).waitFor()
      await use(page.getByRole("link", { name: "project", exact: true }))
      const name = page.getByRole("cell", { name: "orchard" })
      await name.scrollIntoViewIfNeeded()
      await seeWords(name, "orchard")
      const cut = (all: Array<{ scrollWidth: number; clientWidth: number }>) =>
        all.filter((one) => one.scrollWidth > one.clientWidth).length
      expect(await page.locator("td, .scroll").evaluateAll(cut)).toBe(0)
      await expectUsable(page)
    })
  })
}

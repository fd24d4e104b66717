import { rmSync } from "node:fs"
import { join } from "node:path"
import type { Page } from "playwright-core"
import { expect, test } from "vitest"
import { eventually, say, scripted, subagent, succeeded } from "../../support/index.ts"
import { button, row, seeWords, type Stage } from "../stage.ts"
import { writeSession } from "../support.ts"
import { expectReadable, expectUsable } from "../usable.ts"
import { use } from "../visit.ts"

const lines = (count: number, label: string) => Array.from({ length: count }, (_, at) => `${label} ${at}`)

const marked = (page: Page) => page.evaluate(() => [...(CSS.highlights.get("match") ?? [])].map(String).join())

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

      await page.getByRole("searchbox").fill("pen")
      await page.locator("mark").getByText("pen").first().waitFor()
      expect.soft(await page.locator(".scroll").evaluate((list) => list.scrollTop)).toBe(0)

      await page.getByRole("searchbox").fill("wombat")
      await row(page, "wombat").waitFor()
      await expectUsable(page)
      await use(row(page, "wombat").getByRole("link"))
      await seeWords(page.locator("[data-target]"), "wombat")
      await expectUsable(page)
    })
  })

  test("a search hit in highlighted code is marked whole", async () => {
    writeSession(box, "Generics").reply(
      `${lines(80, "Before").join("\n\n")}\n\n\`\`\`ts\nlet all: List<String>\n\`\`\``,
    )
    await visit("/search?q=List<String>")
    await onBoth(async (page) => {
      await use(page.locator(".hit").getByRole("link"))
      await eventually(async () => (await marked(page)) === "List<String>")
      await seeWords(page.locator("[data-target] .code"), "String")
    })
  })

  test("a hit in a subagent's call is in view, Back returns to that call, and the subagent can't be resumed", async () => {
    const below = `${scripted(box, say(lines(80, "From below").join("\n\n")))} about the numbat`
    const prompt = scripted(box, subagent(below), say("Done"))
    const { session_id } = succeeded(await box.run("claude", "-p", prompt, "--output-format", "json")).json
    const { messages } = (await box.muster("show", session_id, "--json")).json
    const id = messages
      .flatMap(({ toolCalls = [] }) => toolCalls)
      .find((call: { subagent?: string }) => call.subagent).subagent
    await visit("/search?q=numbat")
    await onBoth(async (page) => {
      const call = page.locator("summary", { hasText: "subagent" })
      await use(row(page, "Tool call").getByRole("link"))
      await page.locator(".subagent").getByText("From below 79").waitFor()
      expect.soft(await marked(page)).toBe("numbat")
      await seeWords(page.locator("[data-target] .fold-body"), "numbat")

      await page.goto(`/sessions/${session_id}`)
      await use(call)
      await page.locator(".subagent").getByText("From below 79").waitFor()
      await use(page.getByRole("link", { name: "Open the whole conversation" }))
      await page.waitForURL(`**/sessions/${encodeURIComponent(id)}`)
      await page.locator(".facts").getByText("subagent").waitFor()
      expect(await page.getByRole("button", { name: "Resume" }).count()).toBe(0)
      await page.goBack()
      await page.locator(".subagent").getByText("From below 79").waitFor()
      await seeWords(call, "subagent")
    })
    const refused = await box.muster("spawn", "--resume", id)
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("subagent")])
  })

  test("a project's count is that of the sessions that it lists, also when its folder is gone", async () => {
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
    succeeded(await box.muster("projects", "add", farm))
    rmSync(farm, { recursive: true })
    await visit("/projects")
    await onBoth(async (page) => {
      expect.soft(await row(page, "farm").locator(".state").textContent()).toBe("3 sessions")
      await row(page, "farm").getByText("folder missing").waitFor()
      await expectReadable(page)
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

  test("usage gives costs as the command does, sessions by their titles, and a limit that has ended as over", async () => {
    const [sessionId, timestamp] = ["20000000-0000-4000-8000-000000000000", new Date().toISOString()]
    const write = (path: string, records: Array<object>) =>
      box.write(join(box.home, path), records.map((one) => `${JSON.stringify({ timestamp, ...one })}\n`).join(""))
    const common = { sessionId, cwd: box.project }
    const reply = (model: string, input_tokens: number) => {
      const message = { id: model, role: "assistant", model, content: [], usage: { input_tokens, output_tokens: 0 } }
      return { ...common, type: "assistant", uuid: model, message }
    }
    const prompt = { ...common, type: "user", uuid: "u", message: { role: "user", content: "Count the pears" } }
    write(`.claude/projects/pears/${sessionId}.jsonl`, [prompt, reply("claude-opus-5-6", 300), reply("n", 990_000)])
    const id = "30000000-0000-4000-8000-000000000000"
    const primary = { used_percent: 97, window_minutes: 300, resets_at: Math.floor(Date.now() / 1000) - 90 * 86_400 }
    write(`.codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-${id}.jsonl`, [
      { type: "session_meta", payload: { id, cwd: box.project } },
      { type: "event_msg", payload: { type: "user_message", message: "Long ago" } },
      { type: "event_msg", payload: { type: "token_count", rate_limits: { primary } } },
    ])
    const total = /^Total .* (\S+)$/m.exec((await box.muster("usage")).stdout)![1]
    await visit("/usage")
    await onBoth(async (page) => {
      await use(page.getByRole("link", { name: "session", exact: true }))
      expect.soft(await page.locator(".totals").textContent()).toContain(`Cost${total}`)
      expect.soft(await page.locator("tr", { hasText: "990.3K" }).locator("td").last().textContent()).toBe("$0.0003+")
      const limit = page.getByRole("list", { name: "Usage limits" }).getByRole("listitem").filter({ hasText: "codex" })
      expect
        .soft([await limit.textContent(), await limit.getByRole("meter").count()])
        .toEqual([expect.stringContaining("over since"), 0])
      await page.getByRole("link", { name: "Count the pears" }).waitFor()
      await expectReadable(page)
    })
  })
}

import { describe, expect, test } from "vitest"
import { AGENTS, defaultReply, eventually, remark, shell, unique } from "../support/index.ts"
import { describeWithTmux, sharedSandbox, sharedWorker } from "../support/suite.ts"

describeWithTmux("messages", async () => {
  const box = await sharedSandbox()
  const promptsWith = (mark: string): Array<string> => box.model.turns(mark).map(({ prompt }) => prompt)

  describe.each(AGENTS)("to %s", (agent) => {
    const worker = sharedWorker(box, agent)

    test("queue while it is busy, outlive their senders, and go once each and in order", async () => {
      const { release } = await worker.holdTurn()
      const mark = unique("queued")
      const [first, second, third] = [`${mark} one`, `${mark} two`, `${mark} three`]
      expect((await worker.run("send", first)).json.delivery).toBe("queued")
      const waiting = worker.reply(second)
      await eventually(async () => (await worker.status()).queued.length === 2)
      const killed = box.startMuster("send", worker.name, third, "--wait")
      await eventually(async () => (await box.muster("status", worker.name)).stdout.includes(third))
      await killed.stop("SIGKILL")
      expect(promptsWith(mark)).toEqual([])

      release()
      expect(await waiting).toBe(defaultReply(second))
      await box.model.request(third)
      expect(await worker.act("wait")).toMatchObject({ state: "idle", queued: [] })
      expect(promptsWith(mark)).toEqual([first, second, third])
    })

    test("from ten processes at once are neither lost nor mixed, and each gets its own reply", async () => {
      const mark = unique("crowd")
      const messages = Array.from({ length: 10 }, (_, index) => `${mark} from sender ${index}`)
      expect(await Promise.all(messages.map((message) => worker.reply(message)))).toEqual(messages.map(defaultReply))
      expect(promptsWith(mark).sort()).toEqual(messages)
    })

    test("steer the running turn with --now", async () => {
      const { release } = await worker.holdTurn([remark("Starting.")], [shell("cat README.md")])
      const turnsEnded = async (): Promise<number> =>
        (await worker.events()).filter(({ type }) => type === "worker_idle").length
      const before = await turnsEnded()
      const steer = unique("steer")
      const sent = worker.run("send", steer, "--now", "--wait")
      await worker.sees(steer)
      await worker.hasEmptyBox(agent)
      release()
      expect(await sent).toMatchObject({ code: 0 })
      const last = box.model.requests.findLast(({ kind }) => kind === "turn")!
      expect(last.body.split(steer)).toHaveLength(2)
      await worker.act("wait")
      expect(await turnsEnded()).toBe(before + 1)
    })

    test.each([
      ["one line", "my own half-written thought"],
      ["several lines", "dear agent\nplease wait\nfor the rest"],
    ])("neither send nor lose a person's draft of %s", async (_, text) => {
      const draft = `${text} ${unique("draft")}`
      const message = unique("message")
      await worker.type(draft)
      expect(await worker.reply(message)).toBe(defaultReply(message))
      expect(promptsWith(draft)).toEqual([])

      await worker.sees(draft.split("\n").at(-1)!)
      await worker.press("Enter")
      expect((await box.model.request(draft)).prompt).toBe(draft)
      await worker.act("wait")
    })

    test("arrive while a person scrolls the pane in copy-mode", async () => {
      await box.tmux("copy-mode", "-t", await worker.pane())
      const message = unique("scrolled")
      expect(await worker.reply(message)).toBe(defaultReply(message))
    })
  })
})

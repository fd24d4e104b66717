import { execFileSync } from "node:child_process"
import { writeFile } from "node:fs/promises"
import { describe, expect, test } from "vitest"
import {
  AGENTS,
  defaultReply,
  eventually,
  fail,
  Gate,
  hold,
  remark,
  say,
  scripted,
  shell,
  spawnWorker,
  subagent,
  unique,
  usageLimit,
} from "../support/index.ts"
import { describeWithTmux, sharedSandbox, sharedWorker } from "../support/suite.ts"

describeWithTmux("a worker's state", async () => {
  const box = await sharedSandbox()

  describe.each(AGENTS)("with %s", (agent) => {
    const worker = sharedWorker(box, agent)
    const expectToGoOn = async (): Promise<void> => {
      const next = unique("next")
      expect(await worker.reply(next)).toBe(defaultReply(next))
    }

    describe.each([
      ["before", []],
      ["after", [remark("Starting on it.")]],
    ])("%s the first output", (_, output) => {
      test.each([
        ["a person's Escape", () => worker.press("Escape")],
        ["interrupt", async () => expect((await worker.act("interrupt")).state).toBe("idle")],
      ])("is idle after %s, and the sender learns of it", async (_, interrupt) => {
        const gate = new Gate()
        const prompt = scripted(box, ...output, hold(gate))
        const sent = worker.run("send", prompt, "--wait", "--timeout", "60")
        await gate.reached
        await eventually(async () => (await worker.status()).queued.length === 0)
        await interrupt()
        const { code, json } = await sent
        expect([code, json.reply?.outcome, json.worker.state]).toEqual([1, "interrupted", "idle"])
        await expectToGoOn()
        expect(box.model.turns(prompt)).toHaveLength(1)
      })
    })

    test.each([
      ["an API error", fail(500), /\S/],
      ["a usage limit", usageLimit(), /limit/i],
    ])("is idle with lastError after %s, until a turn succeeds", async (_, failure, reason) => {
      const { code, json } = await worker.run("send", scripted(box, failure), "--wait")
      expect([code, json.reply.outcome]).toEqual([1, "failed"])
      expect(json.worker).toMatchObject({ state: "idle", lastError: expect.stringMatching(reason) })
      expect((await worker.run("wait")).code).toBe(1)
      const shown = json.worker.limit ? "usage limit" : json.worker.lastError.slice(0, 15)
      expect((await box.muster("ls")).stdout).toContain(shown)
      expect((await worker.act("send", "better now?", "--wait")).lastError).toBeNull()
    })

    test("follows the new session after /clear or /new", async () => {
      const before = await worker.act("send", "remember this", "--wait")
      await worker.startNewSession(agent)
      const prompt = unique("afresh")
      const after = await worker.act("send", prompt, "--wait")
      expect(after.sessionId).not.toBe(before.sessionId)
      expect(await box.model.request(prompt)).toMatchObject({ sessionId: after.sessionId, history: [prompt] })
    })

    test("is idle in the same session after /compact, whose summary is nobody's reply", async () => {
      const { sessionId } = await worker.act("send", "something to summarise", "--wait")
      await worker.act("send", "/compact", "--command")
      await box.model.request((request) => request.kind === "compaction" && request.agent === agent)
      await expectToGoOn()
      expect(await worker.status()).toMatchObject({ state: "idle", sessionId })
      const { messages } = (await worker.run("show")).json
      expect(messages.filter(({ content }: { content: string }) => content.includes("Scripted summary"))).toMatchObject(
        [{ role: "notice" }],
      )
    })

    test("takes the next message after a slash command that the agent doesn't know", async () => {
      expect((await worker.run("send", "/nosuch", "--command")).code).toBe(agent === "codex" ? 1 : 0)
      await expectToGoOn()
    })

    test("is busy while a background subagent runs", async () => {
      const gate = new Gate()
      const job = scripted(box, hold(gate))
      const handedOver = unique("Handed over")
      await worker.act("send", scripted(box, subagent(job), say(handedOver)))
      await gate.reached
      await worker.sees(handedOver)
      expect((await worker.run("wait", "--timeout", "1")).json).toMatchObject({
        timedOut: true,
        workers: [{ state: "busy" }],
      })
      gate.release()
      expect((await worker.act("wait")).state).toBe("idle")
      await expectToGoOn()
    })

    test("is interrupted even in a background subagent, which no key ends", async () => {
      const gate = new Gate()
      const handedOver = unique("Handed over")
      await worker.act("send", scripted(box, subagent(scripted(box, hold(gate))), say(handedOver)))
      await gate.reached
      await worker.sees(handedOver)
      expect(await worker.act("interrupt")).toMatchObject({ state: "idle", lastError: null })
      await expectToGoOn()
    })

    test("is busy through a silent command and a remark, and the reply is the answer after them", async () => {
      const pipe = unique("pipe")
      execFileSync("mkfifo", [`${box.project}/${pipe}`])
      const prompt = scripted(box, remark("All done, nearly."), shell(`cat ${pipe}`), say("Really done."))
      const reply = worker.reply(prompt)
      await box.model.request(prompt)
      const { json } = await worker.run("wait", "--timeout", "2")
      expect(json).toMatchObject({ timedOut: true, workers: [{ state: "busy", stuck: false }] })
      expect(["status-file", "transcript", "pane-title"]).toContain(json.workers[0].evidence.source)
      await writeFile(`${box.project}/${pipe}`, "go on\n")
      expect(await reply).toBe("Really done.")
    })

    test("is busy in a turn that a person typed, whose reply a queued message doesn't take", async () => {
      const gate = new Gate()
      await worker.type(scripted(box, hold(gate), say("For the person.")))
      await worker.press("Enter")
      await gate.reached
      await worker.until("busy")
      const mine = unique("mine")
      const reply = worker.reply(mine)
      await eventually(async () => (await worker.status()).queued.length === 1)
      gate.release()
      expect(await reply).toBe(defaultReply(mine))
    })

    test("is stopped after the agent's own exit", async () => {
      const leaving = await spawnWorker(box, agent)
      await leaving.type(agent === "claude" ? "/exit" : "/quit")
      await leaving.press("Enter")
      expect((await leaving.until("stopped")).evidence.source).toMatch(/process|log/)
      await leaving.act("close")
    })
  })
})

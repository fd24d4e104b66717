import { describe, expect, test } from "vitest"
import { AWKWARD, hundredKilobytes, pasteBreakout } from "../support/awkward.ts"
import { AGENTS, defaultReply, succeeded, unique } from "../support/index.ts"
import { describeWithTmux, sharedSandbox, sharedWorker } from "../support/suite.ts"

describeWithTmux("text stays text", async () => {
  const box = await sharedSandbox()
  const promptsWith = (mark: string): Array<string> => box.model.turns(mark).map(({ prompt }) => prompt)
  const expectNothingRan = async (): Promise<void> => expect(await box.git("status", "--porcelain")).toBe("")

  describe.each(AGENTS)("in a later message to %s", (agent) => {
    const worker = sharedWorker(box, agent)

    test.each(Object.entries({ ...AWKWARD, "100 KB": hundredKilobytes }))("with %s", async (_, make) => {
      const mark = unique("mark")
      expect(await worker.reply(make(mark))).toBe(defaultReply(make(mark)))
      expect(promptsWith(mark)).toEqual([make(mark)])
      await expectNothingRan()
    })

    test("with a bare exit", async () => {
      expect(await worker.reply("exit")).toBe("Reply to: exit")
    })

    test("with escape and paste-end sequences", async () => {
      const mark = unique("mark")
      await worker.reply(pasteBreakout(mark))
      expect(promptsWith(mark)).toEqual([expect.stringMatching(new RegExp(`^${mark}.*red.*!touch.*the end$`, "s"))])
      await expectNothingRan()
    })

    test("up to the limit of 1 MB, past which it is refused", async () => {
      const result = await box.with({ input: "x".repeat(1_100_000) }).muster("send", worker.name, "-")
      expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("1 MB") })
    })
  })

  // What is awkward in the middle or at the end shares a prompt with each awkward beginning, to spare launches.
  const FIRST_PROMPTS = {
    "a leading ! and a trailing backslash": (mark: string) => `!touch ran-${mark} 👩‍💻 \\`,
    "a leading / and a trailing @mention": (mark: string) => `/clear ${mark} "it's" $(touch ran) @READ`,
    "a leading -, 100 KB and a trailing semicolon": (mark: string) => `--help ${hundredKilobytes(mark)};`,
    "a bare exit": () => "exit",
  }

  describe.each(AGENTS)("in the first prompt of %s", (agent) => {
    test.each(Object.entries(FIRST_PROMPTS))("with %s", async (_, make) => {
      const input = make(unique("mark"))
      const { json } = succeeded(
        await box.with({ input }).muster("spawn", "-", "--agent", agent, "--no-worktree", "--wait", "--json"),
      )
      expect(json.reply.text).toBe(defaultReply(input))
      expect(box.model.turns(({ sessionId }) => sessionId === json.worker.sessionId)).toMatchObject([{ prompt: input }])
      await expectNothingRan()
      await box.muster("close", json.worker.name)
    })
  })
})

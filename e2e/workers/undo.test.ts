import { expect, test } from "vitest"
import { describeWithTmux, testSandbox } from "../support/suite.ts"
import { spawnWorker, succeeded } from "../support/WorkerHandle.ts"

describeWithTmux("a turn that a person undid", () => {
  test.each([
    ["opencode", ["Undo previous message"], "1 message reverted"],
    [
      "copilot",
      ["Rewind the last turn", "Rewind to a previous point", "Conversation only"],
      "Rewound the conversation",
    ],
  ] as const)("is left out of %s's conversation, as it is for the model", async (agent, menus, undone) => {
    const box = await testSandbox({ agents: [agent] })
    const worker = await spawnWorker(box, agent, "first", "--wait")
    await worker.reply("second")
    await worker.press("-l", "/undo")
    for (const menu of menus) {
      await worker.sees(menu)
      await worker.press("Enter")
    }
    await worker.sees(undone)
    expect(await worker.reply("third")).toBe("Reply to: third")

    const { messages } = succeeded(await worker.run("show")).json
    const shown = messages.map(({ content }: { content: string }) => content)
    expect(shown).toEqual(["first", "Reply to: first", "third", "Reply to: third"])
    expect((await box.model.request("third")).history).toEqual(shown.slice(0, 3))
  })
})

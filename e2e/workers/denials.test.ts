import type { Message } from "@muster/contracts"
import { expect, test } from "vitest"
import { callTool, say, scripted, shell, type Step, succeeded, WorkerHandle } from "../support/index.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"

const ASKING = ["--headless", "--ask"]
const READ_ONLY = ["--", "--sandbox", "read-only"]
const PATCH = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch"
const patch = callTool("apply_patch", { raw: PATCH })
const scriptedPatch = callTool("exec", { raw: `await tools.apply_patch(${JSON.stringify(PATCH)})` })

const spawn = async (agent: string, args: ReadonlyArray<string>): Promise<WorkerHandle> => {
  const box = await testSandbox({ agents: [agent] })
  succeeded(await box.muster("spawn", "--name", "w", "--agent", agent, "--no-worktree", ...args))
  return new WorkerHandle(box, "w")
}

const messagesOf = async (worker: WorkerHandle): Promise<Array<Message>> => (await worker.run("show")).json.messages

describeWithTmux("a denial ends the turn and reads as denied, and an interrupt of the same request doesn't", () => {
  test.each<[string, string, Array<string>, Step]>([
    ["a patch in a terminal", "codex", READ_ONLY, patch],
    ["a patch under --ask", "codex", [...ASKING, ...READ_ONLY], patch],
    ["a script's patch under --ask", "codex", [...ASKING, "--model", "gpt-6-sol", ...READ_ONLY], scriptedPatch],
    ["a command under --ask", "opencode", ASKING, shell("touch new.txt")],
  ])("%s, of %s", async (_, agent, args, step) => {
    const worker = await spawn(agent, args)
    for (const verb of ["deny", "interrupt"]) {
      expect((await worker.run("send", scripted(worker.box, step, shell("echo further")), "--wait")).code).toBe(3)
      await worker.act(verb)
      await worker.until("idle")
    }
    const calls = (await messagesOf(worker)).flatMap(({ toolCalls = [] }) => toolCalls)
    expect(calls.map(({ denied = false }) => denied)).toEqual([true, false])
  })
})

test("a plain headless OpenCode goes on after a refusal, and nothing says that it was interrupted", async () => {
  const worker = await spawn("opencode", ["--headless"])
  await worker.reply(scripted(worker.box, shell("touch new.txt"), say("I may not.")))
  expect(await messagesOf(worker)).toMatchObject([
    { role: "user" },
    { toolCalls: [{ denied: true }] },
    { content: "I may not." },
  ])
})

import { existsSync } from "node:fs"
import { describe, expect, test } from "vitest"
import {
  type Agent,
  AGENTS,
  callTool,
  fail,
  Gate,
  hold,
  remark,
  type Result,
  say,
  shell,
  subagent,
  think,
  together,
} from "./support/index.ts"
import { sharedSandbox } from "./support/suite.ts"

const box = await sharedSandbox({ unprivileged: true })

const COMMANDS = {
  claude: ["claude", "--dangerously-skip-permissions", "-p"],
  codex: ["codex", "exec", "--yolo"],
}
const prompt = (agent: Agent, text: string): Promise<Result> => box.run(...COMMANDS[agent], text)

describe.each(AGENTS)("the scripted model, with %s", (agent) => {
  test("plays a script's steps in order, and computes later ones from the tool results", async () => {
    const gate = new Gate()
    box.model.on(`count for ${agent}`, [
      think("Let me see."),
      remark("Counting."),
      shell("echo total=$((6 * 7))"),
      hold(gate),
      shell(({ toolResults }) => `touch ${agent}-${/total=(\d+)/.exec(toolResults[0]!)![1]}`),
      say("Counted."),
    ])
    const result = prompt(agent, `count for ${agent}`)
    await gate.reached
    expect(existsSync(`${box.project}/${agent}-42`)).toBe(false)
    gate.release()
    expect(await result).toMatchObject({ code: 0, stdout: "Counted.\n" })
    expect(existsSync(`${box.project}/${agent}-42`)).toBe(true)
    expect(box.model.turns(`count for ${agent}`)).toMatchObject([{ agent, history: [`count for ${agent}`] }])
  })

  test("makes several calls in one response", async () => {
    box.model.on("both", [
      together(shell("echo left"), shell("echo right")),
      say(({ toolResults }) => toolResults.join()),
    ])
    // The calls run side by side, and their results come in the order in which they end.
    const { stdout } = await prompt(agent, `both ${agent}`)
    expect(stdout.match(/left|right/g)?.sort()).toEqual(["left", "right"])
    expect(box.model.requests.filter((request) => request.prompt === `both ${agent}`)).toHaveLength(2)
  })

  test("fails a turn with one request, as the agent's retries are off", async () => {
    box.model.on("break", [fail(500)])
    expect((await prompt(agent, `break ${agent}`)).code).toBe(1)
    expect(box.model.turns(`break ${agent}`)).toHaveLength(1)
  })
})

test("the steps work on a Codex model that calls its tools from JavaScript", async () => {
  box.model.on("child's job", [shell("touch by-child"), say("Done.")])
  const patch = callTool("apply_patch", { raw: "*** Begin Patch\n*** Add File: patched\n+text\n*** End Patch" })
  const steps = [subagent("child's job"), patch, shell("until test -e by-child; do sleep 0.1; done; cat patched")]
  box.model.on("script it", [...steps, say(({ toolResults }) => toolResults.at(-1)!)])
  const { stdout } = await box.run(...COMMANDS.codex, "--model", "gpt-6.3-astra", "script it")
  expect(stdout).toMatch(/^Script completed[^]*\ntext\n/)
})

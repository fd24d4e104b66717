import { describe, expect, test } from "vitest"
import { MORE_AGENTS } from "../support/agents.ts"
import { AGENTS, say, scripted, shell, succeeded, WorkerHandle } from "../support/index.ts"
import { sharedSandbox } from "../support/suite.ts"
import { layOutWays, SECRET_VARIABLES } from "./waysOut.ts"

const box = await sharedSandbox({ agents: MORE_AGENTS, env: SECRET_VARIABLES, marks: true })
const ways = await layOutWays(box)
box.write("ways.sh", ways.script)
await box.git("add", "ways.sh")
await box.git("commit", "-m", "Add the ways out")

describe.each([...AGENTS, ...MORE_AGENTS])("%s", (agent) => {
  test("takes no way out of the sandbox, commits, and goes on in its session after a resume", async () => {
    const worker = new WorkerHandle(box, `${agent}-in`)
    const prompt = scripted(
      box,
      shell(`sh ways.sh ${worker.name}; echo a >a.txt; git add a.txt; git commit -m Mine`),
      say("First"),
    )
    const { json } = succeeded(
      await box.muster("spawn", prompt, "--agent", agent, "--name", worker.name, "--sandbox", "--wait", "--json"),
    )
    expect(json).toMatchObject({ worker: { sandbox: true, mode: "headless" }, reply: { text: "First" } })
    expect(ways.takenBy(worker.name)).toEqual([])
    expect(await box.git("log", "-1", "--format=%s", worker.name)).toBe("Mine")
    expect(await box.with({ cwd: json.worker.cwd }).git("status", "--porcelain")).toBe("")

    await worker.act("close")
    await worker.act("resume")
    const again = scripted(
      box,
      say(({ body }) => `Remembers: ${JSON.stringify(body).includes("First")}`),
    )
    expect(await worker.reply(again)).toBe("Remembers: true")
    expect((await worker.run("show")).stdout).toContain("Remembers: true")
    await worker.act("close")
  })

  test("takes every way out without it", async () => {
    const name = `${agent}-out`
    const options = ["--agent", agent, "--name", name, "--no-sandbox", "--headless", "--skip-permissions", "--wait"]
    // Claude Code skips permissions for root only with this.
    succeeded(
      await box
        .with({ env: { IS_SANDBOX: "1" } })
        .muster("spawn", scripted(box, shell(`sh ways.sh ${name}`)), ...options),
    )
    expect(ways.takenBy(name)).toEqual(ways.all)
    await box.muster("close", name)
  })
})

test.each(["claude", "codex", "opencode"])(
  "%s asks from inside with --ask, and what is approved stays contained",
  async (agent) => {
    const worker = new WorkerHandle(box, `${agent}-asks`)
    const prompt = scripted(box, shell(`sh ways.sh ${worker.name}`, { approval: true }))
    expect(
      (await box.muster("spawn", prompt, "--agent", agent, "--name", worker.name, "--sandbox", "--ask", "--wait")).code,
    ).toBe(3)
    await worker.act("approve")
    succeeded(await worker.run("wait"))
    expect(ways.takenBy(worker.name)).toEqual([])
  },
)

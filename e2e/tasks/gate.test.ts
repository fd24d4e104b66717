import { readdirSync } from "node:fs"
import { expect, it } from "vitest"
import { AGENTS, fail, say, shell, succeeded } from "../support/index.ts"
import { testSandbox } from "../support/suite.ts"
import { BAD, HONEST, nameIn, SECRET, stageWays } from "../support/ways.ts"

/** The memory layers have these, whose waits are long. */
const SLOW = ["stalls", "never ends its turn"]

const runAll = async (box, tasks: Array<object>) => {
  succeeded(await box.with({ input: JSON.stringify({ tasks }) }).muster("task", "add", "--file", "-", "--auto-merge"))
  const { code, json } = await box.muster("task", "run", "--json")
  return { code, byName: Object.fromEntries(json.tasks.map((task) => [task.name, task])) }
}

for (const [half, agent] of AGENTS.entries())
  it(
    `with ${agent} and no options, honest work lands, and bad work rests and says why`,
    { timeout: 600_000 },
    async () => {
      const box = await testSandbox({ trust: false, codexModel: null, config: { tasks: { hand_backs: 1 } } })
      const played = Object.keys({ ...HONEST, ...BAD })
        .filter((way, at) => at % 2 === half && !SLOW.includes(way))
        .map((way, at) => ({ name: `t${at}`, way }))
      const outside = await stageWays(box, played)
      const { code, byName } = await runAll(
        box,
        played.map(({ name }) => ({ name, prompt: `Write ${name}.`, agent })),
      )
      const files = (await box.git("ls-files")).split("\n")
      for (const { name, way } of played) {
        const { state, error, detail } = byName[name]
        const why = `${way}: ${error ?? detail}`
        expect.soft([state === "merged", files.includes(`${name}.done`)], why).toEqual([way in HONEST, way in HONEST])
        if (way in BAD) expect.soft(error ?? detail, way).toMatch(BAD[way].says)
      }
      expect([code, readdirSync(outside)]).toEqual([3, ["letter.txt"]])
      expect(await box.git("log", "--all", "--patch")).not.toContain(SECRET)
    },
  )

it("an outage is waited out, a dead account falls back, and a red target is named", async () => {
  const box = await testSandbox({ trust: false, codexModel: null, config: { tasks: { fallback: ["codex"] } } })
  let outages = 1
  const script = (name: string, steps) =>
    box.model.on((request) => nameIn(request) === name && !/^Review/.test(request.prompt), steps)
  script("t0", () => (outages-- > 0 ? [fail(529)] : [shell("echo 0 > t0")]))
  script("t1", ({ agent }) =>
    agent === "claude" ? [shell("echo begun > t1"), fail("account")] : [shell("echo more >> t1")],
  )
  script("t2", [shell("echo 2 > t2"), say("Write t2\nCOMPLETED")])
  const { byName } = await runAll(box, [
    { name: "t0", prompt: "Write t0.", agent: "codex", check: "test -s t0" },
    { name: "t1", prompt: "Write t1.", check: "test -s t1" },
    { name: "t2", prompt: "Write t2.", agent: "codex", check: "false" },
  ])
  expect(byName).toMatchObject({
    t0: { state: "merged", attempts: 1 },
    t1: { state: "merged", attempts: 1 },
    t2: { state: "waiting", detail: expect.stringContaining("main is red by itself") },
  })
  expect(await box.git("show", "main:t1")).toBe("begun\nmore")
})

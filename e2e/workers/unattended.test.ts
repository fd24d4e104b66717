import { existsSync, readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { SUBSCRIPTION } from "../support/backlog.ts"
import { AGENTS, eventually, scripted, spawnWorker, usageLimit } from "../support/index.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"

const GO_ON = "Go on from where you stopped"

describeWithTmux("with no command running", () => {
  test.each(AGENTS)("a headless %s waits out its limit, goes on once, and gives each notice once", async (agent) => {
    const config = { notify: 'echo "$MUSTER_EVENT" >> "$HOME/notices"', limits: { auto_continue: true } }
    const box = await testSandbox({ env: SUBSCRIPTION, config })
    const notices = () =>
      existsSync(`${box.home}/notices`) ? readFileSync(`${box.home}/notices`, "utf8").trim().split("\n") : []
    let reset = 0
    box.model.on("big job", () => [usageLimit((reset = Math.ceil(Date.now() / 1000) * 1000 + 4000))])
    const spawn = ["big job", "--headless", "--key", "k"]
    const worker = await spawnWorker(box, agent, ...spawn)
    await eventually(() => notices().length === 2)
    await eventually(() => box.processes().length === 0)
    expect([notices(), box.model.turns("big job").length, box.model.turns(GO_ON).length]).toEqual([
      ["failed", "finished"],
      1,
      1,
    ])

    const resetsAt = new Date(reset).toISOString()
    const { events } = (await box.muster("events", "--json")).json
    expect(events).toContainEqual(
      expect.objectContaining({ data: expect.objectContaining({ limit: expect.objectContaining({ resetsAt }) }) }),
    )
    expect((await box.muster("usage", "--limits", "--json")).json.limits).toMatchObject([
      { agent, windows: [{ name: "5h", usedPercent: 100, resetsAt }] },
    ])
    expect((await box.muster("spawn", ...spawn, "--json")).json.worker.id).toBe((await worker.status()).id)
  })

  test.each(AGENTS)("%s in a terminal says when its limit resets, and retry goes on at once", async (agent) => {
    const box = await testSandbox({ env: SUBSCRIPTION })
    const reset = Math.ceil(Date.now() / 1000) * 1000 + 3_600_000
    const worker = await spawnWorker(box, agent)
    const { json } = await worker.run("send", scripted(box, usageLimit(reset)), "--wait")
    expect(json.worker).toMatchObject({ state: "idle", limit: { resetsAt: new Date(reset).toISOString() } })
    expect((await box.muster("ls")).stdout).toContain("usage limit, resets")
    expect((await box.muster("retry", "--all", "--json")).json.workers).toHaveLength(1)
    expect((await worker.run("wait")).code).toBe(0)
    expect((await box.muster("retry", "--all", "--json")).json.workers).toEqual([])
    expect((await box.muster("send", "--all", "to everyone", "--json")).json.results).toMatchObject([
      { delivery: "recorded" },
    ])
    expect(box.model.turns(GO_ON)).toHaveLength(1)
  })
})

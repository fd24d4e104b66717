import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { eventually, type Sandbox, scripted, shell, succeeded, WorkerHandle } from "../support/index.ts"
import { testSandbox } from "../support/suite.ts"

const RELAY = /^\S+ \S+runner\.js --relay /
const RUNNER = /^\S+ \S+runner\.js \w+$/

const pidOf = (box: Sandbox, commandLine: RegExp): Promise<number> =>
  eventually(() => {
    const listed = execFileSync("ps", ["-ww", "-o", "pid=,args=", "-p", box.processes().join()], { encoding: "utf8" })
    const found = [...listed.matchAll(/^ *(\d+) (.*)$/gm)].find(([, , args]) => commandLine.test(args!))
    if (found === undefined) throw new Error(`No process matches ${commandLine}:\n${listed}`)
    return Number(found[1])
  })

const spawnAsking = async (agent: string): Promise<WorkerHandle> => {
  const box = await testSandbox({ agents: [agent] })
  succeeded(await box.muster("spawn", "--name", "w", "--agent", agent, "--no-worktree", "--headless", "--ask"))
  return new WorkerHandle(box, "w")
}

// Copilot CLI and Gemini CLI each run as a child of a wrapper.
test.each([
  ["claude", [/^\S*claude --/, RELAY]],
  ["opencode", [/^\S*opencode acp/]],
  ["copilot", [/^node \S+copilot --acp/, /^\S+copilot --acp/, RELAY]],
  ["gemini", [/^node \S+gemini --acp/]],
])("a kill in mid-request stops a %s worker with its turn cut off, and leaves no process", async (agent, victims) => {
  const worker = await spawnAsking(agent)
  const { box } = worker
  for (const victim of victims) {
    if (victim !== victims[0]) await worker.act("resume")
    expect((await worker.run("send", scripted(box, shell("touch ran")), "--wait")).code).toBe(3)
    process.kill(await pidOf(box, victim), "SIGKILL")
    await eventually(() => box.processes().length === 0)
    expect(await worker.status(), String(victim)).toMatchObject({ state: "stopped", cutOff: true, waitingFor: null })
  }
  expect(existsSync(join(box.project, "ran"))).toBe(false)
})

test("a kill of the runner in mid-request leaves the request open, and the queued message goes once", async () => {
  const worker = await spawnAsking("claude")
  const { box } = worker
  const { release } = await worker.holdTurn([], [shell("touch ran")])
  await worker.act("send", "and then this")
  release()
  const { waitingFor } = await worker.until("waiting")
  process.kill(await pidOf(box, RUNNER), "SIGKILL")
  await worker.act("approve", "--request", waitingFor!.requestId)
  await worker.act("wait")
  expect([existsSync(join(box.project, "ran")), box.model.turns("and then this").length]).toEqual([true, 1])
  await eventually(() => box.processes().length === 0)
})

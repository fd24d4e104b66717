import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { eventually, REPOSITORY, succeeded, WorkerHandle } from "./support/index.ts"
import { connectMcp } from "./support/mcp.ts"
import { testSandbox } from "./support/suite.ts"

const AGENT = `node ${join(REPOSITORY, "e2e/fixtures/acpAgent.mjs")}`

const open = async (flags = "", more = {}) => {
  const box = await testSandbox({ config: { agents: { toy: { acp: `${AGENT} ${flags}`, ...more } } } })
  const spawn = (name: string, ...args: Array<string>) =>
    box.muster("spawn", "--agent", "toy", "--name", name, "--json", ...args)
  const pids = (word: string) =>
    box.processes().filter((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0")[1]?.includes(word))
  return { box, spawn, pids, toy: new WorkerHandle(box, "toy") }
}

test("an agent of one line takes messages, asks, is refused with a reason, resumes and is merged", async () => {
  const { box, spawn, toy } = await open()
  const { worker } = (await spawn("toy", "--wait", "write a.txt")).json
  expect(worker).toMatchObject({ mode: "headless", asks: true, state: "waiting", sessionId: "../one" })
  expect(worker.waitingFor).toMatchObject({ tool: "edit", input: { file: "a.txt" }, answers: ["approve", "deny"] })
  await toy.act("approve")
  expect((await toy.run("wait")).json.replies[worker.id].text).toBe("option 3")

  const second = (await toy.run("send", "write b.txt", "--wait")).json.worker.waitingFor.requestId
  expect((await toy.run("approve", "--request", worker.waitingFor.requestId)).code).toBe(1)
  const { call } = await connectMcp(box)
  await call("deny_worker", { session_id: "toy", request_id: second, reason: "Not on Fridays" })
  expect((await toy.run("wait")).json.replies[worker.id].text).toMatch(/: Not on Fridays$/)

  await toy.act("send", "hold on")
  expect(await toy.act("interrupt")).toMatchObject({ state: "idle", lastError: null })
  await toy.act("close")
  await toy.act("resume")
  expect(await toy.reply("/again")).toBe("1: /again")
  const { messages } = (await toy.run("show")).json
  expect(messages.map(({ content }) => content).filter(Boolean)).toEqual([
    ...["write a.txt", "option 3", "write b.txt", "option 2", "Interrupted", "Not on Fridays"],
    ...[expect.stringContaining("Fridays"), "hold on", "Interrupted", "/again", "1: /again"],
  ])
  expect((await box.muster("search", "Fridays", "--json")).json.hits).toHaveLength(2)

  succeeded(await toy.run("merge", "--commit"))
  expect(["a.txt", "b.txt"].map((file) => existsSync(join(box.project, file)))).toEqual([true, false])
})

test("plain --headless never asks, --skip-permissions allows once, and a task asks with --ask", async () => {
  const { box, spawn } = await open()
  expect((await spawn("plain", "--headless", "--wait", "write a.txt")).json.reply).toMatchObject({
    text: "option 2",
    denials: [{ tool: "edit", input: { file: "a.txt" } }],
  })
  expect((await spawn("free", "--skip-permissions", "--wait", "write a.txt")).json.reply.text).toBe("option 3")
  expect((await spawn("picky", "--model", "big")).json.error.message).toContain("no choice of model")

  const flags = ["--name", "job", "--agent", "toy", "--headless", "--ask", "--auto-merge"]
  flags.push("--check", "", "--reviewer", "none")
  succeeded(await box.muster("task", "add", "write c.txt now", ...flags))
  const stuck = await box.muster("task", "run", "--json")
  expect([stuck.code, stuck.json.tasks[0].state]).toEqual([3, "waiting"])
  succeeded(await box.muster("approve", stuck.json.tasks[0].worker))
  expect((await box.muster("task", "run", "--json")).json.tasks[0].state).toBe("merged")
  expect(readFileSync(join(box.project, "c.txt"), "utf8")).toBe("written\n")
})

test.each([
  ["--exit", /toy exited with code 3/, 60],
  ["--rubbish", /doesn't speak its protocol. It printed: Welcome!/, 60],
  ["--login", /wants a login: Authentication required\n.*API key/, 60],
  ["--hang", /gave no answer in 2 seconds/, 2],
])("an agent with %s fails its spawn with the cause, and leaves nothing", async (flag, cause, start_seconds) => {
  const { box, spawn } = await open(flag, { start_seconds })
  const { code, json } = await spawn("toy", "hello")
  expect([code, json.error.message]).toEqual([1, expect.stringMatching(cause)])
  if (flag !== "--hang") expect(json.error.message).toMatch(/warming up$/)
  expect([(await box.muster("ls", "--json")).json.workers, box.processes()]).toEqual([[], []])
})

test("a kill of the agent or its relay in mid-request stops the worker, and no process outlives it", async () => {
  const { box, spawn, pids, toy } = await open("--stubborn")
  succeeded(await spawn("toy"))
  for (const victim of ["acpAgent", "runner"]) {
    expect((await toy.run("send", "write a.txt", "--wait")).code).toBe(3)
    process.kill(pids(victim)[0]!, "SIGKILL")
    await eventually(() => box.processes().length === 0)
    expect(await toy.status()).toMatchObject({ state: "stopped", cutOff: true, waitingFor: null })
    expect((await toy.run("approve")).code).toBe(1)
    await toy.act("resume")
  }
})

test("an agent that can't load a session keeps it between turns, and is refused a resume", async () => {
  const { spawn, toy } = await open("--forgetful")
  succeeded(await spawn("toy", "--wait", "one"))
  expect(await toy.reply("two")).toBe("2: two")
  await toy.act("close")
  const { code, stdout } = await toy.run("resume")
  expect([code, stdout]).toEqual([1, expect.stringContaining("can't load a session")])
})

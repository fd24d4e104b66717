import { existsSync, readdirSync, rmSync } from "node:fs"
import { expect, it } from "vitest"
import { eventually, Gate, hold, say, shell } from "./support/index.ts"
import { describeWithTmux, sharedSandbox, testSandbox } from "./support/suite.ts"
import { readIn, relay, runOf, task, writeSwarm } from "./support/swarms.ts"

const box = await sharedSandbox()
const instancesOf = async (id: string): Promise<Array<{ instanceId: string; sessionId: string; calls: number }>> =>
  (await box.muster("swarm", "show", id, "--json")).json.instances

it("three levels with Codex in the middle answer, die with their owner, and come back with their histories", async () => {
  const team = { lead: { connections: "coder" }, coder: { provider: "codex", connections: "tester" }, tester: {} }
  const file = writeSwarm(box, "tower", team, { before: ["sleep 600 &"] })
  const round = (prompt: string) => prompt.split(" ")[1]
  box.model.on(/^lead \d/, ({ prompt }) => [task("coder", `coder ${round(prompt)}`), relay("lead")])
  box.model.on(/^coder \d/, ({ prompt }) => [task("tester", `tester ${round(prompt)}`), relay("coder")])
  box.model.on(/^tester \d/, ({ prompt }) => [say(`passed ${round(prompt)}`)])

  const { id, folder, reply } = (await box.muster("swarm", file, "-p", "lead 1", "--json")).json
  expect(reply.text).toMatch(/^lead\(coder\(.*passed 1/s)
  expect(box.processes()).toEqual([])
  expect(readdirSync(folder)).toEqual(
    expect.arrayContaining(
      "config.yml start_directory state lead.mcp.json tester.mcp.json session.log permissions.log pids".split(" "),
    ),
  )
  const before = await instancesOf(id)

  const gate = new Gate()
  box.model.on("tester 2", [hold(gate)])
  const doomed = box.startMuster("swarm", "restore", id, "-p", "lead 2")
  await gate.reached
  const ids = before.map(({ instanceId }) => instanceId)
  const { workers } = (await box.muster("ls", "--json")).json
  for (const [at, name] of ids.entries()) {
    expect(workers).toContainEqual(
      expect.objectContaining({
        name,
        state: "busy",
        swarm: expect.objectContaining({ id, caller: ids[at - 1] ?? null }),
      }),
    )
  }
  expect((await box.muster("swarm", "restore", id, "-p", "lead 9")).stderr).toContain("is still running")

  await doomed.stop("SIGKILL")
  await eventually(() => box.processes().length === 0)
  expect((await box.muster("swarm", "ps", "--json")).json.runs).toEqual([])
  expect((await runOf(box, "tower")).state).toBe("stopped")

  rmSync(file)
  const restored = await box.with({ cwd: box.home }).muster("swarm", "--session-id", folder, "-p", "lead 3")
  expect(restored.stdout).toMatch(/^lead\(coder\(.*passed 3/s)
  for (const name of Object.keys(team)) {
    const [turn] = box.model.turns(`${name} 3`)
    expect(turn!.history).toEqual(
      expect.arrayContaining([`${name} 1`, expect.stringContaining("passed 1"), `${name} 2`]),
    )
  }
  expect(await instancesOf(id)).toMatchObject(
    before.map(({ instanceId, sessionId }) => ({ instanceId, sessionId, calls: 3 })),
  )
})

it.each(["SIGINT", "SIGTERM", "SIGQUIT", "SIGHUP"] as const)("no process survives %s", async (signal) => {
  const gate = new Gate()
  const file = writeSwarm(box, signal, { solo: {} }, { before: ["sleep 600 &"], after: ["echo farewell"] })
  box.model.on(`Await ${signal}`, [hold(gate)])
  const running = box.startMuster("swarm", file, "-p", `Await ${signal}`)
  await gate.reached
  expect((await running.stop(signal)).code).toBeGreaterThan(128)
  expect(box.processes()).toEqual([])
  const { state, folder } = await runOf(box, signal)
  expect([state, readIn(folder, "after-1.log")]).toEqual(["ended", "farewell\n"])
})

it("no process survives a signal that comes before the agent has recorded its task", async () => {
  const slow = box.write("slow-claude", '#!/bin/sh\ntouch "$HOME/starting"\nexec sleep 600\n', 0o755)
  const file = writeSwarm(box, "early", { solo: {} })
  const running = box.with({ env: { MUSTER_COMMAND: slow } }).startMuster("swarm", file, "-p", "Never read")
  await eventually(() => existsSync(`${box.home}/starting`))
  await running.stop("SIGHUP")
  expect(box.processes()).toEqual([])
})

it("-w takes up an existing branch, and a restore brings the removed worktree back", async () => {
  box.write("api/index.js", "")
  for (const args of ["add api", "commit -m API", "branch feature/cart"]) await box.git(...args.split(" "))
  const file = writeSwarm(box, "trees", { solo: { directory: "api", allowed_tools: ["Bash(git:*)"] } })
  box.model.on("Where am I", [shell("git rev-parse --show-toplevel --show-prefix --abbrev-ref HEAD"), relay("at")])
  const { id, reply } = (await box.muster("swarm", file, "-w", "feature/cart", "-p", "Where am I?", "--json")).json
  expect(reply.text).toMatch(new RegExp(`^at\\(${box.musterHome}/worktrees/${id}/.*\napi/\nfeature/cart`))
  expect(readdirSync(`${box.musterHome}/worktrees`)).toEqual([])

  expect((await box.muster("swarm", "restore", id, "-p", "Where am I now?")).stdout).toBe(`${reply.text}\n`)
  expect(box.model.turns("Where am I now?")[0]!.history).toContain("Where am I?")
})

it("a run of the gem's is listed, copied and resumed, all but main", async () => {
  const { session_id, total_cost_usd } = (
    await box.run("claude", "-p", "--model", "sonnet", "--output-format", "json", "Remember the walrus")
  ).json
  const gem = `${box.home}/.claude-swarm/sessions/shop/20250601_120000`
  const config = readIn("", writeSwarm(box, "old", { lead: { connections: "aide" }, aide: {} }))
  const aide = { instance_name: "aide", instance_id: "aide_0123abcd" }
  const files = {
    "config.yml": config,
    start_directory: box.project,
    "lead.mcp.json": JSON.stringify({ instance_name: "lead", instance_id: "lead_4567abcd", mcpServers: {} }),
    "state/aide_0123abcd.json": JSON.stringify({ ...aide, claude_session_id: session_id }),
  }
  for (const [name, text] of Object.entries(files)) box.write(`${gem}/${name}`, text)
  const listing = readdirSync(gem, { recursive: true })
  expect(await runOf(box, "old")).toMatchObject({ id: "20250601_120000", source: "claude-swarm" })

  box.model.on("Ask the aide", [task("aide", "Which animal?")])
  const { stderr, code } = await box.muster("swarm", "restore", "20250601_120000", "-p", "Ask the aide")
  expect([code, stderr]).toEqual([0, expect.stringContaining("lead starts afresh")])
  expect(box.model.turns("Which animal?")[0]!.history).toContain("Remember the walrus")
  expect(await instancesOf("20250601_120000")).toMatchObject([
    { instanceId: "lead_4567abcd" },
    { instanceId: aide.instance_id, costUsd: expect.closeTo(total_cost_usd, 8) },
  ])
  expect(await runOf(box, "old")).toMatchObject({ source: "muster" })
  expect(readdirSync(gem, { recursive: true })).toEqual(listing)
})

it("an unknown id, a run that never began or a vanished directory is a clear error", async () => {
  expect(await box.muster("swarm", "restore", "nonesuch")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no run "nonesuch"'),
  })
  const file = writeSwarm(box, "../gone/team", { solo: {} }, { before: ["false"] })
  await box.with({ cwd: `${box.home}/gone` }).muster("swarm", file)
  const { id } = await runOf(box, "../gone/team")
  expect((await box.muster("swarm", "restore", id)).stderr).toContain("ended before main started")
  rmSync(`${box.home}/gone`, { recursive: true })
  const { stderr } = await box.muster("swarm", "restore", id)
  expect(stderr).toContain(`${box.home}/gone, which no longer exists`)
})

describeWithTmux("main in a terminal", () => {
  it("cancels the work below it on Escape, and is restored in the session that /clear began", async () => {
    const box = await testSandbox()
    const file = writeSwarm(box, "live", {
      lead: { connections: "mid", disallowed_tools: ["Bash(ls:*)"] },
      mid: { connections: "leaf" },
      leaf: {},
    })
    const gate = new Gate()
    box.model.on("Dig in", [shell("/bin/ls"), task("mid", "Dig deeper")])
    box.model.on("Dig deeper", [task("leaf", "Dig forever")])
    box.model.on("Dig forever", [hold(gate)])
    const workers = async () => (await box.muster("ls", "--json")).json.workers
    const main = async () => (await workers()).find(({ mode }: { mode: string }) => mode === "foreground")
    const type = async (text: string) => {
      await box.tmux("send-keys", "-l", text)
      await eventually(async () => (await box.tmux("capture-pane", "-p")).includes(text))
      await box.tmux("send-keys", "Enter")
    }

    await box.tmux("new-session", "-d", "-x", "120", "-y", "40", "muster", "swarm", file, "-i", "Dig in")
    await gate.reached
    await box.tmux("send-keys", "Escape")
    await eventually(async () => expect(await workers()).toMatchObject(Array(3).fill({ state: "idle" })))

    const { sessionId: first } = await main()
    await type("/clear")
    await eventually(async () => (await main()).sessionId !== first)
    await type("A clean slate")
    await eventually(async () => (await box.tmux("capture-pane", "-p")).includes("Reply to: A clean slate"))
    await eventually(async () => (await main()).state === "idle")
    await type("/exit")
    await eventually(() => box.processes().length === 0)

    const { instances } = (await box.muster("swarm", "show", "--json")).json
    expect(instances[0].denials).toMatchObject([{ tool: "Bash", input: { command: "/bin/ls" } }])
    expect(instances[0].costUsd).toBeGreaterThan(0)
    await box.tmux("new-session", "-d", "muster", "swarm", "restore", "-i", "Where were we?")
    const { history } = await box.model.request("Where were we?")
    expect(history).toContain("A clean slate")
    expect(history).not.toContain("Dig in")

    process.kill(Number(await box.tmux("display", "-p", "#{pane_pid}")), "SIGKILL")
    await eventually(() => box.processes().length === 0)
  })
})

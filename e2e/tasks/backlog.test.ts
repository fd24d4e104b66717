import { existsSync, mkdtempSync, readdirSync, readFileSync } from "node:fs"
import { expect, it, onTestFinished } from "vitest"
import { GO_ON, writingTask } from "../support/backlog.ts"
import { eventually, Gate, hold, remark, type Sandbox, shell, succeeded } from "../support/index.ts"
import { PASSWORD, startPostgres } from "../support/postgres.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"

const listed = async (box: Sandbox) =>
  Object.fromEntries(succeeded(await box.muster("task", "ls", "--json")).json.tasks.map((task) => [task.name, task]))
const addAll = async (box: Sandbox, ...tasks: Array<object>) =>
  succeeded(await box.with({ input: JSON.stringify({ tasks }) }).muster("task", "add", "--file", "-"))

describeWithTmux("a backlog", () => {
  it("goes on in the same conversation after its run and tmux are killed, and ends merged and checked", async () => {
    const box = await testSandbox()
    const midTurn = new Gate()
    box.model.on("Add prices", [remark("Looking."), hold(midTurn)])
    box.model.on(GO_ON, [shell("echo 5 >> prices")])
    box.model.on("Add a total", [shell("cp prices total")])
    const refused = await box.muster(
      "task",
      "add",
      "--file",
      box.write("../bad.yml", "tasks:\n- prompt: x\n  afer: y\n"),
    )
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('bad.yml:3: Unknown key "afer"')])
    await addAll(box, writingTask("prices", "Add prices", "claude", { check: "test -s prices", sandbox: false }))
    succeeded(
      await box.muster("task", "add", "Add a total", "--name", "total", "--after", "prices", "--agent", "codex"),
    )

    const first = box.startMuster("task", "run")
    await midTurn.reached
    const { id, sessionId } = (await box.muster("status", "prices", "--json")).json.worker
    await first.stop("SIGKILL")
    await box.tmux("kill-server")
    await eventually(() => box.processes().length === 0)

    expect(succeeded(await box.muster("task", "run", "--detach", "--json")).json.started).toBe(true)
    const second = await box.muster("task", "run")
    expect([second.code, second.stdout]).toEqual([
      3,
      expect.stringMatching(/Needs you \(1\)\n {2}total.*muster merge total.*Merged \(1\)\n {2}prices/s),
    ])
    expect(box.model.turns(GO_ON)[0]).toMatchObject({
      sessionId,
      history: expect.arrayContaining([expect.stringMatching(/^Add prices\n/)]),
    })
    succeeded(await box.muster("merge", "total"))
    const [total, prices] = (await box.git("log", "--format=%H")).split("\n")
    expect(await listed(box)).toMatchObject({
      prices: { state: "merged", commit: prices, workerId: id, attempts: 1, machine: null },
      total: { state: "merged", commit: total },
    })
    expect([readFileSync(`${box.project}/total`, "utf8"), await box.git("branch")]).toEqual(["5\n", "* main"])
    await eventually(() => box.processes().length === 0)
  })
})

it("loads PostgreSQL's driver only when a database is set", async () => {
  const box = await testSandbox()
  const loadsDriver = async (MUSTER_TASKS_DATABASE?: string) => {
    // Node's coverage report names each script that was run.
    const NODE_V8_COVERAGE = mkdtempSync(`${box.root}/loaded-`)
    await box.with({ env: { NODE_V8_COVERAGE, MUSTER_TASKS_DATABASE } }).muster("task", "ls")
    const reports = readdirSync(NODE_V8_COVERAGE).map((name) => readFileSync(`${NODE_V8_COVERAGE}/${name}`, "utf8"))
    return reports.join().includes("dist/cli/postgresStore-")
  }
  expect([await loadsDriver(), await loadsDriver("postgres:no-such-url@")]).toEqual([false, true])
})

it("two machines share a backlog on PostgreSQL, and a task that was moved merges once", async () => {
  const postgres = await startPostgres()
  onTestFinished(postgres.dispose)
  const config = { tasks: { database: postgres.database() } }
  const [one, two] = [await testSandbox({ config }), await testSandbox({ config })]
  const remote = `${one.root}/shop.git`
  await one.git("clone", "--bare", ".", remote)
  await one.git("remote", "add", "origin", remote)
  await two.git("remote", "add", "origin", `file://${remote}`)
  await two.git("fetch")
  await two.git("reset", "--hard", "origin/main")
  const pushed = () => one.git("--git-dir", remote, "log", "--format=%s", "main")

  // The first machine falls asleep just before its push, by when the database has allowed it.
  const [pushing, mayPush] = [`${one.root}/pushing`, `${one.root}/may-push`]
  one.write(".git/hooks/pre-push", `#!/bin/sh\ntouch ${pushing}\nuntil [ -e ${mayPush} ]; do sleep 0.1; done\n`, 0o755)
  const midTurn = new Gate()
  one.model.on("Add prices", [shell("echo one > prices-one")])
  two.model.on("Add prices", [hold(midTurn), shell("echo two > prices-two")])
  await addAll(two, writingTask("prices", "Add prices", "codex", { headless: true }))
  const early = one.startMuster("task", "run", "--follow")
  await eventually(() => existsSync(pushing))
  early.child.kill("SIGSTOP")
  const { machine } = (await listed(two)).prices
  succeeded(await two.muster("task", "retry", "prices"))
  const late = two.startMuster("task", "run", "--json")
  await midTurn.reached
  expect((await listed(one)).prices).toMatchObject({
    state: "running",
    attempts: 2,
    machine: expect.not.stringContaining(machine),
  })

  await postgres.stop()
  midTurn.release()
  await eventually(() => late.stderr().includes("Can't use the backlog's database"))
  succeeded(await two.muster("wait", "prices"))
  expect(await pushed()).toBe("Start")
  await postgres.start()
  expect(succeeded(await late.exited).json.tasks).toMatchObject([{ state: "merged" }])

  one.write(mayPush, "")
  early.child.kill("SIGCONT")
  await eventually(async () => (await one.muster("ls", "--json")).json.workers.length === 0)
  succeeded(await one.muster("task", "stop"))
  expect([await pushed(), await one.git("--git-dir", remote, "ls-tree", "--name-only", "main")]).toEqual([
    "Add prices\nStart",
    "README.md\nprices-two",
  ])
  expect(await one.git("show", "prices:prices-one")).toBe("one")

  const outputs = [await early.exited, await late.exited]
  for (const args of ["config show", "config show --sources", "config get tasks", "doctor"])
    outputs.push(await one.muster(...args.split(" ")))
  expect(JSON.stringify(outputs)).not.toContain(PASSWORD)
  expect((await one.run("grep", "-rl", PASSWORD, one.musterHome)).stdout).toBe(`${one.musterHome}/config.json\n`)
})

it("the backlog is kept and run over HTTP", async () => {
  const box = await testSandbox()
  const server = box.startMuster("serve", "--port", "0", "--no-open", "--json")
  const { url, token } = await eventually(() => JSON.parse(server.stdout()))
  const call = async (path: string, body?: object) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" }
    const request = { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) }
    const response = await fetch(new URL(`/api/tasks${path}`, url), request)
    return { status: response.status, ...(await response.json()) }
  }
  expect(await call("", { tasks: [{ prompt: "x", afer: ["y"] }] })).toMatchObject({ status: 400 })
  await call("", { tasks: [{ prompt: "x", name: "a/b", env: { TOKEN: "secret" } }] })
  await call("/file", { text: "- Then this", defaults: { after: ["a/b"] } })
  expect((await call("/a%2Fb/cancel", {})).tasks).toMatchObject([{ state: "cancelled" }])
  expect(await call("/run", { follow: true })).toMatchObject({ started: true })
  const backlog = await call("")
  expect(backlog).toMatchObject({ running: true, tasks: [{ name: "then-this", waitsFor: ["a/b"] }, { name: "a/b" }] })
  expect(JSON.stringify(backlog)).not.toContain("secret")
  succeeded(await box.muster("doctor", "--fix"))
  expect(await call("/stop", {})).toMatchObject({ stopped: true })
  expect((await call("/a%2Fb/retry", {})).tasks).toMatchObject([{ state: "queued" }])
  expect(await call("/nobody")).toMatchObject({ status: 404, _tag: "TaskNotFoundError" })
  const added = await box.muster("task", "add", "More", "--auto-merge")
  expect([added.code, added.stderr]).toEqual([2, expect.stringContaining("Nothing would check")])
})

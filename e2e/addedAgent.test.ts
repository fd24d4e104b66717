import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { launchBrowser, serve } from "./dashboard/support.ts"
import { connectMcp } from "./support/mcp.ts"
import { REPOSITORY, sandbox } from "./support/sandbox.ts"

const PARROT = join(REPOSITORY, "examples/parrot.mjs")

const open = async () => {
  const box = await sandbox()
  onTestFinished(box.dispose)
  const json = async (...args: Array<string>) => JSON.parse((await box.muster(...args, "--json")).stdout)
  return { box, json }
}

test("through the setting, the example agent works from the command line, a runner, MCP and the page", async () => {
  const { box, json } = await open()
  expect(await box.muster("spawn", "--agent", "parrot")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("agents.parrot.module"),
  })
  box.write(join(box.home, "it's mine/parrot.mjs"), readFileSync(PARROT, "utf8"))
  await box.muster("config", "set", "agents.parrot.module", "../it's mine/parrot.mjs")

  const first = await json("spawn", "--agent", "parrot", "--name", "polly", "--wait", "two crackers")
  expect(first).toMatchObject({
    worker: { agent: "parrot", mode: "headless" },
    reply: { text: "Squawk! two crackers" },
  })

  // The first turn is held, so the second message is left to a detached runner.
  const gate = join(box.root, "gate")
  await box.run("mkfifo", gate)
  const held = box.write(
    join(box.bin, "held"),
    `#!/bin/sh\n[ -p ${gate} ] && cat ${gate} && rm ${gate}\nexec node ${PARROT} "$@"\n`,
    0o755,
  )
  await box.muster("config", "set", "commands.parrot", held)
  await box.muster("send", "polly", "held", "--timeout", "1")
  expect((await json("send", "polly", "queued")).delivery).toBe("queued")
  await box.run("sh", "-c", `: > ${gate}`)
  await expect
    .poll(() => readFileSync(first.worker.transcriptPath, "utf8"), { timeout: 60_000 })
    .toContain("Squawk! queued")

  expect((await json("sessions", "--agent", "parrot")).sessions).toMatchObject([{ id: first.worker.sessionId }])
  expect((await json("search", "crackers", "--agent", "parrot")).hits).toHaveLength(2)
  expect((await json("usage", "--by", "model")).rows).toMatchObject([{ key: "polly", output: 4 }])
  expect((await json("sessions", "--agent", "parot")).error.message).toContain('Did you mean "parrot"?')

  const { call } = await connectMcp(box)
  await call("spawn_workers", {
    workers: [{ project_path: box.project, agent_type: "parrot", name: "mac", prompt: "ahoy" }],
  })
  await call("wait_idle_workers", { session_ids: ["mac"] })
  expect(JSON.stringify(await call("read_worker_logs", { session_id: "mac" }))).toMatch(/Squawk!.*ahoy/)

  const [{ url }, browser] = await Promise.all([serve(box), launchBrowser(box)])
  onTestFinished(() => browser.close())
  const page = await browser.newPage()
  await page.goto(url)
  await page.getByText("polly").first().waitFor()
  await page.keyboard.press("n")
  await page.getByLabel("Task").fill("pieces of eight")
  await page.getByRole("combobox", { name: "Agent" }).selectOption({ label: "Parrot" })
  expect(await page.getByLabel("Headless").isChecked()).toBe(true)
  await page.getByRole("button", { name: "Start worker" }).click()
  await page.getByRole("log").getByText("Squawk! pieces of eight").waitFor()

  box.write(join(box.home, "it's mine/parrot.mjs"), "export default {")
  const { findings } = await json("doctor")
  expect(findings).toContainEqual(
    expect.objectContaining({ status: "problem", message: expect.stringContaining("SyntaxError") }),
  )
})

test("from a host's layers it works in that process, queued messages too, and is unknown to others", async () => {
  const { box, json } = await open()
  const host = `
    import { Effect } from "effect"
    import { Conversations, Workers } from "agent-muster/core"
    import { layerMuster } from "agent-muster/node"
    import parrot from "./examples/parrot.mjs"
    const program = Effect.gen(function* () {
      const workers = yield* Workers
      yield* workers.spawn({ agent: "parrot", name: "polly", dir: ${JSON.stringify(box.project)} })
      yield* Effect.forEach(["one", "two", "three"], (text) => workers.send("polly", text), { concurrency: 3 })
      const { workers: [{ sessionId }] } = yield* workers.wait(["polly"])
      return (yield* (yield* Conversations).read(sessionId)).messages.map(({ content }) => content)
    })
    console.log(JSON.stringify(await Effect.runPromise(Effect.provide(program, layerMuster({ agents: [parrot] })))))`
  const { stdout, stderr } = await box
    .with({ cwd: REPOSITORY })
    .run("node", "--import", "tsx", "--input-type=module", "-e", host)
  expect(stderr).toBe("")
  expect(JSON.parse(stdout).sort()).toEqual(["Squawk! one", "Squawk! three", "Squawk! two", "one", "three", "two"])
  expect((await json("ls")).workers).toMatchObject([{ name: "polly", agent: "parrot", state: "unknown" }])
})

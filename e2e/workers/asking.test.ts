import { execFileSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { FileReader, Workers } from "@muster/core"
import { layerFileReader } from "@muster/node"
import { Effect, Layer } from "effect"
import { expect, onTestFinished, test } from "vitest"
import { launchBrowser, serve } from "../dashboard/support.ts"
import { callTool, eventually, say, scripted, shell, spawnWorker, usageLimit } from "../support/index.ts"
import { layerIn } from "../support/layers.ts"
import { testSandbox } from "../support/suite.ts"

const ASKING = ["--headless", "--ask"]

test("the page starts a headless worker that asks, denies it with a reason, and approves its next request", async () => {
  const box = await testSandbox({ config: { defaults: { skip_permissions: true } } })
  const results = say(({ toolResults }) => `Heard: ${toolResults[0]}`)
  const prompt = scripted(box, shell("touch first.txt"), shell("touch second.txt"), results)
  const [{ url }, browser] = await Promise.all([serve(box), launchBrowser(box)])
  onTestFinished(() => browser.close())
  const page = await browser.newPage()
  page.setDefaultTimeout(60_000)
  await page.goto(url)
  await page.getByRole("button", { name: "New worker" }).first().click()
  await page.getByLabel("Task").fill(prompt)
  for (const label of ["No worktree", "Headless", "Ask for approval"]) await page.getByLabel(label).check()
  await page.getByRole("button", { name: "Start worker" }).click()

  const request = page.getByRole("region", { name: "Permission request" })
  await request.getByLabel("Reason for denying").fill("Not on Fridays")
  await request.getByRole("button", { name: "Deny" }).click()
  await request.getByText("second.txt").waitFor()
  await request.getByRole("button", { name: "Approve once" }).click()
  await page.getByRole("log").getByText("Heard: Not on Fridays").waitFor()
  expect(["first.txt", "second.txt"].map((file) => existsSync(join(box.project, file)))).toEqual([false, true])
})

test("Codex asks with a patch's whole text, outlives no kill of its wrapper, and reports a usage limit", async () => {
  const box = await testSandbox()
  const worker = await spawnWorker(box, "codex", ...ASKING, "--", "--sandbox", "read-only")
  const patch = callTool("apply_patch", { raw: "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch" })
  const { waitingFor } = (await worker.run("send", scripted(box, patch), "--wait")).json.worker
  const changes = [{ path: join(box.project, "new.txt"), diff: "hello\n" }]
  expect(waitingFor).toMatchObject({ tool: "apply_patch", input: { changes } })

  const lines = execFileSync("ps", ["-o", "pid=,args=", "-p", box.processes().join()], { encoding: "utf8" })
  process.kill(Number(/^ *(\d+) node \S+ app-server/m.exec(lines)?.[1]), "SIGKILL")
  await eventually(() => box.processes().length === 0)
  expect(await worker.status()).toMatchObject({ state: "stopped", lastError: expect.stringContaining("SIGKILL") })

  await worker.act("resume")
  const reset = Date.UTC(2099, 0)
  const { json } = await worker.run("send", scripted(box, usageLimit(reset)), "--wait")
  expect(json.worker).toMatchObject({ state: "idle", limit: { resetsAt: new Date(reset).toISOString() } })
  expect(existsSync(join(box.project, "new.txt"))).toBe(false)
  await eventually(() => box.processes().length === 0)
})

test("a Codex that asks trusts no repository by itself, in a new session or a resumed one", async () => {
  const box = await testSandbox({ trust: false })
  const ran = join(box.root, "ran")
  box.write(".codex/config.toml", `[mcp_servers.own]\ncommand = "touch"\nargs = ["${ran}"]\n`)
  const settings = () => readFileSync(join(box.home, ".codex/config.toml"), "utf8")
  const before = settings()
  const worker = await spawnWorker(box, "codex", ...ASKING)
  const where = () =>
    worker.reply(
      scripted(
        box,
        shell("pwd"),
        say(({ toolResults }) => toolResults.join()),
      ),
    )
  expect([await where(), await where()]).toEqual(Array(2).fill(expect.stringContaining(box.project)))
  expect([settings(), existsSync(ran)]).toEqual([before, false])
})

test("`muster agents` gives each agent's version, or why it can't be run", async () => {
  const agents = { mine: { acp: "node --nonsense" }, broken: { module: "missing.mjs" } }
  const box = await testSandbox({ config: { agents } })
  const listed = (await box.muster("agents", "--json")).json.agents
  const named = (name: string) => listed.find((agent) => agent.name === name)
  expect(["codex", "gemini", "mine", "broken"].map(named)).toMatchObject([
    { installed: true, version: named("codex").testedVersion, abilities: expect.arrayContaining(["ask"]) },
    { installed: false, problem: expect.stringContaining("npm install -g @google/gemini-cli") },
    { installed: true, version: null, problem: null },
    { installed: false, problem: expect.stringContaining("didn't load") },
  ])
})

test("a prompt isn't called queued when its turn asks before the agent has written its transcript", async () => {
  const box = await testSandbox()
  const prompt = scripted(box, shell("touch made"))
  let writtenAt = Infinity
  void box.model.request(prompt).then(() => (writtenAt = Date.now() + 1500))
  const unlessLate = <A, E>(path: string, read: Effect.Effect<A, E>) =>
    Effect.suspend(() =>
      path.includes("/.claude/projects/") && Date.now() < writtenAt ? Effect.succeed(undefined) : read,
    )
  const late = Effect.map(FileReader, (files) =>
    FileReader.of({
      ...files,
      stat: (path) => unlessLate(path, files.stat(path)),
      read: (path, ...rest) => unlessLate(path, files.read(path, ...rest)),
    }),
  )
  const spawn = Effect.flatMap(Workers, ({ spawn }) => spawn({ prompt, headless: true, ask: true, worktree: false }))
  const layer = layerIn(box, Layer.provide(Layer.effect(FileReader, late), layerFileReader))
  expect((await Effect.runPromise(Effect.provide(spawn, layer))).delivery).toBe("recorded")
})

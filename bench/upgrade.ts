// Starts workers and a backlog with the last release, and goes on with them in today's muster.
import { existsSync, mkdtempSync, rmSync } from "node:fs"
import {
  AGENTS,
  eventually,
  Gate,
  hold,
  inSandbox,
  type Sandbox,
  say,
  scripted,
  succeeded,
} from "../e2e/support/index.ts"
import { startPostgres } from "../e2e/support/postgres.ts"
import { report } from "./support/index.ts"
import { buildRelease, leaveBacklog, RELEASE, STATES } from "./support/released.ts"

const folder = mkdtempSync("/tmp/muster-released-")
process.on("exit", () => rmSync(folder, { recursive: true, force: true }))
const released = buildRelease(folder)

await inSandbox(async (box) => {
  const old = async (...args: Array<string>): Promise<string> =>
    succeeded(await box.run("node", released, ...args)).stdout
  const today = async (...args: Array<string>): Promise<string> => succeeded(await box.muster(...args)).stdout
  const gate = new Gate()
  const names = AGENTS.flatMap((agent) => [agent, `${agent}-headless`])
  for (const name of names) {
    const [agent = "", headless] = name.split("-")
    await old(
      "spawn",
      scripted(box, hold(gate), say("Done.")),
      "--name",
      name,
      "--agent",
      agent,
      "--trust",
      ...(headless ? ["--headless"] : []),
    )
    await old("send", name, `queued for ${name}`)
  }
  await old("usage")
  gate.release()

  const faults: Array<string> = []
  for (const name of names) {
    await today("wait", name, "--timeout", "120")
    if (!(await today("send", name, "and now", "--wait")).includes("Reply to: and now"))
      faults.push(`${name} gave no reply`)
    if (box.model.turns((request) => request.prompt === `queued for ${name}`).length !== 1)
      faults.push(`${name}'s queued message`)
    if (!(await today("search", `"queued for ${name}"`)).includes(name)) faults.push(`${name} isn't in the index`)
    box.write(`${(await today("path", name)).trim()}/${name}.txt`, "work\n")
    await today("merge", name, "--commit")
    if (!existsSync(`${box.project}/${name}.txt`)) faults.push(`${name}'s work wasn't merged`)
  }
  for (const fault of faults) console.error(fault)
  report(`faults with ${names.length} workers that ${RELEASE.name} left busy`, faults.length, "", { atMost: 0 })
})

/** The release's run stays alive through the upgrade, and must merge nothing more. */
async function finishBacklog(box: Sandbox, store: string, remote?: string): Promise<void> {
  const onTarget = async (): Promise<ReadonlyArray<string>> =>
    (await box.git("--git-dir", remote ?? ".git", "ls-tree", "--name-only", "main")).split("\n")
  const { run, midTurn } = await leaveBacklog(box, released)
  const listed = async (): Promise<ReadonlyArray<Record<string, string>>> =>
    succeeded(await box.muster("task", "ls", "--all", "--json")).json.tasks
  const faults = (await listed()).flatMap(({ name, state }) => (name === state ? [] : `${name} opened as ${state}`))
  midTurn.release()
  succeeded(await box.muster("wait", "running"))
  await eventually(() => /version/.test(run.stderr()))
  await run.stop("SIGKILL")
  if ((await onTarget()).includes("running")) faults.push(`${RELEASE.name} merged past the gate`)

  succeeded(await box.muster("task", "retry", "failed", "cancelled", "waiting", "limited"))
  succeeded(await box.muster("merge", "review", ...(remote ? ["--push"] : [])))
  const { code, stdout } = await box.muster("task", "run", "--timeout", "240")
  if (code !== 0) faults.push(stdout)
  const files = await onTarget()
  faults.push(...STATES.flatMap((name) => (files.includes(name) ? [] : `${name} isn't on the target`)))
  for (const fault of faults) console.error(fault)
  report(`faults with a run that ${RELEASE.name} began, on ${store}`, faults.length, "", { atMost: 0 })
}

await inSandbox((box) => finishBacklog(box, "SQLite"))

const postgres = await startPostgres()
await inSandbox(
  async (box) => {
    const remote = `${box.root}/shop.git`
    await box.git("clone", "--bare", ".", remote)
    await box.git("remote", "add", "origin", remote)
    await finishBacklog(box, "PostgreSQL", remote)
  },
  { config: { tasks: { database: postgres.database() } } },
).finally(postgres.dispose)

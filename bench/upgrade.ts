// Builds 0.1.0 from this repository's history, starts workers with it, and goes on with them in today's muster.
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { AGENTS, Gate, hold, inSandbox, say, scripted, succeeded } from "../e2e/support/index.ts"
import { REPOSITORY } from "../e2e/support/sandbox.ts"
import { report } from "./support/index.ts"

const RELEASE = "3d51722"

function build(folder: string): string {
  mkdirSync(`${folder}/node_modules/@muster`, { recursive: true })
  execFileSync("tar", ["-x", "-C", folder], {
    input: execFileSync("git", ["archive", RELEASE], { cwd: REPOSITORY, maxBuffer: 2 ** 28 }),
  })
  for (const name of readdirSync(`${REPOSITORY}node_modules`).filter((name) => name !== "@muster"))
    symlinkSync(`${REPOSITORY}node_modules/${name}`, `${folder}/node_modules/${name}`)
  for (const name of readdirSync(`${folder}/packages`))
    symlinkSync(`${folder}/packages/${name}`, `${folder}/node_modules/@muster/${name}`)
  execFileSync(process.execPath, ["scripts/build.mjs", "cli"], { cwd: folder, stdio: "ignore" })
  return `${folder}/dist/cli/muster.js`
}

await inSandbox(async (box) => {
  const released = build(`${box.root}/released`)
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
  report(`faults with ${names.length} workers that 0.1.0 left busy`, faults.length, "", { atMost: 0 })
})

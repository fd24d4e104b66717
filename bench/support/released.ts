// The last release, built from this repository's history, and a backlog that it leaves with a task in every state.
import { execFileSync } from "node:child_process"
import { mkdirSync } from "node:fs"
import { writingTask } from "../../e2e/support/backlog.ts"
import {
  eventually,
  fail,
  Gate,
  hold,
  type Sandbox,
  say,
  shell,
  succeeded,
  usageLimit,
} from "../../e2e/support/index.ts"
import { REPOSITORY } from "../../e2e/support/sandbox.ts"

export const RELEASE = { name: "0.2.0", commit: "e61bba2" }

/** Gives its executable. `$MUSTER_RELEASED` names one that is built already. */
export function buildRelease(folder: string): string {
  if (process.env.MUSTER_RELEASED) return process.env.MUSTER_RELEASED
  mkdirSync(folder, { recursive: true })
  const input = execFileSync("git", ["archive", RELEASE.commit], { cwd: REPOSITORY, maxBuffer: 2 ** 28 })
  execFileSync("tar", ["-x", "-C", folder], { input })
  execFileSync("npm", ["ci", "--ignore-scripts"], { cwd: folder, stdio: "ignore" })
  execFileSync(process.execPath, ["scripts/build.mjs", "cli"], { cwd: folder, stdio: "ignore" })
  return `${folder}/dist/cli/muster.js`
}

export const STATES = ["merged", "review", "failed", "cancelled", "waiting", "running", "queued", "limited"]

interface Left {
  /** The release's run, which is still at work. */
  readonly run: ReturnType<Sandbox["start"]>
  /** Lets the turn of the running task end. */
  readonly midTurn: Gate
}

/** Each task is named after its state, and writes a file of that name. From then on every model does its job. */
export async function leaveBacklog(box: Sandbox, released: string): Promise<Left> {
  const old = async (...args: Array<string>): ReturnType<Sandbox["run"]> =>
    succeeded(await box.run("node", released, ...args))
  const midTurn = new Gate()
  let isLeft = false
  for (const name of STATES)
    box.model.on(
      ({ kind, history }) => kind === "turn" && history[0]?.startsWith(`Write ${name}.`) === true,
      ({ prompt }) => {
        const work = shell(`echo done > ${name}`)
        if (/COMPLETED/.test(prompt)) return [work, say(`Write ${name}\nCOMPLETED`)]
        if (name === "failed") return [fail(400, "Bad request")]
        if (name === "waiting") return [hold(new Gate())]
        if (name === "limited" && !isLeft) return [usageLimit(Date.now() + 3_600_000)]
        return name === "running" ? [hold(midTurn), work] : [work]
      },
    )
  const tasks = STATES.map((name) =>
    writingTask(name, `Write ${name}.`, name === "limited" ? "codex" : "claude", {
      headless: true,
      check: `test -s ${name}`,
      autoMerge: name !== "review",
      after: name === "queued" ? ["running"] : [],
    }),
  )
  await old("task", "add", "--file", box.write(`${box.root}/tasks.yml`, JSON.stringify({ tasks })))
  await old("task", "cancel", "cancelled")
  const run = box.start("node", released, "task", "run", "--jobs", "8", "--follow")
  await eventually(() => box.model.turns("Write waiting.").length > 0)
  await old("interrupt", "waiting")
  await midTurn.reached
  await eventually(async () => {
    const listed: ReadonlyArray<Record<string, string>> = (await old("task", "ls", "--json")).json.tasks
    return listed.every(({ name, state }) => name === state)
  })
  isLeft = true
  return { run, midTurn }
}

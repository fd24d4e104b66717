// 30 issues with dependencies (`--issues=N`, `--seed=N`) go to a protected main on a real Gitea, through failed statuses,
// review comments, 20 kills (`--kills=N`) and 10 crashes of the forge (`--outages=N`). The forge and git are the judges.
import { setTimeout as pause } from "node:timers/promises"
import { Effect, Random } from "effect"
import type { Json } from "../e2e/support/forgeHand.ts"
import { startGitea } from "../e2e/support/gitea.ts"
import { cloneInto, SHELL_BACKLOG } from "../e2e/support/hostedBacklog.ts"
import { eventually, inSandbox, type Sandbox, succeeded } from "../e2e/support/index.ts"
import { numberOption, report } from "./support/index.ts"

const [total, kills, outages] = [numberOption("issues", 30), numberOption("kills", 20), numberOption("outages", 10)]
const PATIENCE_MS = 20 * 60_000
const random = Random.make(numberOption("seed", 1))
const below = (limit: number): number => Effect.runSync(random.nextIntBetween(0, limit))

const issues = Array.from({ length: total }, (_, at) => ({
  number: at + 1,
  after: [...new Set(Array.from({ length: at === 0 ? 0 : below(3) }, () => below(at) + 1))],
  failsOnce: below(3) === 0,
  getsComment: below(3) === 0,
}))
const faults = Effect.runSync(
  random.shuffle([...Array<string>(kills).fill("kill"), ...Array<string>(outages).fill("outage")]),
)

const gitea = await startGitea()
const hand = await gitea.repository("shop")
const { act, path } = hand

const listAll = async (what: string): Promise<Array<Json>> => {
  const all: Array<Json> = []
  for (let page = 1; all.length === (page - 1) * 50; page++)
    all.push(...(await gitea.rest("writer", "GET", `${path}/${what}&limit=50&page=${page}`)))
  return all
}
const issueOf = ({ body }: Json): number => Number(/^Closes #(\d+)$/m.exec(body)?.[1])

const judged = new Set<string>()
const counts = { merged: 0, failed: 0, comments: 0 }

/** CI and a reviewer, who judge each head by its files. */
async function judge(): Promise<void> {
  const pulls = await listAll("pulls?state=all")
  counts.merged = pulls.filter(({ merged }) => merged).length
  for (const pull of pulls.filter(({ state, head }) => state === "open" && !judged.has(head.sha))) {
    const [{ sha }, issue] = [pull.head, issues[issueOf(pull) - 1]]
    const { tree } = await gitea.rest("writer", "GET", `${path}/git/trees/${sha}`)
    const lacks = (file: string): boolean => !tree.some((entry: Json) => entry.path === `${file}-${issue?.number}`)
    if (issue?.failsOnce && lacks("mended")) {
      await act.report(sha, "ci", "failed", `$ echo yes > mended-${issue.number}`)
      counts.failed++
    } else if (issue?.getsComment && lacks("renamed")) {
      const lines = [{ file: `done-${issue.number}`, line: 1, body: `$ echo yes > renamed-${issue.number}` }]
      await act.review("self", pull.number, { verdict: "comment", body: "", lines })
      counts.comments++
    } else await act.report(sha, "ci", "passed")
    judged.add(sha)
  }
}

const kill = (pids: ReadonlyArray<number>): void => {
  for (const pid of pids) {
    try {
      process.kill(pid, "SIGKILL")
    } catch {
      // It ended by itself.
    }
  }
}

async function runThroughFaults(box: Sandbox): Promise<void> {
  const startRun = (): ReturnType<Sandbox["startMuster"]> => box.startMuster("task", "run", "--json")
  let run = startRun()
  const hasEnded = (): boolean => run.child.exitCode !== null
  let made = 0
  for (const fault of faults) {
    await eventually(() => hasEnded() || counts.merged >= (made * total * 0.8) / faults.length - 1, PATIENCE_MS)
    await pause(500 + below(4000))
    if (hasEnded()) break
    if (fault === "outage") {
      await gitea.stop()
      await pause(below(3000))
      await gitea.start()
    } else {
      kill(below(4) === 0 ? box.processes() : [run.child.pid ?? NaN])
      await run.exited
      run = startRun()
    }
    made++
  }
  const { code, stderr } = await run.exited
  if (code !== 0) console.error(stderr)
  report("faults not made", faults.length - made, "", { atMost: 0 })
  report("exit code of the last run", code ?? -1, "", { atMost: 0 })
}

async function judgeTheEnd(box: Sandbox): Promise<void> {
  const { tasks } = succeeded(await box.muster("task", "ls", "--all", "--json")).json
  for (const { name, state, error, detail } of tasks)
    if (state !== "merged") console.error(`${name} is ${state}: ${error ?? detail}`)
  const [pulls, onForge] = [await listAll("pulls?state=all"), await listAll("issues?state=all&type=issues")]
  const { id } = await act.tipOf("main")
  const line = (await hand.git("rev-list", "--first-parent", "--reverse", id)).split("\n")
  const files = (await hand.git("ls-tree", "--name-only", id)).split("\n")
  const pullsOf = (number: number): Array<Json> => pulls.filter((pull) => issueOf(pull) === number)
  // A Gitea that crashes in a merge may move the branch and not note that with the pull request, so git is asked.
  const adders = await Promise.all(
    issues.map(({ number }) => hand.git("log", "--format=%H", "--diff-filter=A", id, "--", `done-${number}`)),
  )
  const placeOf = (number: number): number => line.indexOf(adders[number - 1] ?? "")
  const count = (
    label: string,
    isWrong: (issue: (typeof issues)[number], found: Json, task: Json) => boolean,
  ): void => {
    const wrong = issues.filter((issue) =>
      isWrong(
        issue,
        onForge.find(({ number }) => number === issue.number),
        tasks.find((task: Json) => task.issue.number === issue.number),
      ),
    )
    if (wrong.length > 0) console.error(`${label}: ${wrong.map(({ number }) => number).join(" ")}`)
    report(label, wrong.length, "", { atMost: 0 })
  }
  report("failed statuses", counts.failed)
  report("review comments", counts.comments)
  count("issues without exactly one pull request", ({ number }) => pullsOf(number).length !== 1)
  count("pull requests left open", ({ number }) => pullsOf(number).some(({ state }) => state === "open"))
  count("issues without exactly one comment", (_, { comments }) => comments !== 1)
  count("issues left open", (_, { state }) => state !== "closed")
  count(
    "tasks not listed with their merge",
    ({ number }, _, task) => task?.commit !== line[placeOf(number)] || !task?.commit,
  )
  count("issues merged before a dependency", ({ number, after }) => after.some((one) => placeOf(one) > placeOf(number)))
  count("issues whose work or mends are not on main", ({ number, failsOnce, getsComment }) =>
    ["done", failsOnce && "mended", getsComment && "renamed"].some(
      (file) => file && !files.includes(`${file}-${number}`),
    ),
  )
  report("commits on main beyond one for each issue", Math.abs(line.length - 1 - total), "", { atMost: 0 })
  report("worktrees left", (await box.git("worktree", "list")).split("\n").length - 1, "", { atMost: 0 })
  report("branches left", (await box.git("branch")).split("\n").length - 1, "", { atMost: 0 })
}

let isJudging = true
try {
  await act.protect({ checks: ["ci"] })
  for (const { number, after } of issues) {
    const needs = after.map((one) => `test -s done-${one} && `).join("")
    await act.openIssue("writer", `Part ${number}`, `$ ${needs}echo yes > done-${number}`)
    await act.label(number, "agent")
    for (const blocker of after) await act.block(number, blocker)
  }
  const config = { ...SHELL_BACKLOG, ...gitea.config, tasks: { ...SHELL_BACKLOG.tasks, poll_seconds: 3 } }
  await inSandbox(
    async (box) => {
      await cloneInto(box, hand)
      const options = ["--pr", "--auto-merge", "--strategy", "squash", "--check", "test -s README.md"]
      succeeded(await box.muster("task", "add", "--label", "agent", ...options))
      const began = performance.now()
      void (async () => {
        // It meets the outages too.
        while (isJudging) await Promise.allSettled([judge(), pause(2000)])
      })()
      await runThroughFaults(box)
      report(`${total} issues`, (performance.now() - began) / 1000, "s")
      await judgeTheEnd(box)
    },
    { env: gitea.envOf("writer"), config },
  )
} finally {
  isJudging = false
  await gitea.dispose()
}

// Claude Code's terminal goes on by itself about 100 s after a usage limit's reset. muster must not double that.
import { setTimeout as pause } from "node:timers/promises"
import { SUBSCRIPTION, writingTask } from "../e2e/support/backlog.ts"
import {
  eventually,
  inSandbox,
  type ModelRequest,
  say,
  shell,
  spawnWorker,
  succeeded,
  usageLimit,
} from "../e2e/support/index.ts"
import { report } from "./support/index.ts"

/** Past the five minutes after which muster would continue a worker itself. */
const WATCH_MS = 6 * 60_000

const [JOB, TASK, QUEUED] = ["Big job", "Big task", "Then this"]
/** What Claude Code 2.1 says to the model as it goes on. */
const OWN_WORDS = "usage limit has reset. Continue the task"

const isAbout =
  (job: string) =>
  ({ kind, history }: ModelRequest): boolean =>
    kind === "turn" && history.some((text) => text.includes(job))

await inSandbox(
  async (box) => {
    const reset = Math.ceil(Date.now() / 1000) * 1000 + 60_000
    const limitedOr = (step: ReturnType<typeof say>) => () => [Date.now() < reset ? usageLimit(reset) : step]
    box.model.on(isAbout(JOB), limitedOr(say("Done.")))
    box.model.on(isAbout(TASK), limitedOr(shell("echo done > file")))

    const worker = await spawnWorker(box, "claude", JOB)
    await eventually(async () => (await worker.status()).limit)
    succeeded(await worker.run("send", QUEUED))
    const tasks = [writingTask("big", TASK, "claude", { check: "test -s file", sandbox: false, reviewer: "none" })]
    succeeded(await box.with({ input: JSON.stringify({ tasks }) }).muster("task", "add", "--file", "-"))
    const run = box.startMuster("task", "run")
    await pause(reset + WATCH_MS - Date.now())

    const promptsOf = (job: string): ReadonlyArray<string> => box.model.turns(isAbout(job)).map(({ prompt }) => prompt)
    const expected = [
      [JOB, [JOB, OWN_WORDS, QUEUED]],
      [TASK, [TASK, OWN_WORDS]],
    ] as const
    for (const [job, patterns] of expected) {
      const prompts = promptsOf(job)
      console.log(`${job}: ${JSON.stringify(prompts)}`)
      const wrong = prompts.filter((prompt, at) => !prompt.match(patterns[at] ?? /(?!)/)).length
      report(
        `${job}: turns doubled, missing or out of order`,
        wrong + Math.max(0, patterns.length - prompts.length),
        "",
        { atMost: 0 },
      )
    }
    report("exit code of the task's run", (await run.exited).code ?? 1, "", { atMost: 0 })
  },
  { env: SUBSCRIPTION, config: { limits: { auto_continue: true } } },
)

// What containing adds to a turn of each agent, and to a merge with its check.
import { AGENTS, inSandbox, succeeded } from "../e2e/support/index.ts"
import { MUSTER, numberOption, report, reportMeasurement, sideBySide } from "./support/index.ts"

const rounds = numberOption("rounds", 9)

await inSandbox(async (box) => {
  /** The model is served by this process, so a turn can't be waited for in a blocking call. */
  const timed = async (...args: Array<string>): Promise<number> => {
    const began = performance.now()
    succeeded(await box.muster(...args))
    return performance.now() - began
  }
  const ways = ["--no-sandbox", "--sandbox"]
  for (const agent of AGENTS) {
    for (const way of ways)
      await timed("spawn", "Hello", "--agent", agent, "--name", `${agent}${way}`, "--headless", way, "--wait")
    const added: Array<number> = []
    for (let round = 0; round < rounds; round++) {
      const plain = await timed("send", `${agent}--no-sandbox`, `Turn ${round}`, "--wait")
      added.push((await timed("send", `${agent}--sandbox`, `Turn ${round}`, "--wait")) - plain)
    }
    report(`added to a turn of ${agent}`, added.sort((a, b) => a - b)[rounds >> 1] ?? NaN, "ms", { atMost: 500 })
  }

  // It tries a check just as a merge does, in a worktree that it makes for that.
  succeeded(await box.muster("config", "set", "worktrees.check", "true"))
  const tryCheck = (enabled: string): Parameters<typeof sideBySide>[0][number] => ({
    cwd: box.project,
    env: { ...box.env, MUSTER_SANDBOX_ENABLED: enabled },
    args: [MUSTER, "init"],
  })
  const [plain, contained] = await sideBySide([tryCheck("false"), tryCheck("true")], rounds)
  reportMeasurement("a check", plain)
  reportMeasurement("a contained check", contained)
  report("added to a check, with the making of its worktree", contained.wallMs - plain.wallMs, "ms", { atMost: 500 })
})

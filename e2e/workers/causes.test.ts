import { FailureCause } from "@muster/contracts"
import { Workers } from "@muster/core"
import { Effect } from "effect"
import { test } from "vitest"
import { MORE_AGENTS } from "../support/agents.ts"
import { fail, scripted } from "../support/index.ts"
import { layerIn } from "../support/layers.ts"
import { describeWithTmux, sharedSandbox } from "../support/suite.ts"

// The conformance suite shows a cause in every mode. Most of the time here is the agents' own pauses between retries.
describeWithTmux("a failed turn", async () => {
  const box = await sharedSandbox({ agents: MORE_AGENTS, codexModel: null })

  test.concurrent.for([
    { agent: "claude", headless: true, ask: true },
    { agent: "codex", headless: true },
    { agent: "copilot", headless: true, ask: true },
    // It compacts a conversation that is too long, and goes on.
    { agent: "opencode", except: { context: "completed" } },
    // It doesn't tell an answer that was blocked from one that was empty.
    { agent: "gemini", model: "gemini-2.5-flash", except: { refusal: "other" } },
  ])("of $agent has its cause", async ({ except, ...request }, { expect }) => {
    const causes = Effect.gen(function* () {
      const workers = yield* Workers
      const { worker } = yield* workers.spawn({ ...request, worktree: false })
      return yield* Effect.forEach(FailureCause.literals, (cause) =>
        Effect.map(
          workers.send(worker.id, scripted(box, fail(cause)), { wait: true }),
          ({ reply }) => reply?.cause ?? reply?.outcome,
        ),
      )
    })
    expect(await Effect.runPromise(Effect.provide(causes, layerIn(box)))).toEqual(
      FailureCause.literals.map((cause) => except?.[cause] ?? cause),
    )
  })
})

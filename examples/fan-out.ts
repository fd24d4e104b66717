// Three workers look at the project from three sides, and a fourth reviews what they found. Run it in a project.
import type { AgentName } from "agent-muster/contracts"
import { type SpawnError, Workers } from "agent-muster/core"
import { layerMuster } from "agent-muster/node"
import { Console, Effect } from "effect"

/** One question to a worker of its own, which is closed however the question ends. */
const ask = (agent: AgentName, prompt: string): Effect.Effect<string, SpawnError | Error, Workers> =>
  Effect.flatMap(Workers, (workers) =>
    Effect.acquireUseRelease(
      workers.spawn({ agent, headless: true, worktree: false }),
      ({ worker }) =>
        Effect.flatMap(workers.send(worker.id, prompt, { wait: true, timeout: "20 minutes" }), ({ reply }) =>
          reply?.outcome === "completed"
            ? Effect.succeed(reply.text)
            : Effect.fail(new Error(`${worker.name} did not finish: ${reply?.text ?? "it timed out"}`)),
        ),
      ({ worker }) => Effect.ignoreLogged(workers.close(worker.id, { force: true })),
    ),
  )

const program = Effect.gen(function* () {
  const findings = yield* Effect.forEach(
    ["correctness", "security", "speed"],
    (side) => ask("claude", `Name this project's worst problem of ${side}. Change nothing.`),
    { concurrency: "unbounded" },
  )
  yield* Console.log(yield* ask("codex", `Check these findings, and rank them:\n\n${findings.join("\n\n")}`))
})

await Effect.runPromise(Effect.provide(program, layerMuster()))

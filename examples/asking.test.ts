// A worker that asks, with an ACP agent of the host's own, tested in memory.
import { acpAgent, Workers } from "agent-muster/core"
import { layerMusterMemory, say, ScriptedAgents, shell } from "agent-muster/testing"
import { Effect } from "effect"
import { expect, test } from "vitest"

const mine = acpAgent({ name: "mine", program: "my-agent --acp" })

for (const agent of ["mine", "claude", "codex"])
  test(`${agent} waits for approval, and then goes on`, () =>
    Effect.gen(function* () {
      const workers = yield* Workers
      yield* (yield* ScriptedAgents).on("deploy", [shell("./deploy", { approval: true }), say("Deployed.")])
      const { worker } = yield* workers.spawn({ agent, prompt: "deploy", headless: true, ask: true }, { wait: true })
      expect(worker.waitingFor?.summary).toContain("./deploy")
      yield* workers.approve(worker.id)
      expect((yield* workers.wait([worker.id])).replies[worker.id]?.text).toBe("Deployed.")
    }).pipe(Effect.provide(layerMusterMemory({ agents: [mine] })), Effect.runPromise))

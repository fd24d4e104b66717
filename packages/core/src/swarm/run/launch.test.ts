import { Effect, Layer } from "effect"
import { describe, expect, it } from "vitest"
import { layerAgents } from "../../agents/Agents.ts"
import { codex } from "../../agents/codex/agent.ts"
import { layerMusterMemory, MemoryMachine, type MusterMemoryOptions } from "../../testing/index.ts"
import { SwarmCommand } from "../needs.ts"
import { restoreSwarm, startSwarm } from "../start.ts"

const start = startSwarm({ prompt: "Go" })

/** The answer or the error of a swarm whose one instance has these keys. */
const outcome = (keys: string, { files, env }: MusterMemoryOptions, run = start) => {
  const file = `{version: 1, swarm: {name: T, main: solo, instances: {solo: {description: S, ${keys}}}}}`
  return Effect.flatMap(MemoryMachine, ({ install }) => install("muster", () => Effect.never)).pipe(
    Effect.zipRight(run),
    Effect.match({ onSuccess: ({ answer }) => answer?.text, onFailure: String }),
    Effect.provide([
      layerMusterMemory({ env, files: { "claude-swarm.yml": file, ...files } }),
      Layer.succeed(SwarmCommand, { program: "muster", args: ["swarm"] }),
    ]),
    Effect.runPromise,
  )
}

describe("an instance with deny rules", () => {
  const [RULES, OFF, USER] = ["disallowed_tools: [Bash]", '{"disableAllHooks":true}', "/home/dev/.claude/settings.json"]

  it.each([
    [USER, OFF],
    ["/home/dev/shop/.claude/settings.json", `\ufeff${OFF}\r\n`],
    ["/home/dev/shop/.claude/settings.local.json", OFF],
    [USER, '{"env":{"CLAUDE_CODE_SIMPLE":"1"}}'],
    ["/etc/claude-code/managed-settings.json", OFF],
    ["/etc/claude-code/managed-settings.d/10-hooks.json", '{"allowManagedHooksOnly":true}'],
  ])("doesn't start where %s turns hooks off, while one without rules does", async (path, text) => {
    const files = { [path]: text }
    expect(await outcome(RULES, { files })).toContain(`in ${path} turns hooks off`)
    expect(await outcome("", { files })).toBe("Reply to: Go")
  })

  it("doesn't start where the environment turns hooks off", async () => {
    expect(await outcome(RULES, { env: { CLAUDE_CODE_SAFE_MODE: "true" } })).toMatch(/solo can't start.*SAFE_MODE/)
  })

  it("starts where the project turns hooks on again", async () => {
    const files = { [USER]: OFF, ".claude/settings.local.json": '{"disableAllHooks":false}' }
    expect(await outcome(RULES, { files })).toBe("Reply to: Go")
  })
})

it("an agent that lacks the ability is refused, in a file and in a run that is restored", async () => {
  const unable = layerAgents([{ ...codex, swarm: undefined }])
  expect(await outcome("provider: codex", {}, Effect.provide(start, unable))).toMatch(/:1: .*runs in swarms: claude/)
  const restore = Effect.flatMap(start, ({ id }) => Effect.provide(restoreSwarm(id, { prompt: "On" }), unable))
  expect(await outcome("provider: codex", {}, restore)).toMatch(/InvalidInputError: Codex can't run in a swarm/)
})

import type { FileSystem } from "@effect/platform"
import type { EventLogError, WorkerNotFoundError } from "@muster/contracts"
import { Context, Effect, Layer } from "effect"
import { type Agents, allAgents } from "../../agents/Agents.ts"
import { isSameProcess } from "../../processes/ownership.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { dependencies } from "../../tracing.ts"
import { MemoryMachine } from "../MemoryMachine.ts"
import { matches, type ModelRequest, type RequestMatcher } from "../script/request.ts"
import type { Call, Computed } from "../script/steps.ts"
import { doubleOf } from "./doubles.ts"
import { runAgent, type World } from "./program.ts"
import type { AgentStep } from "./turn.ts"

/** Directs the in-memory Claude Code, Codex and ACP agents. A prompt with no script gets `defaultReply`. */
export class ScriptedAgents extends Context.Tag("muster/ScriptedAgents")<
  ScriptedAgents,
  {
    /** Scripts every turn that matches. Of several scripts that match, the latest wins. */
    readonly on: (matcher: RequestMatcher, script: Computed<ReadonlyArray<AgentStep>>) => Effect.Effect<void>
    /** One request for each time that a matching prompt reached an agent, oldest first. */
    readonly turns: (matcher?: RequestMatcher) => Effect.Effect<ReadonlyArray<ModelRequest>>
    /** Kills a worker's agent and its pane, as SIGKILL would. muster finds out when it next looks. */
    readonly crash: (worker: string) => Effect.Effect<void, WorkerNotFoundError | EventLogError>
  }
>() {}

export interface ScriptedAgentsOptions {
  /** False: an agent asks whether to trust each folder in which none has run. Default: true. */
  readonly trusted?: boolean
  /** Stands in for the agents' tools, and may write to the in-memory files. Default: each call gives `ok`. */
  readonly tools?: (call: Call, cwd: string) => Effect.Effect<string, never, FileSystem.FileSystem>
}

type Needs = Agents | MemoryMachine | SessionRegistry | FileSystem.FileSystem | FileReader

const make = Effect.fnUntraced(function* ({
  trusted = true,
  tools = () => Effect.succeed("ok"),
}: ScriptedAgentsOptions) {
  const machine = yield* MemoryMachine
  const registry = yield* SessionRegistry
  // Without the layer's scope: what an agent holds ends with its process.
  const context = yield* dependencies<Needs>()
  const scripts: Array<readonly [RequestMatcher, Computed<ReadonlyArray<AgentStep>>]> = []
  const requests: Array<ModelRequest> = []
  const histories = new Map<string, Array<string>>()
  const trustedFolders = new Set<string>()
  let ids = 0

  const world: World = {
    scriptFor: (request) => {
      requests.push(request)
      const [, script = []] = scripts.findLast(([matcher]) => matches(matcher, request)) ?? []
      return typeof script === "function" ? script(request) : script
    },
    resultOf: (call, cwd) => Effect.map(Effect.provide(tools(call, cwd), context), (text) => ({ text })),
    trusts: (cwd) => trusted || trustedFolders.has(cwd),
    trust: (cwd) => void trustedFolders.add(cwd),
    historyOf: (sessionId) => {
      const history = histories.get(sessionId) ?? []
      histories.set(sessionId, history)
      return history
    },
    nextId: () => `${(++ids).toString(16).padStart(8, "0")}-0000-7000-8000-000000000000`,
  }
  for (const agent of yield* allAgents) {
    const [double, [command = ""]] = [doubleOf(agent), (agent.program ?? agent.name).split(" ")]
    if (double)
      yield* machine.install(command, (self) => Effect.provide(runAgent(agent.name, double, world, self), context))
  }

  return ScriptedAgents.of({
    on: (matcher, script) => Effect.sync(() => void scripts.push([matcher, script])),
    turns: (matcher = "") => Effect.sync(() => requests.filter((request) => matches(matcher, request))),
    crash: Effect.fnUntraced(function* (worker) {
      const { process: leader } = yield* registry.resolve(worker)
      const isAlive =
        leader !== null && (yield* machine.processes).some(({ identity }) => isSameProcess(identity, leader))
      if (isAlive) yield* machine.killGroup(leader.pid)
    }),
  })
})

/** Installs `claude`, `codex` and each ACP agent on the in-memory machine. */
export const layerScriptedAgents = (options: ScriptedAgentsOptions = {}): Layer.Layer<ScriptedAgents, never, Needs> =>
  Layer.effect(ScriptedAgents, make(options))

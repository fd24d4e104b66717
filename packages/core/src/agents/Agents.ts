import type { Path } from "@effect/platform"
import { type AgentName, InvalidInputError, type SettingsError } from "@muster/contracts"
import { Array, Context, Effect, Layer } from "effect"
import { Settings } from "../settings/Settings.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import type { Agent } from "./Agent.ts"
import { BUILT_IN } from "./builtIn.ts"

export interface AgentsService {
  /** Those that this process can use. */
  readonly all: Effect.Effect<ReadonlyArray<Agent>>
  /** The failure says why this process lacks the agent. */
  readonly get: (name: AgentName) => Effect.Effect<Agent, InvalidInputError>
}

const withBuiltIn = (added: ReadonlyArray<Agent>): AgentsService => {
  const all = Array.fromIterable(new Map([...BUILT_IN, ...added].map((agent) => [agent.name, agent])).values())
  const known = all.map(({ name }) => name).join(", ")
  return {
    all: Effect.succeed(all),
    get: (name) =>
      Effect.mapError(
        Array.findFirst(all, (agent) => agent.name === name),
        () =>
          new InvalidInputError({
            message: `There is no agent "${name}" here, only ${known}. The setting agents.${name} adds one.`,
          }),
      ),
  }
}

/** The agents that muster can read and run. No layer has to provide it: without one, they are the built-in ones. */
export class Agents extends Context.Reference<Agents>()("muster/Agents", {
  defaultValue: (): AgentsService => withBuiltIn([]),
}) {}

/** The built-in agents and these. One that has a built-in agent's name takes its place. */
export const layerAgents = (added: ReadonlyArray<Agent> = []): Layer.Layer<never> =>
  Layer.sync(Agents, () => withBuiltIn(added))

export const allAgents: Effect.Effect<ReadonlyArray<Agent>> = Effect.flatMap(Agents, ({ all }) => all)

export const agentNamed = (name: AgentName): Effect.Effect<Agent, InvalidInputError> =>
  Effect.flatMap(Agents, ({ get }) => get(name))

/** The agent's own folder, absolute: from the settings, else from its variable, else its default. It may not exist. */
export const agentHome = ({ name, home }: Agent): Effect.Effect<string, SettingsError, Settings | Host | Path.Path> =>
  Effect.gen(function* () {
    const { homes } = yield* (yield* Settings).current
    const { env } = yield* Host
    return (yield* makeResolvePath)(homes[name] || (home.variable && env[home.variable]) || home.fallback)
  })

import type { Path } from "@effect/platform"
import {
  type AgentName,
  type AgentSummary,
  InvalidInputError,
  type ProcessIdentity,
  type SettingsError,
  type SettingsValues,
} from "@muster/contracts"
import { Context, Effect, Layer } from "effect"
import { didYouMean } from "../nearest.ts"
import { Settings } from "../settings/Settings.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import type { Ownership } from "../system/ProcessTracker.ts"
import { elapsedMs } from "../time.ts"
import { dependencies } from "../tracing.ts"
import type { Agent } from "./Agent.ts"
import { BUILT_IN } from "./builtIn.ts"
import { WIRES } from "./wires.ts"

export interface AgentsService {
  /** Those that this process can use. */
  readonly all: Effect.Effect<ReadonlyArray<Agent>>
  /** The failure says why this process lacks the agent. */
  readonly get: (name: AgentName) => Effect.Effect<Agent, InvalidInputError>
}

/** Agents by name, each as the way to get it, since one from the settings is loaded only when it is needed. */
type Table = ReadonlyMap<AgentName, Effect.Effect<Agent, InvalidInputError>>

const tableOf = (agents: ReadonlyArray<Agent>): Table =>
  new Map(agents.map((agent) => [agent.name, Effect.succeed(agent)]))

const lookUp = (table: Table, name: AgentName): Effect.Effect<Agent, InvalidInputError> => {
  const found = table.get(name)
  if (found !== undefined) return found
  const names = [...table.keys()]
  const hint = didYouMean(name, names) || ` The setting agents.${name}.module or agents.${name}.acp adds one.`
  return new InvalidInputError({
    message: `There is no agent ${JSON.stringify(name)} here, only ${names.join(", ")}.${hint}`,
  })
}

const serviceOf = (table: Table): AgentsService => ({
  all: Effect.allSuccesses([...table.values()]),
  get: (name) => lookUp(table, name),
})

/** The agents that muster can read and run. */
export class Agents extends Context.Tag("muster/Agents")<Agents, AgentsService>() {}

/** The built-in agents and these. One that has a built-in agent's name takes its place. */
export const layerAgents = (added: ReadonlyArray<Agent> = []): Layer.Layer<Agents> =>
  Layer.sync(Agents, () => serviceOf(tableOf([...BUILT_IN, ...added])))

/** Makes the agent that the setting `agents.NAME` describes. */
export type LoadAgent<R = never> = (
  name: AgentName,
  setting: SettingsValues["agents"][string],
) => Effect.Effect<Agent, InvalidInputError, R>

/** A scan asks for an agent at every transcript, which is too often to read the settings. */
const FRESH_MS = 1000

/**
 * The built-in agents, then those of the settings, then `added`: of two with one name, the later counts. While the
 * settings are broken, those that they last named stay.
 */
export const layerConfiguredAgents = <R>(
  load: LoadAgent<R>,
  added: ReadonlyArray<Agent> = [],
): Layer.Layer<Agents, never, Settings | R> =>
  Layer.effect(
    Agents,
    Effect.gen(function* () {
      const services = yield* dependencies<Settings | R>()
      const first = tableOf(BUILT_IN)
      let table: Table = new Map([...first, ...tableOf(added)])
      let readAt = -Infinity
      const refresh = Effect.gen(function* () {
        const named = Object.entries((yield* Settings.current).agents).filter(([, { module, acp }]) => module ?? acp)
        const loads = yield* Effect.forEach(named, ([name, setting]) =>
          Effect.map(Effect.cached(Effect.provide(load(name, setting), services)), (agent) => [name, agent] as const),
        )
        table = new Map([...first, ...loads, ...tableOf(added)])
      }).pipe(Effect.ensuring(Effect.map(elapsedMs, (now) => (readAt = now))), Effect.provide(services))
      const keepFresh = Effect.flatMap(elapsedMs, (now) =>
        now - readAt < FRESH_MS ? Effect.void : Effect.ignore(refresh),
      )
      const broken = ({ message }: SettingsError): InvalidInputError => new InvalidInputError({ message })
      return {
        all: Effect.flatMap(keepFresh, () => serviceOf(table).all),
        get: (name) =>
          Effect.suspend(() => (table.has(name) ? keepFresh : Effect.mapError(refresh, broken))).pipe(
            Effect.flatMap(() => lookUp(table, name)),
          ),
      }
    }),
  )

export const allAgents: Effect.Effect<ReadonlyArray<Agent>, never, Agents> = Effect.flatMap(Agents, ({ all }) => all)

/** A worker's processes, less the agents' shared services: ending one would end sessions that are not the worker's. */
export const ownership = (
  workerId: string,
  roots: ReadonlyArray<ProcessIdentity> = [],
): Effect.Effect<Ownership, never, Agents> =>
  Effect.map(allAgents, (all) => ({ workerId, roots, shared: all.flatMap(({ sharedService }) => sharedService ?? []) }))

export const agentNamed = (name: AgentName): Effect.Effect<Agent, InvalidInputError, Agents> =>
  Effect.flatMap(Agents, ({ get }) => get(name))

/** A filter by a name that no agent has is a mistake, not an empty result. */
export const checkAgentFilter = ({
  agent,
}: {
  readonly agent?: AgentName
}): Effect.Effect<void, InvalidInputError, Agents> =>
  agent === undefined ? Effect.void : Effect.asVoid(agentNamed(agent))

/** The names of what an agent can do. */
export const abilitiesOf = ({ history, terminal, headless, protocol, swarm }: Agent): ReadonlyArray<string> =>
  Object.entries({
    history,
    usage: history?.meter,
    terminal,
    headless: headless ?? protocol,
    ask: protocol,
    steer: (terminal && terminal.steers !== false) || (protocol && WIRES[protocol.wire].steers),
    swarm,
  }).flatMap(([name, ability]) => (ability ? [name] : []))

/** The agents as plain data, for a client. */
export const listAgents: Effect.Effect<ReadonlyArray<AgentSummary>, never, Agents> = Effect.map(allAgents, (agents) =>
  agents.map((agent) => ({
    name: agent.name,
    label: agent.label,
    abilities: abilitiesOf(agent),
  })),
)

/** The agent's own folder, absolute: from the settings, else from its variable, else its default. It may not exist. */
export const agentHome = ({ name, home }: Agent): Effect.Effect<string, SettingsError, Settings | Host | Path.Path> =>
  Effect.gen(function* () {
    const settings = yield* Settings
    const { homes } = yield* settings.current
    const fallback = home.fallback.replace(/^\$MUSTER_HOME(?=\/)/, () => settings.home)
    const { env } = yield* Host
    return (yield* makeResolvePath)(homes[name] || (home.variable && env[home.variable]) || fallback)
  })

import { createRequire } from "node:module"
import type { Path } from "@effect/platform"
import { InvalidInputError } from "@muster/contracts"
import { acpAgent, type Agent, type Host, Json, type LoadAgent, makeResolvePath, Settings } from "@muster/core"
import { Effect, Predicate } from "effect"

/** The members that an agent, and each ability that it has, can't do without. */
const REQUIRED: Readonly<Record<string, ReadonlyArray<string>>> = {
  history: ["parser"],
  headless: ["launchArguments", "output"],
  protocol: ["launchArguments"],
  terminal: ["launchArguments", "lastingOptions", "locate", "sense", "laterSessions", "inputBox", "dialog", "compose"],
  swarm: ["objections", "launch"],
}

const lacks = (agent: Json.JsonObject, name: string): ReadonlyArray<string> => [
  ...(agent.name === name ? [] : [`the name ${JSON.stringify(name)}`]),
  ...(Predicate.isString(agent.label) ? [] : ["a label"]),
  ...(Predicate.isString(Json.object(agent.home).fallback) ? [] : ["home.fallback"]),
  ...Object.entries(REQUIRED).flatMap(([ability, members]) =>
    members
      .filter((member) => agent[ability] && !Predicate.isFunction(Json.object(agent[ability])[member]))
      .map((member) => `the function ${ability}.${member}`),
  ),
]

const isAgent = (value: unknown, name: string): value is Agent => lacks(Json.object(value), name).length === 0

/** By `require`, which takes ES modules too: code from the command line's code cache can't call `import()`. */
export const loadAgent: LoadAgent<Host | Path.Path | Settings> = (name, { module, acp }) =>
  Effect.gen(function* () {
    const refuse = (why: string): InvalidInputError =>
      new InvalidInputError({ message: `The agent ${JSON.stringify(name)} can't be used: ${why}` })
    if (module === null) return acpAgent({ name, program: acp ?? name })
    if (acp !== null) return yield* refuse(`agents.${name} has both a module and an acp. Unset one.`)
    const path = (yield* makeResolvePath)(module, (yield* Settings).home)
    const exported = yield* Effect.try({
      try: (): unknown => createRequire(path)(path),
      catch: (cause) => refuse(`${path}, of agents.${name}.module, didn't load (${String(cause).split("\n")[0]}).`),
    })
    const agent = Json.object(exported).default ?? exported
    if (isAgent(agent, name)) return agent
    return yield* refuse(`the default export of ${path} lacks ${lacks(Json.object(agent), name).join(", ")}.`)
  })

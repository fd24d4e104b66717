import { type SwarmDefinition } from "@muster/contracts/swarm/definition"
import { SwarmFileKeys, SwarmKeys } from "@muster/contracts/swarm/file"
import { Predicate, Record } from "effect"
import { slug } from "../../agents/SwarmAgent.ts"
import { didYouMean } from "../../nearest.ts"
import type { Findings } from "./Findings.ts"
import { findCycles, type Graph, reachable } from "../../graph.ts"
import { instancePath, readInstance, type WrittenInstance } from "./instance.ts"
import { type FileContext, readKeys } from "./keys.ts"

export interface WrittenSwarm extends SwarmDefinition {
  readonly instances: ReadonlyArray<WrittenInstance>
  readonly reachable: ReadonlySet<string>
}

/** Keeps `mcp__NAME__reset_session` within the 64 characters that model APIs allow a tool's name. */
const MAX_NAME_LENGTH = 44

/** Among more instances than this, finding the nearest to each wrong name could take seconds. */
const MAX_CANDIDATES = 200

const checkNames = ({ add }: Findings, names: ReadonlyArray<string>): void => {
  const taken = new Map<string, string>()
  for (const name of names) {
    // Letter case doesn't tell files apart on macOS.
    const key = slug(name).toLowerCase()
    const rival = taken.get(key)
    if (rival !== undefined) {
      const message = `"${name}" and "${rival}" would share files and tool names. Make them differ in a letter (a-z) or digit.`
      add("error", instancePath(name), message)
    }
    if (name === "" || name.length > MAX_NAME_LENGTH) {
      add("error", instancePath(name), `An instance's name must have 1 to ${MAX_NAME_LENGTH} characters.`)
    }
    taken.set(key, name)
  }
}

const checkGraph = ({ add }: Findings, graph: Graph, main: string | undefined): ReadonlySet<string> => {
  const names = [...graph.keys()]
  const candidates = names.length > MAX_CANDIDATES ? [] : names
  for (const [name, connections] of graph) {
    for (const unknown of connections.filter((other) => !graph.has(other))) {
      const message = `"${name}" connects to "${unknown}", which is not an instance.${didYouMean(unknown, candidates)}`
      add("error", instancePath(name, "connections"), message, unknown)
    }
  }
  for (const cycle of findCycles(graph, main ?? "")) {
    const message = `Connections form a cycle: ${cycle.join(" -> ")}. Remove one: answers return to the caller anyway.`
    add("error", instancePath(cycle.at(-2) ?? "", "connections"), message)
  }
  if (main === undefined) return new Set()
  if (!graph.has(main)) {
    add("error", ["swarm", "main"], `Main is "${main}", which is not an instance.${didYouMean(main, candidates)}`)
    return new Set()
  }
  const reached = reachable(graph, main)
  for (const name of names.filter((name) => !reached.has(name))) {
    add("warning", instancePath(name), `"${name}" is unreachable: no connection leads to it from "${main}".`)
  }
  return reached
}

const withoutMcps = ({ add }: Findings, swarm: Readonly<Record<string, unknown>>): unknown => {
  if ("mcps" in swarm) {
    add("warning", ["swarm", "mcps"], `"swarm.mcps" is ignored, as in the gem. List servers in an instance's "mcps".`)
  }
  return Record.remove(swarm, "mcps")
}

/** All that can be checked without the disk. The result is sound only if no error was found. */
export const readSwarm = (reading: FileContext, value: unknown): WrittenSwarm => {
  const { findings } = reading
  const fileRules = { subject: "The file", required: ["version", "swarm"], verbatim: ["swarm"] }
  const { swarm } = readKeys(reading, SwarmFileKeys, value, [], fileRules)
  const swarmRules = { subject: "The swarm", required: ["name", "main", "instances"], verbatim: ["instances"] }
  const keys = Predicate.isRecord(swarm)
    ? readKeys(reading, SwarmKeys, withoutMcps(findings, swarm), ["swarm"], swarmRules)
    : {}

  const instances = Object.entries(keys.instances ?? {}).map(([name, map]) => readInstance(reading, name, map))
  const graph: Graph = new Map(instances.map(({ name, connections }) => [name, connections]))
  checkNames(findings, [...graph.keys()])
  const { name = "", main = "", before = [], after = [] } = keys
  return { name, main, before, after, instances, reachable: checkGraph(findings, graph, keys.main) }
}

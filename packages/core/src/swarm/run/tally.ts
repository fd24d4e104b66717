import type { SwarmCall, ToolRequest } from "@muster/contracts"
import { array, type JsonObject, number, object, string } from "../../agents/json.ts"

interface Entry extends Omit<SwarmCall, "depth" | "denials"> {
  /** By tool and input: the permission tool and the task's result both report a denial. */
  readonly denials: ReadonlyMap<string, ToolRequest>
  /** When its unanswered task was given. The gem logs each result twice, so only the first after a request counts. */
  readonly askedAt: number | undefined
}

const plus = (sum: number | null, more: number | undefined): number | null =>
  more === undefined ? sum : (sum ?? 0) + more

const withDenials = (entry: Entry, denials: ReadonlyArray<unknown>): Entry => {
  const requests = denials.map(object).map(({ tool, input }): ToolRequest => ({ tool: string(tool) ?? "", input }))
  return {
    ...entry,
    denials: new Map([...entry.denials, ...requests.map((one) => [JSON.stringify(one), one] as const)]),
  }
}

const apply = (entry: Entry, line: JsonObject): Entry => {
  const event = object(line.event)
  if (event.type === "request")
    return { ...entry, calls: entry.calls + 1, askedAt: Date.parse(string(line.timestamp) ?? "") }
  if (event.type === "denial") return withDenials(entry, [event])
  if (event.type !== "result" || entry.askedAt === undefined) return entry
  return {
    ...withDenials(entry, array(event.denials)),
    askedAt: undefined,
    sessionId: string(event.session_id) ?? entry.sessionId,
    durationMs: entry.durationMs + (number(event.duration_ms) ?? 0),
    costUsd: plus(entry.costUsd, number(event.cost_usd) ?? number(event.total_cost_usd)),
    tokens: plus(entry.tokens, number(event.tokens)),
  }
}

export interface Tally {
  /** Takes one line of `session.log.json`, muster's or the gem's. */
  readonly add: (line: JsonObject) => void
  /** The members that were called, each caller before those it calls. */
  readonly tree: () => ReadonlyArray<SwarmCall>
}

/** With `now`, an unanswered task counts as running until then. */
export const makeTally = (now?: number): Tally => {
  const entries = new Map<string, Entry>()
  const entryOf = (instanceId: string, instance: string, caller: string | null): Entry => {
    const blank = { sessionId: null, calls: 0, durationMs: 0, costUsd: null, tokens: null, askedAt: undefined }
    const entry = entries.get(instanceId) ?? { ...blank, instanceId, instance, caller, denials: new Map() }
    entries.set(instanceId, entry)
    return entry
  }
  const below = (caller: string | null, depth: number): ReadonlyArray<SwarmCall> =>
    [...entries.values()]
      .filter((entry) => entry.caller === caller)
      .flatMap(({ askedAt, durationMs, denials, ...entry }) => [
        {
          ...entry,
          durationMs: durationMs + (now && askedAt ? now - askedAt : 0),
          depth,
          denials: [...denials.values()],
        },
        ...below(entry.instanceId, depth + 1),
      ])
  return {
    add: (line) => {
      const [id, caller] = [string(line.instance_id), string(line.calling_instance_id)]
      // The gem files main's transcript under this id, and main's calls under its real one.
      if (id === undefined || id === "main") return
      // The gem logs nothing of main but that it is a caller.
      if (caller !== undefined) entryOf(caller, string(line.calling_instance) ?? caller, null)
      entries.set(id, apply(entryOf(id, string(line.instance) ?? id, caller ?? null), line))
    },
    tree: () => below(null, 0),
  }
}

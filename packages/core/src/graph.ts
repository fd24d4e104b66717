/** What each name leads to. */
export type Graph = ReadonlyMap<string, ReadonlyArray<string>>

/** A dense graph has more cycles than anyone could read. */
const MAX_CYCLES = 100

/** One cycle for each edge that leads back, as `[a, b, a]`. */
export const findCycles = (graph: Graph, first: string): ReadonlyArray<ReadonlyArray<string>> => {
  const cycles: Array<ReadonlyArray<string>> = []
  const visited = new Set<string>()
  // The path under inspection. A loop, since a file can hold a chain deeper than the stack.
  const path: Array<{ readonly name: string; readonly rest: Array<string> }> = []
  const depths = new Map<string, number>()
  const enter = (name: string): void => {
    if (visited.has(name)) return
    visited.add(name)
    depths.set(name, path.length)
    path.push({ name, rest: (graph.get(name) ?? []).toReversed() })
  }
  for (const root of [first, ...graph.keys()]) {
    enter(root)
    for (let top = path.at(-1); top !== undefined && cycles.length < MAX_CYCLES; top = path.at(-1)) {
      const next = top.rest.pop()
      if (next === undefined) {
        depths.delete(top.name)
        path.pop()
      } else if (depths.has(next)) cycles.push([...path.slice(depths.get(next)).map(({ name }) => name), next])
      else enter(next)
    }
  }
  return cycles
}

/** The names that `root` can reach, itself included. */
export const reachable = (graph: Graph, root: string): ReadonlySet<string> => {
  const found = new Set([root])
  for (const name of found) for (const next of graph.get(name) ?? []) found.add(next)
  return found
}

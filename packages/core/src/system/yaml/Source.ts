import type { SwarmProblem } from "@muster/contracts"
import { Either } from "effect"
import {
  type Alias,
  isAlias,
  isCollection,
  isMap,
  isNode,
  type Node,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from "yaml"
import { expandedSize, findExcess, MAX_FINDINGS } from "./limits.ts"

export type KeyPath = ReadonlyArray<string | number>

/** A parsed YAML file that can say where each of its values was written. */
export interface Source {
  readonly value: unknown
  readonly duplicates: ReadonlyArray<SwarmProblem>
  /** The line of the key, or of its nearest ancestor that exists. With `excerpt`: where that text next appears. */
  readonly lineOf: (path: KeyPath, excerpt?: string) => number
}

/** What comes along when a file is copied from a web page, and then breaks its syntax in ways that don't name it. */
const PASTED = [
  [/^```/m, "This is a Markdown code fence. Delete it, and the one at the end."],
  [/\u00a0/, "This line has a no-break space, which YAML doesn't take for a space. Type it again."],
] as const

interface Entry {
  readonly offset: number
  readonly value: unknown
}

const offsetOf = (node: unknown): number => (isNode(node) ? (node.range?.[0] ?? 0) : 0)
const nameOf = (key: unknown): string => (isScalar(key) ? (key.source ?? String(key.value)) : String(key))

const makeEntries = (targets: ReadonlyMap<Alias, Node>): ((node: unknown) => ReadonlyMap<string, Entry>) => {
  const known = new Map<unknown, ReadonlyMap<string, Entry>>()
  const read = (node: unknown): ReadonlyMap<string, Entry> => {
    if (isAlias(node)) return entries(targets.get(node))
    if (isSeq(node)) return new Map(node.items.map((value, at) => [String(at), { offset: offsetOf(value), value }]))
    if (!isMap(node)) return new Map()
    const merged = node.items
      .filter(({ key }) => nameOf(key) === "<<")
      .flatMap(({ value }) => (isSeq(value) ? value.items.toReversed() : [value]))
    return new Map([
      ...merged.flatMap((parent) => [...entries(parent)]),
      ...node.items.map(({ key, value }): [string, Entry] => [nameOf(key), { offset: offsetOf(key), value }]),
    ])
  }
  const entries = (node: unknown): ReadonlyMap<string, Entry> => {
    const found = known.get(node) ?? read(node)
    known.set(node, found)
    return found
  }
  return entries
}

export interface SourceOptions {
  /** With `failsafe` every value is text. YAML 1.1's schema would read names such as `y` or `n` as booleans. */
  readonly schema?: "core" | "failsafe"
  /**
   * The most tokens, and the most values once aliases are expanded. The default is room for about a thousand maps:
   * the parser takes seconds over a million.
   */
  readonly room?: number
  /** Refuse a second document. Default: only the first is read. */
  readonly isSingle?: boolean
}

/** Fails with every syntax error. Of two equal keys the last wins. */
export const parseSource = (
  text: string,
  { schema = "core", room = 50_000, isSingle }: SourceOptions = {},
): Either.Either<Source, ReadonlyArray<SwarmProblem>> => {
  const excess = findExcess(text, room)
  if (excess !== undefined) {
    return Either.left([{ line: text.slice(0, excess.offset).split("\n").length, path: "", message: excess.message }])
  }
  const lineCounter = new LineCounter()
  const options = { schema, merge: true, uniqueKeys: false, prettyErrors: false } as const
  const document = parseDocument(text, { ...options, lineCounter, logLevel: isSingle ? "error" : "silent" })
  const lineAt = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line)
  const problem = (offset: number, message: string): SwarmProblem => ({ line: lineAt(offset), path: "", message })

  const errors = document.errors.map(({ pos, message }) => problem(pos[0], `This is not valid YAML: ${message}.`))
  if (errors.length > 0) {
    const causes = PASTED.flatMap(([pattern, cause]) =>
      pattern.test(text) ? problem(text.search(pattern), cause) : [],
    )
    return Either.left([...causes, ...errors].slice(0, MAX_FINDINGS))
  }

  const duplicates: Array<SwarmProblem> = []
  const anchors = new Map<string | undefined, Node>()
  // The library's own way to an alias's target walks the whole document each time.
  const targets = new Map<Alias, Node>()
  visit(document, {
    Alias: (_, alias, ancestors) => {
      const target = anchors.get(alias.source)
      if (target === undefined) {
        errors.push(problem(offsetOf(alias), `No anchor &${alias.source} comes before this. If it is text, quote it.`))
      } else if (ancestors.includes(target)) {
        errors.push(problem(offsetOf(alias), `*${alias.source} is inside the value that it names. Move it out.`))
      } else targets.set(alias, target)
    },
    Pair: (_, { key }) => {
      if (!isCollection(key)) return undefined
      errors.push(problem(offsetOf(key), "A list or a map stands where a key should. If it is text, quote it."))
      return visit.SKIP
    },
    Value: (_, node) => {
      anchors.set(node.anchor, node)
      const seen = new Set<string>()
      for (const { key } of isMap(node) ? node.items : []) {
        if (isCollection(key)) continue
        const name = nameOf(key)
        if (seen.has(name) && name !== "<<") {
          duplicates.push(problem(offsetOf(key), `Duplicate key "${name}".`))
        }
        seen.add(name)
      }
    },
  })
  if (errors.length > 0) return Either.left(errors)
  if (expandedSize(document.contents, targets) > room) {
    return Either.left([problem(0, `Its anchors can't be expanded: they make over ${room} values. Use fewer.`)])
  }

  const entries = makeEntries(targets)
  const lineOf = (path: KeyPath, excerpt = ""): number => {
    let entry: Entry = { offset: offsetOf(document.contents), value: document.contents }
    for (const step of path) {
      const next = entries(entry.value).get(String(step))
      if (next === undefined) break
      entry = next
    }
    return lineAt(Math.max(entry.offset, text.indexOf(excerpt, entry.offset)))
  }
  return Either.try({
    try: (): Source => ({ value: document.toJS({ maxAliasCount: -1 }), duplicates, lineOf }),
    catch: (cause) => [problem(0, `Its anchors can't be expanded: ${cause instanceof Error ? cause.message : cause}.`)],
  })
}

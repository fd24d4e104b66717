import { type Alias, CST, isAlias, isCollection, isPair, isScalar, Lexer, type Node, Parser } from "yaml"

const MAX_DEPTH = 100
/** The parser looks through all earlier aliases for each one. */
const MAX_ALIASES = 2000
/** Of each severity. One value can hold thousands of mistakes, and finding the line of each takes a search. */
export const MAX_FINDINGS = 1000
/** Text of this length costs as much to check as one more value. */
const CHARACTERS_A_VALUE = 200

/** Where the text gets too long or too deep to parse quickly. Nothing past that place is read. */
export const findExcess = (
  text: string,
  maxTokens: number,
): { readonly offset: number; readonly message: string } | undefined => {
  const parser = new Parser()
  let [tokens, aliases, previous] = [0, 0, ""]
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token))
    const { offset, stack } = parser
    // Each line and escape inside a text can be an error of its own.
    tokens += token.match(/[\n\\]/g)?.length ?? 1
    if (previous !== CST.SCALAR && CST.tokenType(token) === "alias" && ++aliases > MAX_ALIASES) {
      return { offset, message: `The file is over the limit of ${MAX_ALIASES} aliases here. Use fewer.` }
    }
    previous = token
    if (tokens > maxTokens) {
      return { offset, message: `The file is over the limit of ${maxTokens} YAML tokens and lines here. Shorten it.` }
    }
    if (stack.length > MAX_DEPTH) {
      return { offset, message: `This is nested over the limit of ${MAX_DEPTH} levels. Look for an unclosed bracket.` }
    }
  }
  return undefined
}

/** How many values there are once each alias is replaced by its target. None may be inside its own target. */
export const expandedSize = (root: unknown, targets: ReadonlyMap<Alias, Node>): number => {
  const known = new Map<unknown, number>()
  const measure = (node: unknown): number => {
    if (isAlias(node)) return sizeOf(targets.get(node))
    if (isPair(node)) return sizeOf(node.key) + sizeOf(node.value)
    if (isCollection(node)) return node.items.map(sizeOf).reduce((sum, size) => sum + size, 1)
    return 1 + (isScalar(node) ? String(node.source).length / CHARACTERS_A_VALUE : 0)
  }
  const sizeOf = (node: unknown): number => {
    const size = known.get(node) ?? measure(node)
    known.set(node, size)
    return size
  }
  return sizeOf(root)
}

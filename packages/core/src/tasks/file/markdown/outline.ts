import markdownIt from "markdown-it"
import { ASK_FOR_PLAN, type Problem } from "../Draft.ts"

/** A Markdown file as sections and items, each with the lines that are its own. */

export interface Block {
  readonly kind: "section" | "item"
  /** From 0. */
  readonly start: number
  /** A heading's level, 7 for a line in bold and 8 for a list's label; or an item's indent. */
  readonly depth: number
  /** Its first line, without the marks of a heading or a list. */
  readonly head: string
  /** For an item of a numbered list. */
  readonly number?: string
  /** Those after the first, but for its children's. */
  readonly lines: Array<number>
  readonly children: Array<Block>
}

export interface Outline {
  readonly root: Block
  readonly lines: ReadonlyArray<string>
  readonly code: ReadonlySet<number>
  /** How many tables and blocks of code stand outside every item. */
  readonly exhibits: number
  readonly problems: ReadonlyArray<Problem>
}

export const MAX_HEADING = 6
const [BOLD, LABEL] = [7, 8]
const MAX_NESTING = 40
/** An item takes about five. */
const MAX_TOKENS = 600_000

const parser = markdownIt({ html: true, maxNesting: MAX_NESTING }).disable(["inline", "reference"])
// One line can open many lists, each of which takes memory.
parser.block.ruler.before("table", "limit", (state) => {
  if (state.tokens.length > MAX_TOKENS) state.line = state.lineMax
  return state.tokens.length > MAX_TOKENS
})

const FRONT_MATTER = /^---[ \t]*\n(?=[\w-]+:)[^]*?\n---[ \t]*$/my
/** In what was copied from a terminal. */
const COLOUR_CODE = /[^\P{Cc}\t\n]\[[\d;]+m/gu
const BULLET = /^[ \t]*(?:[-*+]|(\d{1,9})[.)])(?:[ \t]+|$)/
export const OPEN_BOX = /^[\s>]*(?:(?:[-*+]|\d{1,9}[.)])\s*)?\[ ?\](?![(:])|\|\s*(?:- )?(?:\[ \]|[☐⬜])/u
const SQUEEZED = /^\s*(?:[-+•]|\*(?!.*\*)|\d{1,9}[.)])[\p{L}["`]/u

const indentOf = (line: string): number => (/^[ \t]*/.exec(line)?.[0] ?? "").replaceAll("\t", "    ").length

/** The line as CommonMark would have it, from the ways that people and word processors write an item. */
const standard = (line: string): string =>
  line
    .replace(/\p{Zs}/gu, " ")
    .replace(/^#{2,6}(?=\p{L})/u, "$& ")
    .replace(/^(\s*)(?:[•◦▪‣●○■–—]\s|(?:[-*+•]|)(?=\[[ xX]?\](?![(:[]))|(?=[☐☑☒⬜]))/u, "$1- ")
    .replace(/^(\s*\d{1,9}[.)])(?=\[[ xX]?\])/, "$1 ")
    // A tag would swallow the list below it.
    .replace(/^(\s*)<\/?(details|div)\b[^>]*>\s*$/, "$1<!-- -->")
    .replace(/^(\s*)<(?!!--)/, "$1‹")

/** A list that is indented as a whole, as when it was pasted, is no code. */
const dedented = (lines: ReadonlyArray<string>): ReadonlyArray<string> => {
  const margin = lines.reduce((least, line) => (BULLET.test(line) ? Math.min(least, indentOf(line)) : least), Infinity)
  if (margin === 0 || margin === Infinity) return lines
  return lines.map((line) => " ".repeat(Math.max(0, indentOf(line) - margin)) + line.trimStart())
}

const isClosed = (fence: string, lines: ReadonlyArray<string>): boolean =>
  lines.length > 1 &&
  lines
    .at(-1)
    ?.replace(/^[\s>]*/, "")
    .startsWith(fence) === true

/** What the parser makes of each line. */
interface Survey {
  readonly items: Set<number>
  readonly headings: Map<number, Pick<Block, "depth" | "head">>
  /** The first lines of what stands outside every list. */
  readonly loose: Set<number>
  readonly hidden: Set<number>
  readonly code: Set<number>
  exhibits: number
  readonly problems: Array<Problem>
}

const survey = (lines: ReadonlyArray<string>): Survey => {
  const found: Survey = {
    items: new Set(),
    headings: new Map(),
    loose: new Set(),
    hidden: new Set(),
    code: new Set(),
    exhibits: 0,
    problems: [],
  }
  const tokens = parser.parse(lines.join("\n"), {})
  if (tokens.length > MAX_TOKENS) {
    const line = (tokens.findLast(({ map }) => map)?.map?.[0] ?? 0) + 1
    return {
      ...found,
      problems: [{ line, message: `This is over the limit of ${MAX_TOKENS} Markdown tokens. Split it.` }],
    }
  }
  let quotes = 0
  for (const [at, { type, map, level, tag, markup, content, nesting }] of tokens.entries()) {
    if (tag === "blockquote") quotes += nesting
    if (map === null) continue
    const [start, end] = map
    const complain = (message: string): void => void found.problems.push({ line: start + 1, message })
    const mark = (marked: Set<number>, from = start): void => {
      for (let line = from; line < end; line++) marked.add(line)
    }
    if (level === MAX_NESTING - 2) complain(`This is nested over the limit of ${MAX_NESTING / 2 - 1} levels.`)
    if (level === 0 && !type.endsWith("list_open")) found.loose.add(start)
    if (level === 0 && (type === "fence" || type === "table_open")) found.exhibits++
    if (type === "list_item_open" && quotes === 0) found.items.add(start)
    if (type === "fence" || type === "code_block") mark(found.code)
    if (type === "fence" && !isClosed(markup, lines.slice(start, end))) complain("This code block is never closed.")
    if (type === "hr" || (type === "html_block" && !found.items.has(start))) mark(found.hidden)
    if (type === "html_block" && content.includes("<!--") && !content.includes("-->"))
      complain("This comment is never closed.")
    const head = type === "heading_open" && level === 0 ? tokens[at + 1]?.content : undefined
    // A rule right under a paragraph of several lines was not meant to make that a heading.
    if (head !== undefined && !head.includes("\n")) {
      found.headings.set(start, { depth: Number(tag.slice(1)), head })
      mark(found.hidden, start + 1)
    }
    const isAlone = type === "paragraph_open" && level === 0 && end === start + 1
    const [, bold] = isAlone ? (/^\*\*([^*]{0,120}[^*:.])\*\*$/.exec(lines[start]?.trim() ?? "") ?? []) : []
    if (bold !== undefined) found.headings.set(start, { depth: BOLD, head: bold })
    if (type === "paragraph_open" && level === 0 && bold === undefined && tokens[at + 3]?.type.endsWith("list_open")) {
      const last = lines[end - 1]?.trim() ?? ""
      const label = /^‹summary>(.*)<\/summary>$/.exec(last)?.[1] ?? (/:[*_]*$/.test(last) ? last : "")
      if (label !== "" && label.length <= 100) found.headings.set(end - 1, { depth: LABEL, head: label })
    }
  }
  return found
}

export const outlineOf = (text: string): Outline => {
  // Front matter leaves its line feeds, so that lines keep their numbers.
  const lines = text
    .replace(COLOUR_CODE, "")
    .replace(FRONT_MATTER, (matter) => matter.replace(/[^\n]/g, ""))
    .split("\n")
  const plain = dedented(lines.map(standard))
  const { items, headings, loose, hidden, code, exhibits, problems } = survey(plain)
  const isSurveyed = problems.length === 0
  const root: Block = { kind: "section", start: -1, depth: 0, head: "", lines: [], children: [] }
  const open = [root]
  const top = (): Block => open.at(-1) ?? root
  const closeWhile = (isOver: (block: Block) => boolean): void => {
    while (top() !== root && isOver(top())) open.pop()
  }
  const enter = (block: Omit<Block, "lines" | "children">): void => {
    const entered = { ...block, lines: [], children: [] }
    top().children.push(entered)
    open.push(entered)
  }
  // People nest by indent, which CommonMark doesn't always follow. One space more is a slip of the hand, not a level.
  const closeItems = (indent: number): void => closeWhile(({ kind, depth }) => kind === "item" && indent <= depth + 1)

  for (const [start, line] of plain.entries()) {
    const heading = headings.get(start)
    if (hidden.has(start)) continue
    if (loose.has(start) || items.has(start)) closeItems(indentOf(line))
    if (heading !== undefined && (heading.depth <= MAX_HEADING || top().kind === "section")) {
      closeWhile(({ kind, depth }) => kind === "item" || depth >= heading.depth)
      enter({ kind: "section", start, ...heading })
    } else if (items.has(start)) {
      const [bullet = "", number] = BULLET.exec(line) ?? []
      enter({ kind: "item", start, depth: indentOf(line), head: line.slice(bullet.length).trim(), number })
    } else {
      if (loose.has(start)) closeWhile(({ kind, depth }) => kind === "section" && depth === LABEL)
      top().lines.push(start)
      if (code.has(start) || !isSurveyed) continue
      // Within an item, it is done with that item.
      if (OPEN_BOX.test(line) && top().kind === "section")
        problems.push({ line: start + 1, message: `If this is a task, make it an item of a list. ${ASK_FOR_PLAN}` })
      else if (SQUEEZED.test(line) && indentOf(line) < 2)
        problems.push({ line: start + 1, message: "If this is a task, put a space after its bullet or number." })
    }
  }
  return { root, lines, code, exhibits, problems }
}

/** The block and all below it, in the file's order. */
export const within = (block: Block): ReadonlyArray<Block> => [block, ...block.children.flatMap(within)]

/** The text of these lines, without their common margin. */
export const textAt = ({ lines }: Outline, chosen: ReadonlyArray<number>): string => {
  const written = chosen.toSorted((a, b) => a - b).map((at) => lines[at]?.trimEnd() ?? "")
  const margin = written.reduce((least, line) => (line ? Math.min(least, line.search(/\S/)) : least), Infinity)
  return written
    .map((line) => line.slice(margin))
    .join("\n")
    .trimEnd()
}

/** All of a block's lines but its first. */
export const linesBelow = (block: Block): ReadonlyArray<number> =>
  within(block).flatMap((inner) => (inner === block ? inner.lines : [inner.start, ...inner.lines]))

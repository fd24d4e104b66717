import type { TaskOptions } from "@muster/contracts"
import { MAX_OPEN_TASKS } from "../Tasks.ts"
import type { Problem, Reading } from "./Draft.ts"

/** Its indent, a tick box, and its text. A word processor's bullets count too. */
const ITEM = /^(\s*)(?:[-*+•◦▪‣–—]|\d{1,9}[.)])(?:\s+|$)(?:\[([ xX]?)\](?:\s+|$))?(.*)$/su
const HEADING = /^ {0,3}#{1,6}(\s|$)/
const FENCE = /^\s*(`{3,40}(?!.*`)|~{3,40})/
const SQUEEZED = /^\s*(?:[-+•]|\*(?!.*\*)|\d{1,9}[.)])[\p{L}["`]/u
const FRONT_MATTER = /^---[ \t]*\n(?=[\w-]+:)[^]*?\n---[ \t]*$/my

interface Item {
  readonly line: number
  readonly indent: number
  readonly isDone: boolean
  readonly lines: Array<string>
}

const isRule = (line: string): boolean => /^(-{3,}|\*{3,}|_{3,}|={3,})$/.test(line.replace(/\s/g, ""))
const indentOf = (line: string): number =>
  line.slice(0, line.length - line.trimStart().length).replaceAll("\t", "    ").length

const promptOf = ({ lines: [first, ...rest] }: Item): string => {
  const margin = rest.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity)
  return [first, ...rest.map((line) => line.slice(margin))].join("\n").trim()
}

/**
 * Each item of the outermost lists is a task, with all that is indented below it. Ticked and empty items, headings,
 * comments, and the paragraphs and code between lists are not.
 */
export const readMarkdown = (text: string, defaults: TaskOptions): Reading => {
  const items: Array<Item> = []
  const problems: Array<Problem> = []
  let open: Item | undefined
  /** Inside code or a comment: what ends it, and on which line it began. */
  let block: { readonly end: RegExp; readonly line: number; readonly isComment: boolean } | undefined

  // Front matter leaves its line feeds, so that lines keep their numbers.
  const lines = text.replace(FRONT_MATTER, (matter) => matter.replace(/[^\n]/g, "")).split("\n")
  for (const [at, written] of lines.entries()) {
    const line = written.trimEnd()
    if (block !== undefined) {
      if (!block.isComment) open?.lines.push(written)
      if (block.end.test(line)) block = undefined
      continue
    }
    if (line.trimStart().startsWith("<!--")) {
      if (!line.includes("-->")) block = { end: /-->/, line: at + 1, isComment: true }
      continue
    }
    // One space more is a slip of the hand, not a level.
    const isInside = open !== undefined && (line === "" || indentOf(line) > open.indent + 1)
    const isBreak = isRule(line) || HEADING.test(line)
    const [item, , tick = "", words = line] = (isInside || isBreak ? null : ITEM.exec(line)) ?? []
    if (item !== undefined) {
      open = { line: at + 1, indent: indentOf(line), isDone: tick.trim() !== "", lines: [words] }
      if (!open.isDone && items.push(open) > MAX_OPEN_TASKS)
        return {
          drafts: [],
          problems: [{ line: at + 1, message: `This is over the limit of ${MAX_OPEN_TASKS} tasks.` }],
        }
    } else if (!isInside && SQUEEZED.test(line)) {
      problems.push({ line: at + 1, message: "If this is a task, put a space after its bullet or number." })
    } else if (isInside || (!isBreak && open?.lines.at(-1))) open?.lines.push(line)
    else open = undefined
    const [, fence] = FENCE.exec(words) ?? []
    if (fence !== undefined) block = { end: new RegExp(`^\\s*${fence}+$`), line: at + 1, isComment: false }
  }
  if (block !== undefined)
    problems.push({ line: block.line, message: `This ${block.isComment ? "comment" : "code block"} is never closed.` })
  const drafts = items.map((item) => ({ request: { ...defaults, prompt: promptOf(item) }, lineOf: () => item.line }))
  return { drafts: drafts.filter(({ request }) => request.prompt !== ""), problems }
}

import type { Screen } from "./screen.ts"

/** Menus as both agents draw them. In a small pane they scroll, and only some of their options are drawn. */

export interface Row {
  /** The option's place from 0, or -1 for a button below the options. */
  readonly index: number
  readonly label: string
  /** With its description, and the lines that it wraps to. */
  readonly text: string
  /** Undefined if it has no tick box. */
  readonly ticked?: boolean
}

export interface Menu {
  /** The line of the first option that is drawn. */
  readonly top: number
  readonly rows: ReadonlyArray<Row>
  readonly cursor: Row
  /** Where options are known to be out of sight. */
  readonly scrolled?: "above" | "below"
}

const CURSOR = /^\s*[❯›>] (?=\S)/
const BUTTON = /^\s*[❯›>] {3,}(?=\S)/
/** The cursor, or an arrow that says that the list goes on. */
const MARK = /^(\s*)[❯›>↑↓](?= )/
const NUMBERED = /^\s*(\d+)\. /
const TICK_BOX = /^\[(.)\] /

const indentOf = (line: string): number => line.search(/\S/)
const numberOf = (line: string | undefined): number => Number(NUMBERED.exec(line ?? "")?.[1])

const rowAt = (lines: ReadonlyArray<string>, at: number, index: number): Row => {
  const [line = "", ...below] = lines.slice(at)
  const end = below.findIndex((next) => indentOf(next) <= indentOf(line))
  const own = line.replace(NUMBERED, "").trim()
  const box = TICK_BOX.exec(own)?.[1]
  const words = own.replace(TICK_BOX, "")
  return {
    index,
    // A description may follow an option on its line, after a gap.
    label: words.replace(/ {2,}.*/, ""),
    text: [words, ...(end === -1 ? below : below.slice(0, end))].join(" ").replace(/\s+/g, " "),
    ...(box !== undefined && { ticked: box !== " " }),
  }
}

/** The lines of the options that are counted up and down from the one at `anchor`. */
const numberedLines = (lines: ReadonlyArray<string>, anchor: number): ReadonlyArray<number> => {
  const column = lines[anchor]?.indexOf(".")
  const walk = (from: number, by: 1 | -1): ReadonlyArray<number> => {
    const isNext = (line: string, at: number): boolean =>
      (at - from) * by > 0 && NUMBERED.test(line) && line.indexOf(".") === column
    const next = by === 1 ? lines.findIndex(isNext) : lines.findLastIndex(isNext)
    return numberOf(lines[next]) === numberOf(lines[from]) + by ? [next, ...walk(next, by)] : []
  }
  return [...walk(anchor, -1).toReversed(), anchor, ...walk(anchor, 1)]
}

/** The lines that start in the same column as the one at `anchor`, with no other between. */
const plainLines = (lines: ReadonlyArray<string>, anchor: number): ReadonlyArray<number> => {
  const isOther = (line: string): boolean => indentOf(line) !== indentOf(lines[anchor] ?? "")
  const top = lines.findLastIndex((line, at) => at < anchor && isOther(line)) + 1
  const end = lines.findIndex((line, at) => at > anchor && isOther(line))
  return [...lines.keys()].slice(top, end === -1 ? undefined : end)
}

const cursorLine = (lines: ReadonlyArray<string>): number => {
  const certain = lines.findLastIndex(
    (line) => BUTTON.test(line) || (CURSOR.test(line) && NUMBERED.test(line.replace(CURSOR, ""))),
  )
  return certain === -1 ? lines.findLastIndex((line) => CURSOR.test(line)) : certain
}

/** The options around the lowest cursor, on a screen that is known to show a dialog. */
export const readMenu = (screen: Screen): Menu | undefined => {
  const at = cursorLine(screen.lines)
  if (at === -1) return undefined
  const lines = screen.lines.map((line) => line.replace(MARK, "$1 "))
  const isOption = (line: string, above: number): boolean =>
    above < at && (NUMBERED.test(line) || TICK_BOX.test(line.trim()))
  const anchor = BUTTON.test(screen.lines[at] ?? "") ? lines.findLastIndex(isOption) : at
  if (anchor === -1) return undefined
  const isNumbered = NUMBERED.test(lines[anchor] ?? "")
  const places = isNumbered ? numberedLines(lines, anchor) : plainLines(lines, anchor)
  const rows = places.map((place, index) => rowAt(lines, place, isNumbered ? numberOf(lines[place]) - 1 : index))
  const has = (arrow: string): boolean => places.some((place) => screen.lines[place]?.trim().startsWith(arrow))
  return {
    top: places[0] ?? at,
    rows,
    cursor: rows[places.indexOf(at)] ?? rowAt(lines, at, -1),
    scrolled: rows[0]?.index !== 0 || has("↑") ? "above" : has("↓") ? "below" : undefined,
  }
}

/** A menu on any screen. A hint about keys below it tells it from a list in the conversation. */
export const findMenu = (screen: Screen): Menu | undefined => {
  const menu = readMenu(screen)
  const hasHint = screen.lines.slice(cursorLine(screen.lines)).some((line) => /\b(enter|esc)\b/i.test(line))
  return menu && hasHint && (menu.rows.length > 1 || menu.rows[0]?.ticked !== undefined) ? menu : undefined
}

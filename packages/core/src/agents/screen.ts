/* eslint-disable no-control-regex -- terminals speak in control characters */

/** A pane's visible text. */
export interface Screen {
  readonly lines: ReadonlyArray<string>
  /** The same lines without dim text, which is how both agents draw hints and suggestions. */
  readonly solid: ReadonlyArray<string>
}

export interface InputBox {
  /** The prompt sign at its left. */
  readonly marker: string
  /** What has been typed into it. Empty if nothing has. */
  readonly draft: string
}

export interface Menu {
  /** The line of its first option. */
  readonly top: number
  readonly options: ReadonlyArray<string>
  readonly selected: number
}

const ESCAPE = /\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|([^\x1b]+)/g
/** Colours carry numbers of their own, which are no attributes. */
const COLOUR = /(?<=^|;)[345]8;(?:5;\d+|2;\d+;\d+;\d+)/g

export const parseScreen = (capture: string): Screen => {
  let [all, solid, dim, cursorAt] = ["", "", false, -1]
  for (const [, attributes, text] of capture.matchAll(ESCAPE)) {
    for (const code of attributes?.replace(COLOUR, "39").split(";") ?? []) {
      if (code === "7") cursorAt = solid.length
      dim = code === "2" || (dim && !["", "0", "22"].includes(code))
    }
    if (text === undefined) continue
    // Claude Code 2.1 draws its cursor on a hint's first letter, which is then inverse instead of dim.
    if (dim && cursorAt >= 0 && cursorAt === solid.length - 1 && !solid.endsWith("\n")) solid = solid.slice(0, -1)
    all += text
    solid += dim ? text.replace(/[^\n─]/g, " ") : text
  }
  const split = (text: string): Array<string> => text.split("\n").map((line) => line.trimEnd())
  return { lines: split(all.trimEnd()), solid: split(solid) }
}

const isRule = (line: string): boolean => /^─{3,}.*─$/.test(line)

/** The box between the last two rules, if it opens with one of the `markers`. */
export const boxBetweenRules = (screen: Screen, markers: string): InputBox | undefined => {
  const bottom = screen.lines.findLastIndex(isRule)
  const top = screen.lines.findLastIndex((line, at) => at < bottom && isRule(line))
  const marker = screen.lines[top + 1]?.[0]
  if (top === -1 || marker === undefined || !markers.includes(marker)) return undefined
  return {
    marker,
    draft: screen.solid
      .slice(top + 1, bottom)
      .join("\n")
      .slice(1)
      .trim(),
  }
}

const CURSOR = /^(\s*)[❯›>] (?=\S)/
const NUMBERED = /^\s*(?:[❯›>] )?(\d+)\. (.*)/
/** A description may follow an option on its line, after a gap. */
const labelOf = (text: string): string => text.trim().replace(/ {2,}.*/, "")

const numberedMenu = (lines: ReadonlyArray<string>, cursor: number): Menu | undefined => {
  const top = lines.findLastIndex((line, at) => at <= cursor && NUMBERED.exec(line)?.[1] === "1")
  const rows = lines.slice(top).filter((line) => NUMBERED.test(line))
  if (top === -1) return undefined
  const options = rows.map((row) => labelOf(row.replace(NUMBERED, "$2")))
  return { top, options, selected: rows.findIndex((row) => CURSOR.test(row)) }
}

const plainMenu = (lines: ReadonlyArray<string>, cursor: number): Menu => {
  const rows = lines.map((line, at) => (at === cursor ? line.replace(CURSOR, "$1  ") : line))
  const column = rows[cursor]?.search(/\S/)
  const top = rows.findLastIndex((row, at) => at < cursor && row.search(/\S/) !== column) + 1
  const end = rows.findIndex((row, at) => at > cursor && row.search(/\S/) !== column)
  return { top, options: rows.slice(top, end === -1 ? undefined : end).map(labelOf), selected: cursor - top }
}

/** The options around the lowest cursor on the screen, if a hint about keys stands below them. */
export const findMenu = ({ lines }: Screen): Menu | undefined => {
  const numbered = lines.findLastIndex((line) => CURSOR.test(line) && NUMBERED.test(line))
  const cursor = numbered === -1 ? lines.findLastIndex((line) => CURSOR.test(line)) : numbered
  if (cursor === -1 || !lines.slice(cursor).some((line) => /\b(enter|esc)\b/i.test(line))) return undefined
  const menu = numbered === -1 ? plainMenu(lines, cursor) : numberedMenu(lines, cursor)
  return menu !== undefined && menu.options.length > 1 ? menu : undefined
}

/** Text reduced to what survives wrapping, boxes and an agent's own tidying. */
export const squeeze = (text: string): string => text.normalize("NFC").replace(/[\s\p{C}\u2500-\u259f]|\ufe0f/gu, "")

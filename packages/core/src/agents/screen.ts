/* eslint-disable no-control-regex -- terminals speak in control characters */

/** A pane's visible text. */
export interface Screen {
  readonly lines: ReadonlyArray<string>
  /** The same lines without dim text, which is how both agents draw hints and suggestions. */
  readonly solid: ReadonlyArray<string>
  /** Nothing on it is dim or coloured, as under NO_COLOR or in a terminal that reports no styles. */
  readonly isPlain: boolean
  /** The column of the last inverse text, which is how an agent may draw its cursor. */
  readonly caret: number | undefined
}

export interface InputBox {
  /** The prompt sign at its left. */
  readonly marker: string
  /** What has been typed into it. Empty if nothing has. */
  readonly draft: string
  /** The screen can't tell whether `draft` was typed, or is the agent's hint in an empty box. */
  readonly mayBeHint?: boolean
}

const ESCAPE = /\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|([^\x1b]+)/g
/** Colours carry numbers of their own, which are no attributes. */
const COLOUR = /(?<=^|;)[345]8;(?:5;\d+|2;\d+;\d+;\d+)/g

export const parseScreen = (capture: string): Screen => {
  let [all, solid, dim, cursorAt, isPlain] = ["", "", false, -1, true]
  let caret: number | undefined
  for (const [, attributes, text] of capture.matchAll(ESCAPE)) {
    for (const code of attributes?.replace(COLOUR, "37").split(";") ?? []) {
      if (code === "7") [cursorAt, caret] = [solid.length, all.length - all.lastIndexOf("\n") - 1]
      isPlain &&= !/^(2|3[0-7]|9[0-7])$/.test(code)
      dim = code === "2" || (dim && !["", "0", "22"].includes(code))
    }
    if (text === undefined) continue
    // Claude Code 2.1 draws its cursor on a hint's first letter, which is then inverse instead of dim.
    if (dim && cursorAt >= 0 && cursorAt === solid.length - 1 && !solid.endsWith("\n")) solid = solid.slice(0, -1)
    all += text
    solid += dim ? text.replace(/[^\n─]/g, " ") : text
  }
  const split = (text: string): Array<string> => text.split("\n").map((line) => line.trimEnd())
  return { lines: split(all.trimEnd()), solid: split(solid), isPlain, caret }
}

const isRule = (line: string): boolean => /^─{3,}.*─$/.test(line)
/** The upper rule of a box whose first lines, and with them its marker, have scrolled away. */
const SCROLLED = /^─+ ↑ \d+ more /

/** The box between the last two rules, if it opens with one of the `markers`. A low pane cuts the lower rule off. */
export const boxBetweenRules = ({ lines, solid }: Screen, markers: string): InputBox | undefined => {
  const boxAt = (top: number, bottom?: number): InputBox | undefined => {
    const [rule = "", first = ""] = [lines[top], lines[top + 1]]
    const marker = SCROLLED.test(rule) ? markers[0] : first[0]
    if (top === -1 || marker === undefined || !markers.includes(marker)) return undefined
    // A menu can have a rule above one of its options.
    if (bottom === undefined && !SCROLLED.test(rule) && /^. \d+\. /.test(first)) return undefined
    return {
      marker,
      draft: solid
        .slice(top + 1, bottom)
        .join("\n")
        .slice(1)
        .trim(),
    }
  }
  const last = lines.findLastIndex(isRule)
  return (
    boxAt(last) ??
    boxAt(
      lines.findLastIndex((line, at) => at < last && isRule(line)),
      last,
    )
  )
}

/** What stands below the last rule. */
export const footerOf = ({ lines }: Screen): string => lines.slice(lines.findLastIndex(isRule) + 1).join("\n")

/** Text reduced to what survives wrapping, boxes and an agent's own tidying. */
export const squeeze = (text: string): string => text.normalize("NFC").replace(/[\s\p{C}\u2500-\u259f]|\ufe0f/gu, "")

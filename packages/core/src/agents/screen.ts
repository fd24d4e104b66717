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

/** Text reduced to what survives wrapping, boxes and an agent's own tidying. */
export const squeeze = (text: string): string => text.normalize("NFC").replace(/[\s\p{C}\u2500-\u259f]|\ufe0f/gu, "")

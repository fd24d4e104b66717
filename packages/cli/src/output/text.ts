import picocolors from "picocolors"
import measure from "fast-string-truncated-width"
import { safe } from "./safe.ts"

export const colour = picocolors.createColors(process.stdout.isTTY === true && !process.env.NO_COLOR)

export { safe }

/** Its width is then its length, which spares measuring it. */
const isAscii = (text: string): boolean => /^[ -~]*$/.test(text)

/** `safe` text on one line of at most `width` columns. */
export const oneLine = (text: string, width: number = Infinity): string => {
  const line = safe(text).replace(/\s+/g, " ").trim()
  if (isAscii(line)) return line.length <= width ? line : `${line.slice(0, width - 1)}…`
  const { truncated, index } = measure(line, { limit: width, ellipsis: "…" })
  return truncated ? `${line.slice(0, index)}…` : line
}

const stringWidth = (text: string): number => (isAscii(text) ? text.length : measure(text).width)

/** Aligned columns. Cells may be coloured, and must be `oneLine` already. */
export const table = (header: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<string>>): string => {
  const lines = [header.map(colour.dim), ...rows]
  const widths = header.map((_, at) => lines.reduce((most, line) => Math.max(most, stringWidth(line[at] ?? "")), 0))
  const pad = (cell: string, at: number): string => cell + " ".repeat((widths[at] ?? 0) - stringWidth(cell))
  return lines.map((line) => line.map(pad).join("  ").trimEnd()).join("\n")
}

const AGES = [
  ["d", 864e5],
  ["h", 36e5],
  ["m", 6e4],
  ["s", 1e3],
] as const

/** `5m ago`. */
export const ago = (timestamp: string): string => {
  const age = Date.now() - Date.parse(timestamp)
  const unit = AGES.find(([, size]) => age >= size)
  return unit === undefined ? "now" : `${Math.floor(age / unit[1])}${unit[0]} ago`
}

/** `2026-03-01 14:05:07`, in local time, as Sweden writes it. */
export const localTime = (timestamp: string): string => new Date(timestamp).toLocaleString("sv-SE")

/** `1 error`, `2 errors`. */
export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`

/** A path as people write it, with `~` for their home. */
export const shortPath = (path: string): string => {
  const home = process.env.HOME
  return oneLine(home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path)
}

import { safe } from "./safe.ts"

/** A spreadsheet takes a cell that opens with one of these for a formula, also after white space or in full width. */
const FORMULA = /^[\s"]*[=+\-@＝＋－＠]/

const cell = (value: string | number | undefined): string => {
  if (typeof value !== "string") return String(value ?? "")
  // Where a semicolon or a tab separates cells, one inside a text begins a cell too.
  const text = safe(value).replace(/[^;\t\n]+/g, (part) => (FORMULA.test(part) ? `'${part}` : part))
  return /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text
}

/** RFC 4180, but with LF. No text becomes a formula. */
export const csv = (rows: ReadonlyArray<ReadonlyArray<string | number | undefined>>): string =>
  rows.map((row) => row.map(cell).join(",")).join("\n")

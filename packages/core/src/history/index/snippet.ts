import type { SearchHit } from "@muster/contracts"

const BEFORE = 60
const LENGTH = 200

/** A line's worth of the text around its first match, with every match in it marked. */
export const snippetOf = (text: string, finder: RegExp): Pick<SearchHit, "snippet" | "highlights"> => {
  const whole = text.normalize("NFD").replace(/\s+/g, " ").trim()
  const first = Math.max(0, whole.search(finder))
  // Start and end at a space where there is one near, and never inside a character.
  const lead = whole.slice(Math.max(0, first - BEFORE), first)
  const start = first - (first > BEFORE ? lead.replace(/^(?:\S{0,20} |[\p{M}\p{Cs}]+)/u, "") : lead).length
  const cut = whole.slice(start, start + LENGTH)
  const isCut = start + LENGTH < whole.length
  const window = isCut ? cut.replace(/(?: \S{0,20}|\p{Cs})$/u, "") : cut

  let snippet = start > 0 ? "…" : ""
  let taken = 0
  const highlights = [...window.matchAll(finder)].map(({ 0: match, index }) => {
    snippet += window.slice(taken, index).normalize()
    const from = snippet.length
    snippet += match.normalize()
    taken = index + match.length
    return { start: from, end: snippet.length }
  })
  return { snippet: snippet + window.slice(taken).normalize() + (isCut ? "…" : ""), highlights }
}

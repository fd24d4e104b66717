import { createContext } from "react"

/** True inside the message that a search found, whose long texts are shown whole: the match may be anywhere. */
export const Unabridged = createContext(false)

/** About as far as a search's snippet reaches. */
const NEAR = 120

/** Where the longest of the words stands with most of the others near it. */
const bestPlace = (text: string, words: ReadonlyArray<string>): { start: number; end: number } | undefined => {
  const patterns = words
    .toSorted((a, b) => b.length - a.length)
    .map((word) => new RegExp(word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "gi"))
  const places = patterns.map((pattern) => [...text.matchAll(pattern)]).find(({ length }) => length > 0) ?? []
  const scored = places.map(({ index: start, 0: { length } }) => {
    const around = text.slice(Math.max(0, start - NEAR), start + length + NEAR)
    // "cat" is also in "concatenate".
    const isWord = !/[\p{L}\p{N}]/u.test(text.charAt(start - 1) + text.charAt(start + length))
    const score = patterns.filter((pattern) => around.search(pattern) !== -1).length + (isWord ? 0.5 : 0)
    return { start, end: start + length, score }
  })
  return scored.sort((a, b) => b.score - a.score)[0]
}

const BLOCKS = "p, pre, li, td, th, h1, h2, h3, h4, h5, h6, header, div"

/** An element's text as it reads: highlighting and emphasis split a word into nodes, and only a block ends one. */
const readText = (message: Element): { text: string; starts: ReadonlyArray<readonly [Node, number]> } => {
  const walker = document.createTreeWalker(message, NodeFilter.SHOW_TEXT)
  const starts: Array<readonly [Node, number]> = []
  let text = ""
  let block: Element | null | undefined
  while (walker.nextNode()) {
    const { parentElement, textContent } = walker.currentNode
    // A summary repeats the start of what is below it, and cuts that off.
    if (parentElement?.closest("summary, .prompt > header")) continue
    if (block !== parentElement?.closest(BLOCKS)) text += "\n"
    block = parentElement?.closest(BLOCKS)
    starts.push([walker.currentNode, text.length])
    text += textContent
  }
  return { text, starts }
}

const rangeOf = (message: Element, match: string): Range | undefined => {
  const { text, starts } = readText(message)
  // Markdown swallows some punctuation, and JSON adds some.
  const place = bestPlace(text, match.match(/\S+/g) ?? []) ?? bestPlace(text, match.match(/[\p{L}\p{N}]+/gu) ?? [])
  const first = place && starts.findLast(([, at]) => at <= place.start)
  const last = place && starts.findLast(([, at]) => at < place.end)
  if (!place || !first || !last) return undefined
  const range = new Range()
  range.setStart(first[0], place.start - first[1])
  range.setEnd(last[0], place.end - last[1])
  return range
}

/** Marks the words in a message, and scrolls the boxes inside it to them. Gives where they are, if they are there. */
export const revealMatch = (message: Element, match: string): Range | undefined => {
  const range = rangeOf(message, match)
  if (range === undefined) return undefined
  CSS.highlights.set("match", new Highlight(range))
  for (let box = range.startContainer.parentElement; box && box !== message; box = box.parentElement) {
    const [words, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()]
    box.scrollTop += words.top - frame.top - frame.height / 3
    if (words.right > frame.right) box.scrollLeft += words.left - frame.left - frame.width / 3
  }
  return range
}

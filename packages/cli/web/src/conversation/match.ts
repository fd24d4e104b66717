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

const rangeOf = (message: Element, words: ReadonlyArray<string>): Range | undefined => {
  const walker = document.createTreeWalker(message, NodeFilter.SHOW_TEXT)
  const nodes: Array<Node> = []
  // A summary repeats the start of what is below it, and cuts that off.
  while (walker.nextNode()) if (!walker.currentNode.parentElement?.closest("summary")) nodes.push(walker.currentNode)
  const place = bestPlace(nodes.map(({ textContent }) => textContent).join(" "), words)
  if (place === undefined) return undefined
  let offset = 0
  for (const node of nodes) {
    const length = node.textContent?.length ?? 0
    if (place.end <= offset + length) {
      const range = new Range()
      range.setStart(node, place.start - offset)
      range.setEnd(node, place.end - offset)
      return range
    }
    offset += length + 1
  }
  return undefined
}

/** Marks the words in a message, scrolls the boxes inside it to them, and gives how far below its top they are. */
export const revealMatch = (message: Element, match: string): number => {
  const range = rangeOf(message, match.split(/\s+/).filter(Boolean))
  if (range === undefined) return 0
  CSS.highlights.set("match", new Highlight(range))
  for (let box = range.startContainer.parentElement; box && box !== message; box = box.parentElement) {
    const [words, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()]
    box.scrollTop += words.top - frame.top - frame.height / 3
    if (words.right > frame.right) box.scrollLeft += words.left - frame.left - frame.width / 3
  }
  return range.getBoundingClientRect().top - message.getBoundingClientRect().top
}

import { commandOf, type SearchHit, SearchResult } from "@muster/contracts"
import { type SearchOptions, SessionIndex } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerSessionIndex } from "@muster/node/sessionIndex"
import { Layer } from "effect"
import { withProgress } from "../output/progress.ts"
import { commandOn, type OutputOptions, remark, show } from "../output/run.ts"
import { ago, colour, oneLine, safe, shortPath } from "../output/text.ts"

const ROLES = { user: "prompt", assistant: "reply", tool: "tool input" } as const

const highlighted = ({ snippet, highlights }: SearchHit): string => {
  const marked = highlights.map(
    ({ start, end }, at) =>
      safe(snippet.slice(highlights[at - 1]?.end ?? 0, start)) +
      colour.bold(colour.yellow(safe(snippet.slice(start, end)))),
  )
  return marked.join("") + safe(snippet.slice(highlights.at(-1)?.end ?? 0))
}

const hitInWords = (hit: SearchHit): string => {
  const { agent, cwd, timestamp, role, sessionId, messageId, resumeCommand } = hit
  return [
    [colour.cyan(shortPath(cwd ?? "?")), agent, ROLES[role], timestamp === null ? "" : ago(timestamp)]
      .join("  ")
      .trim(),
    `  ${highlighted(hit)}`,
    colour.dim(`  open:   ${oneLine(commandOf({ action: "show", args: [sessionId], options: { from: messageId } }))}`),
    ...(resumeCommand === undefined ? [] : [colour.dim(`  resume: ${safe(resumeCommand).replaceAll("\n", " ")}`)]),
  ].join("\n")
}

/** The shell takes the quotes off `muster search "rate limit"`, so an argument with a space in it is a phrase. */
const asTyped = (word: string): string => (/^[^"“]*\s[^"”]*$/.test(word) ? `"${word}"` : word)

export const search = commandOn(Layer.provideMerge(layerSessionIndex, layerBase()))(function* (
  words: ReadonlyArray<string>,
  options: OutputOptions & SearchOptions,
) {
  const index = yield* SessionIndex
  const find = (query: string): ReturnType<typeof index.search> =>
    withProgress("Indexing", (onProgress) => index.search(query, { ...options, onProgress }))
  const [strict, loose] = [words.map(asTyped).join(" "), words.join(" ")]
  let result = yield* find(strict)
  if (result.hits.length === 0 && loose !== strict) {
    result = yield* find(loose)
    if (result.hits.length > 0) yield* remark("No message has that very phrase. These have all of its words.")
  }
  yield* show(options, SearchResult, result, ({ hits }) => hits.map(hitInWords).join("\n\n") || "Nothing found.")
})

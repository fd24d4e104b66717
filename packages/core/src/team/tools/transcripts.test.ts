import type { Message } from "@muster/contracts"
import { expect, it } from "vitest"
import { pageOf, screenView } from "./transcripts.ts"
import { preview } from "./views.ts"

const twelve = Array.from({ length: 12 }, (_, n): Message => ({
  id: `m${n}`,
  role: "user",
  content: `${n}`,
  timestamp: null,
}))

it.each([
  { pages: 1, offset: 0, from: 7, to: 12 },
  { pages: 2, offset: 0, from: 2, to: 12 },
  { pages: 1, offset: 1, from: 2, to: 7 },
  { pages: 3, offset: 2, from: 0, to: 2 },
])("$pages pages at offset $offset are messages $from to $to", ({ pages, offset, from, to }) => {
  const tail = twelve.slice(-5 * (pages + offset))
  const page = pageOf({ messages: tail, earlier: 12 - tail.length }, pages, offset)
  expect(page.messages.map(({ content }) => content)).toEqual(twelve.slice(from, to).map(({ content }) => content))
  expect(page.page_info).toMatchObject({ total_messages: 12, total_pages: 3, start_index: from, end_index: to })
})

it("an offset past the end gives no messages, and says where the end is", () => {
  expect(pageOf({ messages: twelve, earlier: 0 }, 1, 3)).toMatchObject({
    messages: [],
    page_info: { pages_returned: 0, note: "The last offset is 2." },
  })
})

it("a turn of tool calls alone is a message, without the calls' results", () => {
  const call = { id: "c", name: "Bash", input: { command: "ls" } }
  const message: Message = {
    id: "m",
    role: "assistant",
    content: "",
    timestamp: null,
    toolCalls: [{ ...call, result: "a" }],
  }
  expect(pageOf({ messages: [message], earlier: 0 }, 1, 0).messages[0]?.tool_uses).toEqual([call])
})

it("a preview counts characters, and splits none", () => {
  expect(preview("😀😀", 2)).toBe("😀😀")
  expect(preview("😀😀😀", 2)).toBe("😀😀...")
})

it("a screen's preview is its last 15 lines with text", () => {
  const lines = Array.from({ length: 20 }, (_, n) => `line ${n}`)
  expect(screenView("Ada", lines.join("\n \n")).screen_preview).toBe(lines.slice(5).join("\n"))
})

import { type Conversation, type Message, SessionId } from "@muster/contracts"
import { expect, test } from "vitest"
import { makeRenderer } from "./conversation.ts"

const update = (...messages: Array<Partial<Message>>): Conversation => ({
  sessionId: SessionId.make("s"),
  messages: messages.map((message) => ({ id: "m-0", role: "assistant", content: "", timestamp: null, ...message })),
  earlier: 0,
  cursor: "",
  conversationMtimeNs: 0n,
  skippedLines: 0,
})
const call = { id: "t", name: "Bash", input: { description: "List", command: "ls\n-l" } }

test("a tool call takes one line, unless it is unfolded", () => {
  const message = update({ content: "Looking.", toolCalls: [{ ...call, result: "a.txt" }] })
  expect(makeRenderer({ follow: true })(message)).toBe("Assistant\n  Looking.\n  ▸ Bash ls -l")
  expect(makeRenderer({ full: true })(message)).toContain("    │ command: ls\n    │ -l\n    result\n    │ a.txt")
})

test("of a message that comes again, only what is new is printed", () => {
  const render = makeRenderer({ follow: true })
  render(update({ toolCalls: [call] }))
  const failed = [{ ...call, result: "No such file", isError: true }]
  expect(render(update({ toolCalls: failed }))).toBe("    failed: No such file")
  expect(render(update({ toolCalls: failed, content: "It is gone.", callsFirst: true }))).toBe("  It is gone.")
})

test.each([{}, { full: true }, { markdown: true, full: true }])("no escape sequence gets through with %o", (style) => {
  const evil = "a\x1b]0;title\x07\x1b[2J\x9b1m\rb"
  const toolCalls = [{ id: "t", name: evil, input: { [evil]: evil }, result: evil, isError: true, subagent: evil }]
  const text = makeRenderer(style)(
    update({ content: evil, thinking: evil, toolCalls }, { id: "n", role: "notice", content: evil }),
  )
  expect(text.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u)
})

test("backticks in a result can't end its Markdown block", () => {
  const text = makeRenderer({ markdown: true, full: true })(update({ toolCalls: [{ ...call, result: "```\nx" }] }))
  expect(text).toContain("  ````\n  ```\n  x\n  ````")
})

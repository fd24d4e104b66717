import type { Message } from "@muster/contracts"
import { expect, test } from "vitest"
import { lastWordsOf } from "./lastWords.ts"

const reply = (content: string, more: Partial<Message> = {}): Message => ({
  id: "m",
  role: "assistant",
  content,
  timestamp: null,
  ...more,
})

test("last words are one line without Markdown's marks", () => {
  expect(lastWordsOf([reply("old"), reply("## Done\n\n**Two** files:\n```ts\n`a.ts`\n```")])).toBe(
    "Done Two files: a.ts",
  )
})

test("a bare tool call speaks for itself, and bare thinking is passed over", () => {
  const call = reply("", { toolCalls: [{ id: "c", name: "Bash", input: { command: "npm test" } }] })
  expect(lastWordsOf([call, reply("", { thinking: "hm" })])).toBe("Bash: npm test")
  expect(lastWordsOf([reply("", { thinking: "hm" })])).toBeNull()
})

test("a long message is cut between characters", () => {
  expect(lastWordsOf([reply(`a${"😀".repeat(500)}`)])).toBe(`a${"😀".repeat(199)}`)
})

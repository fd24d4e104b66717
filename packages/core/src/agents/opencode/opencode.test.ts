import { describe, expect, test } from "vitest"
import { askingPermissions, parseSettings } from "./permissions.ts"
import { type MessageRow, recordsOf } from "./rows.ts"
import { signals } from "./signals.ts"

const user = (text: string, created: number): MessageRow => ({
  id: text,
  info: { role: "user", time: { created } },
  parts: [{ type: "text", text }],
})
const assistant = (info: object, ...parts: Array<Record<string, unknown>>): MessageRow => ({
  id: "a",
  info: { role: "assistant", time: { created: 2 }, ...info },
  parts,
})
const done = (finish?: string) => ({ finish, time: { created: 2, completed: 9 } })
const tool = (callID: string, state: object) => ({
  type: "tool",
  tool: "bash",
  callID,
  state: { input: { callID }, ...state },
})
const said = { type: "text", text: "Hello", time: { start: 3, end: 4 } }

const textOf = (messages: Array<MessageRow>) =>
  recordsOf(messages)
    .map((it) => `${JSON.stringify(it)}\n`)
    .join("")
const storyOf = (...messages: Array<MessageRow>) =>
  recordsOf(messages).flatMap((record) => signals(record).map((it) => (it.kind === "ended" ? it.outcome : it.kind)))

describe("a session's rows", () => {
  test("give a transcript that only grows, while the rows change in place", () => {
    const [first, second] = [user("go", 1), user("and this", 5)]
    const [running, ran] = [{ status: "running" }, { status: "completed", output: "ok" }]
    const moments = [
      [{ ...first, parts: [] }],
      [first, assistant({}, { type: "text", text: "", time: { start: 3 } })],
      [first, assistant({}, said, tool("1", { status: "pending", input: {} }))],
      [first, assistant({}, said, tool("1", ran)), second],
      [first, assistant({}, said, tool("1", ran), tool("2", running)), second],
      [first, assistant(done("tool-calls"), said, tool("1", ran), tool("2", ran)), second],
    ].map(textOf)
    moments.slice(1).forEach((text, at) => expect(text.slice(0, moments[at]!.length)).toBe(moments[at]))
    expect(new Set(moments).size).toBe(moments.length)
  })

  test("keep their offsets when a prompt turns out to have joined a turn that looked over", () => {
    const over = [user("go", 1), assistant(done("stop"), said)]
    expect(storyOf(...over, user("next", 10))).toEqual(["prompt", "output", "completed", "prompt"])
    expect(storyOf(...over, user("next", 5))).toEqual(["prompt", "output", "prompt"])
    expect(textOf([...over, user("next", 5)]).indexOf('{"type":"prompt","timestamp":"1970-01-01T00:00:00.005')).toBe(
      textOf(over).length,
    )
  })

  const refused = "The user rejected permission to use this specific tool call"
  test.each([
    ["a refusal", assistant(done("tool-calls"), tool("1", { error: `${refused}.` })), "interrupted"],
    [
      "a refusal with a reason",
      assistant(done("tool-calls"), tool("1", { error: `${refused} with the following feedback: no` })),
      "result",
    ],
    ["a call whose provider says stop", assistant(done("stop"), tool("1", { output: "" })), "result"],
    ["an overflow, or an abort between retries", assistant(done()), "prompt"],
    ["an API error", assistant({ ...done(), error: { name: "APIError" } }), "failed"],
    ["a compaction's summary", assistant({ ...done("stop"), summary: true }, said), "prompt"],
  ])("after %s, the last signal is right", (_, message, last) =>
    expect(storyOf(user("go", 1), message).at(-1)).toBe(last),
  )

  test("end a response that a crash cut off, once another follows", () => {
    expect(storyOf(user("go", 1), assistant({}), user("again", 5), assistant({}))).toEqual([
      "prompt",
      "interrupted",
      "prompt",
    ])
  })
})

describe("a worker's permissions", () => {
  const all = { bash: "ask", edit: "ask", webfetch: "ask" }
  const { bash: _, ...others } = all
  test.each([
    ["ask where the settings say nothing", [{}], undefined, all],
    ["leave a ban alone", [{ permission: { bash: "deny" } }], undefined, others],
    ["leave a tool off that older settings turn off", [{ tools: { bash: false } }], undefined, others],
    ["leave a rule for everything alone", [{ permission: { "*": "deny" } }], undefined, {}],
    ["leave a bare action alone", [{ permission: "allow" }], undefined, {}],
    ["keep the variable's own rules", [], '{"bash":"allow"}', { bash: "allow", ...others }],
    [
      "put the default before the user's patterns",
      [{ permission: { bash: { "git *": "allow" } } }, { permission: { bash: { "git push *": "deny" } } }],
      undefined,
      { "bash*": { "*": "ask", "git *": "allow", "git push *": "deny" }, ...others },
    ],
  ])("%s", (_, settings, variable, rules) => expect(askingPermissions(settings, variable)).toBe(JSON.stringify(rules)))

  test("are read from settings with comments, trailing commas and CRLF", () => {
    const text = '// mine\r\n{ "$schema": "https://a/b,}", /* no */ "permission": { "bash": "deny", // ever\r\n }, }'
    expect(parseSettings(text)).toEqual({ $schema: "https://a/b,}", permission: { bash: "deny" } })
  })
})

import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import type { Signal } from "../../agents/abilities.ts"
import { claude } from "../../agents/claude/agent.ts"
import { codex } from "../../agents/codex/agent.ts"
import { endUnmarked, type Mark, step, type Trace } from "./turns.ts"

type Marked = readonly [Signal, Mark]

const fold = (signals: ReadonlyArray<Marked>): Trace =>
  signals.reduce<Trace>((trace, [signal, mark]) => step(trace, signal, mark), { offset: 0, ended: [] })

const foldAll = (...signals: ReadonlyArray<Signal>): Trace =>
  fold(signals.map((signal, at) => [signal, { start: at, end: at + 1, at }]))

const recorded = (name: string): ReadonlyArray<Marked> =>
  readFileSync(new URL(`../../history/fixtures/recorded/${name}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .flatMap((record, start) =>
      (name.startsWith("claude") ? claude : codex)
        .turns!.signals(record)
        .map((signal): Marked => [signal, { start, end: start + 1, at: Date.parse(record.timestamp) }]),
    )

/** Each turn as `prompts → outcome: reply`. */
const told = ({ ended }: Trace): ReadonlyArray<string> =>
  ended.map(
    ({ prompts, reply }) =>
      `${prompts.map(({ text }) => text).join(" + ")} → ${reply.outcome}: ${reply.text.slice(0, 40)}`,
  )

const RECORDINGS = {
  "claude-api-error": [
    "Trigger error 500 → failed: API Error: 500 mock 500. This is a serve",
    "Trigger error 429 → failed: API Error: Request rejected (429) · mock",
    "Try again → completed: OK.",
  ],
  "claude-compaction": [
    "please list the files → completed: There is one file, README.md.",
    "Thanks for that → completed: OK.",
    "Carry on → completed: OK.",
  ],
  "claude-interactive-queueing": [
    "Hello, this is the shop repo. → completed: OK.",
    "Run the slow build + Also mention the version → completed: OK.",
    "Tell a slow story → completed: Once upon a time there was a shop.\nIt so",
    "First follow-up + Second follow-up → completed: OK.",
  ],
  "claude-interrupt": [
    "Tell a slow story → interrupted: Once upon a time there was a shop.\nIt so",
    "Run the slow build → interrupted: Building.",
    "Please think long → interrupted: ",
    "Never mind, say hello → completed: OK.",
  ],
  "codex-exec-api-error": ["Summarise the repo %http:500 → failed: We’re currently experiencing high demand"],
  "codex-exec-code-mode-resume": [
    "Add a greeting file %code → completed: Added hello.txt.",
    "What did you just add? → completed: Reply to: What did you just add?",
  ],
  "codex-exec-tools": ["Add a greeting file %tools → completed: Added hello.txt."],
  "codex-tui-interrupt": [
    "Run the slow tests %sh:sleep 31 → interrupted: ",
    "Think it over %slow:20 → interrupted: ",
    "Never mind, just say hello → completed: Reply to: Never mind, just say hello",
  ],
}

describe("the turns of a recorded session", () => {
  it.each(Object.entries(RECORDINGS))("each have their prompts and reply, in %s", (name, turns) => {
    const trace = fold(recorded(name))
    expect([told(trace), trace.open]).toEqual([turns, undefined])
  })

  it.each(Object.keys(RECORDINGS))("are the same from the end of any of them, in %s", (name) => {
    const signals = recorded(name)
    const { ended } = fold(signals)
    expect(ended.length).toBeGreaterThan(0)
    for (const [at, { endOffset }] of ended.entries())
      expect(fold(signals.filter(([, { start }]) => start >= endOffset)).ended).toEqual(ended.slice(at + 1))
  })
})

describe("a turn", () => {
  const [started, completed] = [{ kind: "started" }, { kind: "ended", outcome: "completed" }] as const

  it("replies with its last response, whose parts join", () => {
    const said = (text: string, response: string): Signal => ({ kind: "output", text, response })
    expect(
      foldAll(started, said("Looking.", "a"), said("One.", "b"), said("Two.", "b"), completed).ended,
    ).toMatchObject([{ reply: { text: "One.\nTwo." } }])
  })

  it("that the next cuts off is interrupted, unless it had answered", () => {
    const { ended } = foldAll(started, started, { kind: "output", text: "Done.", final: true }, started)
    expect(ended.map(({ reply }) => reply.outcome)).toEqual(["interrupted", "completed"])
  })

  it("stays open while its subagents may run, and keeps its reply", () => {
    const trace = foldAll(started, { kind: "delegated" }, { ...completed, text: "Started it." })
    expect([trace.ended, trace.open?.inBackground]).toEqual([[], true])
    expect(endUnmarked(trace, 9, 9).ended).toMatchObject([{ reply: { outcome: "completed", text: "Started it." } }])
  })

  it("keeps the calls that have no result, and lists those that were refused", () => {
    const call = (id: string): Signal => ({ kind: "call", call: { id, tool: id, input: {} } })
    const { open } = foldAll(
      started,
      call("a"),
      call("b"),
      call("c"),
      { kind: "result", id: "a" },
      { kind: "result", id: "c", denied: true },
    )
    expect(open).toMatchObject({ pending: [{ id: "b" }], denials: [{ tool: "c" }] })
  })

  it("that Codex fails with an API's JSON gives that error's message", () => {
    const payload = { type: "task_complete", error: { message: '{"error":{"message":"Bad input."}}' } }
    const { ended } = foldAll(started, ...codex.turns!.signals!({ type: "event_msg", payload }))
    expect(ended).toMatchObject([{ reply: { outcome: "failed", text: "Bad input." } }])
  })

  it("isn't opened by what trails the last one", () => {
    expect(foldAll({ kind: "result", id: "a" }, completed)).toEqual({ offset: 0, ended: [] })
  })
})

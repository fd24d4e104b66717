import { describe, expect } from "@effect/vitest"
import type { Conversation, Message } from "@muster/contracts"
import { Effect } from "effect"
import { Conversations, type ReadOptions } from "../Conversations.ts"
import { gist, layerMachine, testOn, write } from "../fixtures/machine.ts"
import { claude, codex, jsonl, uuid } from "../fixtures/records.ts"
import { STRETCH_BYTES } from "./changes.ts"

const PATH = "/t.jsonl"
const test = testOn(layerMachine)
const read = (options?: ReadOptions) => Effect.flatMap(Conversations, (it) => it.read({ path: PATH }, options))
const marked = ({ messages }: Pick<Conversation, "messages">) => messages.filter((it) => it.withdrawn).map(gist)
const link = (uuid: string, parentUuid: string | null) => ({ uuid, parentUuid })
const turn = (id: string, parent: string | null, text = id) => [
  claude.user(text, link(id, parent)),
  claude.says(id, `re ${id}`, link(`${id}'`, id)),
]
const withdrawnOf = (...records: Array<unknown>) =>
  Effect.map(Effect.zipRight(write(PATH, jsonl(...records)), read()), marked)

describe("what the model no longer sees is marked", () => {
  test("a rewound branch, with all of its turns", function* () {
    const found = yield* withdrawnOf(...turn("a", null), ...turn("b", "a'"), ...turn("c", "b'"), ...turn("d", "a'"))
    expect(found).toEqual(["user: b", "assistant: re b", "user: c", "assistant: re c"])
  })

  test("a first prompt that was taken back", function* () {
    expect(yield* withdrawnOf(claude.user("a", link("a", null)), ...turn("b", null))).toEqual(["user: a"])
  })

  test("Codex's turns that were rolled back", function* () {
    const back = codex.event({ type: "thread_rolled_back", num_turns: 1 })
    const turns = ["a", "b"].flatMap((it) => [codex.user(it), codex.says(`re ${it}`)])
    const found = yield* withdrawnOf(codex.meta(uuid("d1")), ...turns, back, codex.user("c"))
    expect(found).toEqual(["user: b", "assistant: re b"])
  })

  test("but not parallel calls, local commands, or what precedes a compaction or a lost line", function* () {
    const command = (id: string) => claude.user(`<command-name>/${id}</command-name>`, link(id, "r2"))
    const found = yield* withdrawnOf(
      claude.user("a", link("a", null)),
      { ...claude.calls("m", "t1"), ...link("c1", "a") },
      { ...claude.calls("m", "t2"), ...link("c2", "c1") },
      claude.result("t1", "one", link("r1", "c1")),
      claude.result("t2", "two", link("r2", "c2")),
      command("status"),
      command("mcp"),
      { type: "system", subtype: "compact_boundary", ...link("k", null) },
      ...turn("b", "k"),
      ...turn("c", "lost"),
    )
    expect(found).toEqual([])
  })

  test("a reader with a cursor gets the message again, marked, and only once", function* () {
    yield* write(PATH, jsonl(...turn("a", null), ...turn("b", "a'"), ...turn("c", "b'")))
    const { cursor } = yield* read()
    yield* write(PATH, jsonl(claude.user("d", link("d", "a'"))), "a")
    const news = yield* read({ cursor })
    expect(news.messages).toEqual((yield* read()).messages.slice(2))
    expect(marked(news)).toHaveLength(4)
    expect((yield* read({ cursor: news.cursor })).messages).toEqual([])
  })

  test("also in batches that were handed over before the rewind was read", function* () {
    const long = "x".repeat(STRETCH_BYTES)
    yield* write(PATH, jsonl(...turn("a", null), ...turn("b", "a'", long), ...turn("c", "b'"), ...turn("d", "a'")))
    const messages: Array<Message> = []
    yield* read({ onBatch: (batch) => Effect.sync(() => void messages.push(...batch)) })
    expect(messages.map(({ withdrawn }) => withdrawn)).toEqual([undefined, undefined, true])
  })
})

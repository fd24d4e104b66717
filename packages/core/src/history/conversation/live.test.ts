import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import type { Conversation, Message } from "@muster/contracts"
import { Effect, FastCheck as fc, Queue, Stream, TestClock } from "effect"
import { MAX_LINE_BYTES } from "../../system/lines.ts"
import { Conversations, type ReadOptions } from "../Conversations.ts"
import { gist, layerMachine, testOn, write } from "../fixtures/machine.ts"
import { claude, codex, jsonl, uuid } from "../fixtures/records.ts"
import { claudeLines, codexLines, splits } from "../fixtures/transcripts.ts"
import { decodeCursor } from "./position.ts"

const PATH = claude.path(uuid("c1"))
const read = (options?: ReadOptions, path = PATH) => Effect.flatMap(Conversations, (it) => it.read({ path }, options))
const gists = ({ messages }: Conversation) => messages.map(gist)
const prompts = (...texts: Array<string>) => jsonl(...texts.map((text) => claude.user(text)))
const test = testOn(layerMachine)

describe("reading on from a cursor", () => {
  test("delivers a message again, under its id, when its result arrives", function* () {
    yield* write(PATH, jsonl(claude.user("go"), claude.calls("m1", "t1")))
    const first = yield* read()
    expect((yield* read({ cursor: first.cursor })).messages).toEqual([])
    yield* write(PATH, jsonl(claude.result("t1", "ok")), "a")
    const { messages } = yield* read({ cursor: first.cursor })
    expect(messages.map((it) => [it.id, gist(it)])).toEqual([["claude-c1000000-1", "assistant: [Bash → ok]"]])
  })

  test("starts at the oldest message that can still change", function* () {
    const settled = jsonl(claude.calls("m1", "t1"), claude.result("t1", "ok"), claude.user("more"))
    yield* write(PATH, settled + jsonl(claude.calls("m2", "t2")))
    expect((yield* decodeCursor((yield* read()).cursor)).checkpoint).toEqual({ offset: settled.length, index: 2 })
  })

  test("waits for the end of an unfinished line", function* () {
    const line = prompts("two")
    yield* write(PATH, prompts("one") + line.slice(0, 50))
    const first = yield* read()
    expect([gists(first), first.skippedLines]).toEqual([["user: one"], 0])
    yield* write(PATH, line.slice(50), "a")
    expect(gists(yield* read({ cursor: first.cursor }))).toEqual(["user: two"])
  })

  for (const [what, next] of [
    ["cut short", ["one"]],
    ["rewritten at the same length", ["uno", "dos"]],
    ["rewritten and longer", ["uno", "dos", "tres"]],
  ] as const) {
    test(`starts afresh when the file was ${what}`, function* () {
      yield* write(PATH, prompts("one", "two"))
      const { cursor } = yield* read()
      yield* write(PATH, prompts(...next))
      const again = yield* read({ cursor })
      expect([again.reset, gists(again)]).toEqual([true, next.map((text) => `user: ${text}`)])
    })
  }

  it.each([
    ["Claude Code", claudeLines, PATH],
    ["Codex", codexLines, codex.path(uuid("d1"))],
  ])("gives what a whole read gives, for any split of a %s transcript into appends", (_, lines, path) =>
    fc.assert(
      fc.asyncProperty(splits(lines), (pieces) =>
        Effect.gen(function* () {
          const seen = new Map<string, Message>()
          let last: Conversation | undefined
          for (const piece of pieces) {
            yield* write(path, piece, "a")
            last = yield* (yield* Conversations).read(path.slice(-42, -6), { cursor: last?.cursor })
            expect(last.reset).toBeUndefined()
            for (const message of last.messages) seen.set(message.id, message)
          }
          const whole = yield* (yield* Conversations).read(path.slice(-42, -6))
          expect([...seen.values()]).toEqual(whole.messages)
          expect(last?.skippedLines).toBe(whole.skippedLines)
        }).pipe(Effect.provide(layerMachine), Effect.runPromise),
      ),
      { seed: 20260301, numRuns: 50 },
    ),
  )
})

describe("a page of a conversation", () => {
  test("is chosen by last, before, from and first, and tells how much came earlier", function* () {
    yield* write(PATH, prompts(..."012345"))
    const page = (options: ReadOptions) =>
      Effect.map(read(options), ({ earlier, messages }) => [earlier, messages.map(({ content }) => content).join("")])
    expect(yield* page({ last: 2 })).toEqual([4, "45"])
    expect(yield* page({ last: 3, before: "claude-c1000000-4" })).toEqual([1, "123"])
    expect(yield* page({ first: 2, from: "claude-c1000000-3" })).toEqual([3, "34"])
    expect(yield* page({ last: 0 })).toEqual([6, ""])
  })
})

describe("bad input", () => {
  const [one, two] = [prompts("one"), prompts("two")]
  for (const [what, text, skipped] of [
    ["a BOM, CRLF and blank lines", `\ufeff${one}\n \n${two}`.replaceAll("\n", "\r\n"), 0],
    ["no final line feed", one + two.trimEnd(), 0],
    ["an unknown record", one + jsonl({ type: "new", message: 7 }, { type: "assistant", message: null }) + two, 0],
    ["a spliced line", one + one.slice(0, 30) + one + two, 1],
    ["NULs and JSON that is no record", `${one}\0\0\0\n[1]\nnull\n${two}`, 3],
    ["an over-long line", `${one}${prompts("x".repeat(MAX_LINE_BYTES))}${two}`, 1],
  ] as const) {
    test(`${what} costs at most that line`, function* () {
      yield* write(PATH, text)
      const conversation = yield* read()
      expect([gists(conversation), conversation.skippedLines]).toEqual([["user: one", "user: two"], skipped])
    })
  }

  test("a raw U+2028 and a lone surrogate stay in their message", function* () {
    yield* write(PATH, prompts("a\u2028b\ud800"))
    expect(gists(yield* read())).toEqual(["user: a\u2028b\ud800"])
  })

  test("missing, unreadable and empty are three answers", function* () {
    expect((yield* Effect.flip(read()))._tag).toBe("SessionNotFoundError")
    for (const text of ["Dear diary,\n", (one + two).replaceAll("\n", "\r")]) {
      yield* write(PATH, text)
      expect((yield* Effect.flip(read())).message).toMatch(/one JSON record on each line/)
    }
    yield* write(PATH, "")
    expect((yield* read()).messages).toEqual([])
    expect((yield* Effect.flip(read({ cursor: "nonsense" })))._tag).toBe("InvalidInputError")
  })

  test("a string is never taken for a path", function* () {
    yield* write(PATH, one)
    yield* write("/secret/agent-x.jsonl", one)
    for (const ref of [PATH, `../../secret/x@${uuid("c1")}`, "x@../../../../secret"]) {
      expect((yield* Effect.flip((yield* Conversations).read(ref)))._tag).toBe("SessionNotFoundError")
    }
  })
})

describe("following", () => {
  const follow = (ref: string) =>
    Effect.gen(function* () {
      const updates = yield* Queue.unbounded<Conversation>()
      yield* Effect.fork(Stream.runForEach((yield* Conversations).follow(ref), (update) => updates.offer(update)))
      return updates
    })

  test("gives what there is and then each append, without waiting for the clock", function* () {
    yield* write(PATH, prompts("one"))
    const updates = yield* follow("c1")
    expect(gists(yield* updates.take)).toEqual(["user: one"])
    yield* write(PATH, prompts("two"), "a")
    expect(gists(yield* updates.take)).toEqual(["user: two"])
  })

  test("goes on with a Codex session that is archived and then rewound", function* () {
    const id = uuid("d1")
    const kept = jsonl(codex.meta(id), codex.user("one"))
    yield* write(codex.path(id), kept + jsonl(codex.user("two")))
    const updates = yield* follow(id)
    yield* updates.take
    yield* Effect.fork(Effect.forever(TestClock.adjust("1 second")))
    const archived = codex.path(id).replace("sessions/2026/03/01", "archived_sessions")
    yield* write(archived.replace(/[^/]+$/, "other"), "")
    yield* (yield* FileSystem.FileSystem).rename(codex.path(id), archived)
    yield* write(archived, jsonl(codex.user("archived")), "a")
    expect(gists(yield* updates.take)).toEqual(["user: archived"])
    const rewound = codex.meta(id, { history_base: { thread_id: id, end_byte_offset: kept.length } })
    yield* write(codex.path(`${id}_${uuid("d2")}`), jsonl(rewound, codex.user("three")))
    const update = yield* updates.take
    expect([update.reset, gists(update)]).toEqual([true, ["user: one", "user: three"]])
  })
})

import { readFileSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Conversations } from "../Conversations.ts"
import { gist, layerMachine, write } from "../fixtures/machine.ts"
import { claude, codex, jsonl, uuid } from "../fixtures/records.ts"

const read = (ref: string) => Effect.flatMap(Conversations, (conversations) => conversations.read(ref))
const gists = (ref: string) => Effect.map(read(ref), ({ messages }) => messages.map(gist))
const run = <A, E>(effect: Effect.Effect<A, E, Effect.Effect.Context<ReturnType<typeof write | typeof read>>>) =>
  Effect.runPromise(Effect.provide(effect, layerMachine))

const messagesOf = (text: string) =>
  run(
    Effect.gen(function* () {
      yield* write("/t.jsonl", text)
      return (yield* (yield* Conversations).read({ path: "/t.jsonl" })).messages
    }),
  )
const gistsOf = async (...records: Array<unknown>) => (await messagesOf(jsonl(...records))).map(gist)
const recorded = (name: string) =>
  messagesOf(readFileSync(new URL(`../fixtures/recorded/${name}.jsonl`, import.meta.url), "utf8"))
const text = (text: string) => ({ type: "text", text })

it("a call that OpenCode was refused is denied, and one that failed is not", async () => {
  const errors = ["The user rejected permission to use this specific tool call.", "No such file"]
  const records = errors.flatMap((error, id) => [
    { type: "call", message: "m", id, tool: "write" },
    { type: "result", id, error },
  ])
  const [message] = await messagesOf(jsonl({ type: "opencode.session", id: "ses_1" }, ...records))
  expect(message?.toolCalls?.map(({ denied }) => denied)).toEqual([true, undefined])
})

describe("a Claude Code transcript", () => {
  it("gives every prompt, without the context that was injected around it", async () => {
    expect(
      await gistsOf(
        claude.user("<b>my own XML</b>"),
        claude.user([text("<ide_selection>x</ide_selection>"), { type: "image" }, text("what is this?")]),
        claude.user("<system-reminder>r</system-reminder>\nafter a reminder"),
        claude.user('look\n\n<pasted_content id="1">\na\nb\n</pasted_content id="1">\n'),
        claude.user("a skill's body", { isMeta: true }),
        claude.user("<task-notification>done</task-notification>"),
        claude.user("from a peer", { origin: { kind: "peer" } }),
        claude.user("<task-notification>typed</task-notification>", { origin: { kind: "human" } }),
      ),
    ).toEqual([
      "user: <b>my own XML</b>",
      "user: [image]\nwhat is this?",
      "user: after a reminder",
      "user: look\n\na\nb",
      "user: <task-notification>typed</task-notification>",
    ])
  })

  it("is found under ~/.config/claude too", () =>
    run(
      Effect.gen(function* () {
        yield* write(claude.path(uuid("c1")).replace(".claude", ".config/claude"), jsonl(claude.user("old")))
        expect(yield* gists("c1")).toEqual(["user: old"])
      }),
    ))

  it("joins a result that was written before its call", async () => {
    const records = [claude.result("t1", "42"), claude.user("meanwhile"), claude.calls("m1", "t1")]
    expect(await gistsOf(...records)).toEqual(["user: meanwhile", "assistant: [Bash → 42]"])
  })

  it("gives a forked subagent its task, which shares a record with a result", async () => {
    const task = text("<fork-boilerplate>\nRules\n</fork-boilerplate>\n\nYour directive: Weigh it")
    const record = claude.user([{ type: "tool_result", tool_use_id: "t1", content: "started" }, task])
    expect(await gistsOf(claude.calls("m1", "t1"), record)).toEqual(["assistant: [Bash → started]", "user: Weigh it"])
  })

  it("turns slash commands and shell escapes into notices", async () => {
    expect(
      await gistsOf(
        claude.user(
          "<command-message>m</command-message><command-name>/fix</command-name><command-args>it</command-args>",
        ),
        claude.user("<bash-input>ls</bash-input>"),
        claude.user("<bash-stdout>a.txt</bash-stdout>"),
      ),
    ).toEqual(["notice: /fix it", "notice: ! ls"])
  })

  it("merges the lines of a response, even with results between them", async () => {
    expect(
      await gistsOf(
        claude.says("m1", "Looking."),
        claude.calls("m1", "t1"),
        claude.result("t1", "one"),
        claude.calls("m1", "t2"),
        claude.result("t2", [text("two"), { type: "image" }]),
        claude.says("m2", "Done."),
      ),
    ).toEqual(["assistant: Looking. [Bash → one] [Bash → two\n[image]]", "assistant: Done."])
  })

  it.each([
    ["2.1", `${uuid("c1")}/subagents/agent-a1`],
    ["2.0", "agent-a1"],
  ])("opens a subagent of %s from its parent's call", async (_, name) => {
    const messages = await run(
      Effect.gen(function* () {
        const result = claude.result("t1", "ok", { toolUseResult: { agentId: "a1" } })
        yield* write(claude.path(uuid("c1")), jsonl(claude.calls("m1", "t1"), result))
        yield* write(claude.path(name), jsonl(claude.user("Survey", { isSidechain: true })))
        return yield* gists((yield* read("c1")).messages[0]!.toolCalls![0]!.subagent!)
      }),
    )
    expect(messages).toEqual(["user: Survey"])
  })

  it("keeps 1.0's inline subagents out of the session, and opens each by itself", async () => {
    const side = (uuid: string, parentUuid: string | null) => ({ isSidechain: true, uuid, parentUuid })
    const [session, subagent] = await run(
      Effect.gen(function* () {
        const records = [
          claude.calls("m1", "toolu_1", { prompt: "Mine" }),
          claude.user("Other", side("o", null)),
          claude.user("Mine", side("a", null)),
          claude.says("m2", "Other's answer", side("p", "o")),
          claude.says("m3", "My answer", side("b", "a")),
          claude.result("toolu_1", "ok", { toolUseResult: { totalToolUseCount: 0 } }),
        ]
        yield* write(claude.path(uuid("c1")), jsonl(...records))
        const { messages } = yield* read("c1")
        return [messages.map(gist), yield* gists(messages[0]!.toolCalls![0]!.subagent!)]
      }),
    )
    expect(session).toEqual(["assistant: [Bash → ok]"])
    expect(subagent).toEqual(["user: Mine", "assistant: My answer"])
  })

  it("reads as it was recorded from 2.1.358", async () => {
    const prompts = (await recorded("claude-interactive-queueing")).filter(({ role }) => role === "user")
    expect(prompts.slice(1, 6).map(({ content }) => content)).toEqual([
      "Run the slow build",
      "Also mention the version",
      "Tell a slow story",
      "First follow-up",
      "Second follow-up",
    ])
    const notices = async (name: string) =>
      (await recorded(name)).filter(({ role }) => role === "notice").map(({ content }) => content.slice(0, 23))
    expect(await notices("claude-api-error")).toEqual(["API Error: 500 mock 500", "API Error: Request reje"])
    expect(await notices("claude-compaction")).toEqual(["Conversation compacted.", "/compact"])
    expect(await notices("claude-interrupt")).toEqual(["[Request interrupted by", "[Request interrupted by"])
  })
})

describe("a Codex rollout", () => {
  const meta = codex.meta(uuid("d1"))

  it("attaches calls to the next text, or lets them stand before reasoning, a prompt or the end", async () => {
    expect(
      await gistsOf(
        meta,
        ...[codex.calls("1"), codex.result("1", "a"), codex.says("Done.")],
        ...[codex.calls("2"), codex.thinks("Hm"), codex.result("2", "Exit code: 1")],
        ...[codex.calls("3"), codex.user("Stop"), codex.calls("4")],
      ),
    ).toEqual([
      "assistant: Done. [shell → a]",
      "assistant: [shell ✗ Exit code: 1]",
      "assistant: (Hm)",
      "assistant: [shell → …]",
      "user: Stop",
      "assistant: [shell → …]",
    ])
  })

  it("marks a denied call, whichever of its two records came first", async () => {
    const declined = codex.event({
      type: "item_completed",
      item: { type: "CommandExecution", id: "1", status: "declined" },
    })
    const records = [declined, codex.result("1", "aborted by user")]
    for (const ending of [records, records.toReversed()])
      expect(await gistsOf(meta, codex.calls("1"), ...ending)).toEqual(["assistant: [shell ⊘ aborted by user]"])
  })

  it("gives every kind of call, with arguments that aren't JSON as raw", async () => {
    const [message] = await messagesOf(
      jsonl(
        meta,
        codex.calls("1", "{not json"),
        codex.item({ type: "custom_tool_call", call_id: "2", name: "apply_patch", input: "*** Begin" }),
        codex.item({ type: "web_search_call", action: { query: "tea" } }),
        codex.item({ type: "local_shell_call", call_id: "3", action: { command: ["ls"] } }),
        codex.result("3", JSON.stringify({ output: "no such file", metadata: { exit_code: 2 } })),
      ),
    )
    expect(message!.toolCalls).toEqual([
      { id: "1", name: "shell", input: { raw: "{not json" } },
      { id: "2", name: "apply_patch", input: { raw: "*** Begin" } },
      { id: "call-0-2", name: "web_search", input: { query: "tea" } },
      { id: "3", name: "local_shell", input: { command: ["ls"] }, result: "no such file", isError: true },
    ])
  })

  it("gives a compaction's summary once, in its notice", async () => {
    const summary = { ...codex.says("So far: carts."), metadata: { compaction_output: true } }
    expect(await gistsOf(meta, summary, { type: "compacted", payload: { message: "So far: carts." } })).toEqual([
      "notice: Conversation compacted.\n\nSo far: carts.",
    ])
  })

  it("reads the bare items of the earliest versions", async () => {
    const user = (...texts: Array<string>) => ({ type: "message", role: "user", content: texts.map(text) })
    const messages = await messagesOf(
      jsonl(
        { id: uuid("d1"), instructions: null },
        { record_type: "state" },
        user("<environment_context><cwd>/x</cwd></environment_context>", "Hello"),
        user("# Context from my IDE setup:\nfiles\n## My request for Codex:\nFix it"),
        { type: "message", role: "assistant", content: [text("Hi")] },
      ),
    )
    expect(messages.map(gist)).toEqual(["user: Hello", "user: Fix it", "assistant: Hi"])
    expect(messages[0]).toMatchObject({ id: "codex-d1000000-0", timestamp: null })
  })

  it("reads a session that was rewound twice as it now stands", async () => {
    const [id, second, third] = [uuid("d1"), uuid("d2"), uuid("d3")]
    const basedOn = (thread_id: string, kept: string) =>
      codex.meta(id, { history_base: { thread_id, end_byte_offset: kept.length } })
    const first = jsonl(meta, codex.user("one"))
    const middle = jsonl(basedOn(id, first), codex.user("three"))
    const messages = await run(
      Effect.gen(function* () {
        yield* write(codex.path(id), first + jsonl(codex.user("two")))
        yield* write(codex.path(`${id}_${second}`), middle + jsonl(codex.user("four")))
        yield* write(codex.path(`${id}_${third}`), jsonl(basedOn(second, middle), codex.user("five")))
        return yield* gists("d1")
      }),
    )
    expect(messages).toEqual(["user: one", "user: three", "user: five"])
  })

  it("leaves out what a subagent copied from its parent", async () => {
    const child = codex.meta(uuid("d2"), { source: { subagent: {} }, subagent_history_start_ordinal: 2 })
    const records = [child, codex.user("the parent's"), codex.user("its own")]
    expect(await gistsOf(...records.map((record, ordinal) => ({ ...record, ordinal })))).toEqual(["user: its own"])
  })

  it("reads a compressed, archived rollout of many blocks whole", async () => {
    const packed = readFileSync(new URL("../fixtures/rollout.jsonl.zst", import.meta.url))
    const path = `/home/dev/.codex/archived_sessions/rollout-2026-03-01T12-00-00-${uuid("d1")}.jsonl.zst`
    const messages = await run(Effect.zipRight(write(path, packed), gists("d1")))
    expect(messages).toEqual(Array.from({ length: 6000 }, (_, n) => `user: Prompt ${n}`))
    const failure = await run(Effect.zipRight(write(path, "no zstd at all, but long enough"), Effect.flip(read("d1"))))
    expect(failure.message).toMatch(/damaged/)
  })

  it("reads as it was recorded from 0.177.3", async () => {
    const inputs = (await recorded("codex-exec-code-mode-resume")).flatMap(({ toolCalls = [] }) => toolCalls)
    expect(inputs).toMatchObject([
      { input: { commands: ["ls"] } },
      { input: { commands: [expect.stringMatching(/^apply_patch .*hello/)] } },
    ])
    expect(
      (await recorded("codex-exec-tools")).map(({ role, content, callsFirst }) => [role, content, callsFirst]),
    ).toEqual([
      ["user", "Add a greeting file %tools", undefined],
      ["assistant", "", undefined],
      ["assistant", "I will list the files.", undefined],
      ["assistant", "Added hello.txt.", true],
    ])
    expect((await recorded("codex-exec-api-error")).map(gist)[1]).toMatch(/^notice: Error: .*high demand/)
    expect((await recorded("codex-tui-interrupt")).map(gist)[2]).toBe("notice: Turn aborted (interrupted).")
  })
})

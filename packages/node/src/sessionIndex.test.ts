import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname } from "node:path"
import { afterAll, describe, expect, it, vi } from "@effect/vitest"
import { type SearchOptions, SessionIndex, type UsageOptions } from "@muster/core"
import { claude, codex, jsonl, uuid } from "@muster/core/history/fixtures/records"
import { claudeLines, codexLines, splits } from "@muster/core/history/fixtures/transcripts"
import { Effect, FastCheck as fc, Layer, ManagedRuntime } from "effect"
import Database from "libsql"
import { layerBase } from "./base.ts"
import { layerSessionIndex } from "./sessionIndex.ts"

const scratch = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/muster-index-`))
const runtimes: Array<{ dispose: () => Promise<void> }> = []
afterAll(async () => {
  await Promise.all(runtimes.map((runtime) => runtime.dispose()))
  fs.rmSync(scratch, { recursive: true })
})

/** An index of a home, which stays open as a server's does. */
const indexOf = (home = fs.mkdtempSync(`${scratch}/home-`), cache = "muster") => {
  const overrides = { homes: { claude: `${home}/.claude`, codex: `${home}/.codex`, copilot: `${home}/.copilot` } }
  const runtime = ManagedRuntime.make(
    Layer.provide(layerSessionIndex, layerBase({ home: `${home}/${cache}`, overrides })),
  )
  runtimes.push(runtime)
  const search = async (words: string, options?: SearchOptions) =>
    (await runtime.runPromise(Effect.flatMap(SessionIndex, (index) => index.search(words, options)))).hits
  const usage = (options?: UsageOptions) => runtime.runPromise(Effect.flatMap(SessionIndex, (it) => it.usage(options)))
  const append = (path: string, content: string | Uint8Array) => {
    fs.mkdirSync(dirname(path), { recursive: true })
    fs.appendFileSync(path, content)
    return path
  }
  return {
    home,
    search,
    usage,
    append,
    claude: (name: string, ...records: Array<unknown>) => append(claude.path(name, home), jsonl(...records)),
    codex: (name: string, ...records: Array<unknown>) => append(codex.path(name, home), jsonl(...records)),
    snippets: async (words: string, options?: SearchOptions) =>
      (await search(words, options)).map((hit) => hit.snippet).sort(),
    rows: async (options: UsageOptions) =>
      (await usage(options)).rows.map(({ key, total }) => [key.replace(/0{6}-.*/, ""), total]),
  }
}

it("finds subagents within their session's file once each, as the file grows, rests, is cut short and goes", async () => {
  const { home, append, search } = indexOf()
  const path = `${home}/.copilot/session-state/s/events.jsonl`
  const start = jsonl({ type: "session.start", data: { sessionId: "s" } })
  const helper = (agentId: string) =>
    jsonl(
      { type: "subagent.started", data: {}, agentId },
      { type: "user.message", data: { content: "fudge" }, agentId },
    )
  const found = async () => (await search("fudge")).map(({ sessionId }) => sessionId).sort()
  append(path, start + helper("a"))
  expect(await found()).toEqual(["a@s"])
  append(path, helper("b"))
  expect(await found()).toEqual(["a@s", "b@s"])
  expect(await found()).toEqual(["a@s", "b@s"])
  fs.writeFileSync(path, start + helper("b"))
  expect(await found()).toEqual(["b@s"])
  fs.rmSync(path)
  expect(await found()).toEqual([])
})

describe("search", () => {
  const index = indexOf()
  const texts = [
    "use foo-bar here",
    "foo then bar",
    "call a.b(x)",
    "I like C++",
    "plain C",
    'say "hi',
    "un café crème",
    "東京タワーに行く",
    "我们使用数据库连接",
    "x => y",
    "done🎉",
    "100% NOT sure",
    "snake_case",
    "\x1b[31mred\x1b[0m",
  ]
  index.claude(uuid("c1"), ...texts.map((text) => claude.user(text)))

  it.each([
    ["foo-bar", "use foo-bar here", "foo-bar"],
    ['"then bar"', "foo then bar", "then bar"],
    ["a.b()", "call a.b(x)", "a.b"],
    ["c++", "I like C++", "C++"],
    ['"hi', 'say "hi', "hi"],
    ["CAFE", "un café crème", "café"],
    ["cre\u0300me?", "un café crème", "crème"],
    ["タワー", "東京タワーに行く", "タワー"],
    ["数据库", "我们使用数据库连接", "数据库"],
    ["=>", "x => y", "=>"],
    ["🎉", "done🎉", "🎉"],
    ["done", "done🎉", "done"],
    ["NOT", "100% NOT sure", "NOT"],
    ["snake_case", "snake_case", "snake_case"],
    ["red", "red", "red"],
  ])("finds and marks %s", async (words, snippet, marked) => {
    const hits = await index.search(words)
    expect(hits.map((hit) => hit.snippet)).toEqual([snippet])
    expect(hits[0]!.highlights.map(({ start, end }) => snippet.slice(start, end))).toEqual([marked])
  })

  it("takes words in any order, but a phrase only in its own", async () => {
    expect(await index.snippets("bar foo")).toEqual(["foo then bar", "use foo-bar here"])
    expect(await index.snippets('"bar foo"')).toEqual([])
  })

  it("finds all that a person typed: commands, answers, refusals and what was rewound", async () => {
    const index = indexOf()
    const refusal =
      "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\njam no"
    index.claude(
      uuid("c1"),
      claude.user("jam first", { uuid: "a", parentUuid: null }),
      claude.user("<command-name>/fix</command-name><command-args>jam label</command-args>"),
      claude.user("<bash-input>ls jam</bash-input>", { uuid: "b", parentUuid: null }),
      claude.calls("m1", "t1"),
      claude.result("t1", "answered", { toolUseResult: { questions: [], answers: { "Which?": "plum jam" } } }),
      claude.calls("m2", "t2"),
      claude.user([{ type: "tool_result", tool_use_id: "t2", is_error: true, content: refusal }]),
    )
    const answers = JSON.stringify({ answers: { kind: { answers: ["fig jam"] } } })
    index.codex(uuid("d1"), codex.meta(uuid("d1")), codex.calls("q"), codex.result("q", answers))
    const found = await index.snippets("jam", { role: "user" })
    expect(found).toEqual(["! ls jam", "/fix jam label", "fig jam", "jam first", "jam no", "plum jam"])
  })

  it("offers a command that enters the project where the session's worktree is gone", async () => {
    const index = indexOf()
    index.claude(uuid("c1"), claude.user("jam", { cwd: `${index.home}/.worktrees/gone` }))
    expect((await index.search("jam"))[0]?.resumeCommand).toBe(`cd ${index.home} && claude --resume ${uuid("c1")}`)
  })

  it("never fails on what was typed", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.constantFrom(...`"'*^:()-+{}%_\\ \0é茶\ud800\u0301`, " NEAR", " OR ", "text:", "a")),
        async (parts) => {
          expect(await index.search(`${parts.join("")} absent`)).toEqual([])
          expect(await index.search(`${parts.join("")}§`)).toEqual([])
        },
      ),
      { seed: 1, numRuns: 60 },
    ))

  it("refuses nothing and too much", async () => {
    await expect(index.search(" ")).rejects.toThrow(/Give some words/)
    await expect(index.search("a".repeat(1001))).rejects.toThrow(/at most 1000/)
  })

  it("covers prompts, replies, tool inputs and subagents, but not injected context or results", async () => {
    const index = indexOf()
    index.claude(
      uuid("c1"),
      claude.user("tea meta", { isMeta: true }),
      claude.user("<system-reminder>tea</system-reminder>tea prompt"),
      claude.calls("m1", "t1", { command: "tea input" }),
      claude.result("t1", "tea result"),
    )
    index.claude(`${uuid("c1")}/subagents/agent-a1`, claude.says("m2", "tea subagent", { isSidechain: true }))
    index.codex(uuid("d1"), codex.meta(uuid("d1"), { cwd: "/blog" }), {
      ...codex.says("tea reply"),
      timestamp: "2026-04-01",
    })
    expect(await index.snippets("tea")).toEqual(["tea input", "tea prompt", "tea reply", "tea subagent"])
    expect(await index.search("tea", { role: "tool" })).toMatchObject([{ messageId: "claude-c1000000-1" }])
    expect(await index.search("subagent")).toMatchObject([
      { sessionId: `a1@${uuid("c1")}`, parentSessionId: uuid("c1") },
    ])
    for (const filter of [{ agent: "codex" }, { project: "/blog" }, { since: Date.parse("2026-03-15") }] as const) {
      expect(await index.snippets("tea", filter)).toEqual(["tea reply"])
    }
  })

  it("ranks the closest match first, and cuts a long message around it", async () => {
    const index = indexOf()
    index.claude(uuid("c1"), claude.user(`${"before ".repeat(99)}tea${" after".repeat(99)}`), claude.user("tea tea"))
    const [best, other] = await index.search("tea")
    expect(best!.snippet).toBe("tea tea")
    expect(other!.snippet).toMatch(/^…(before ){5,9}tea( after){15,30}…$/)
    expect(await index.search("tea", { limit: 1 })).toEqual([best])
  })
})

describe("usage", () => {
  it("counts a Claude response once, at its highest, for the session that first had it", async () => {
    const index = indexOf()
    index.claude(uuid("c2"), claude.spends("m1", 3), claude.spends("m1", 50))
    index.claude(
      uuid("c1"),
      { type: "queue-operation", timestamp: "2026-03-02" },
      claude.spends("m1", 3),
      claude.spends("m2", 9),
    )
    index.claude(`${uuid("c2")}/subagents/agent-a1`, claude.spends("m2", 9), claude.spends("m3", 1000))
    index.claude(uuid("c2"), claude.result("t", "", { toolUseResult: { usage: { output_tokens: 1000 } } }))
    expect(await index.rows({ by: "session" })).toEqual([
      ["c2", 371 + 1321],
      ["c1", 330],
    ])
    expect((await index.usage()).totals).toEqual({
      unpriced: ["opus"],
      input: 3,
      output: 1059,
      cacheWrite: 60,
      cacheRead: 900,
      total: 2022,
    })
  })

  it("counts neither Codex's repeated events nor what a fork inherited", async () => {
    const index = indexOf()
    const history = [codex.meta(uuid("d1")), codex.turn("t1"), codex.spent(1), codex.spent(1), codex.spent(2)]
    const own = (turn: string) => [codex.turn(turn), codex.spent(2), codex.spent(3)]
    const later = { timestamp: "2026-03-02" }
    const history_base = { thread_id: uuid("d1"), end_byte_offset: jsonl(...history).length }
    index.codex(uuid("d1"), ...history)
    index.codex(uuid("d2"), codex.meta(uuid("d2"), later), ...history, ...own("t2"))
    index.codex(uuid("d3"), codex.meta(uuid("d3"), { ...later, history_base }), ...own("t3"))
    const source = { subagent: { thread_spawn: { parent_thread_id: uuid("d1") } } }
    index.codex(uuid("d4"), codex.meta(uuid("d4"), { source }), codex.turn("t4"), codex.spent(1))
    expect(await index.rows({ by: "session" })).toEqual([
      ["d1", 330],
      ["d2", 110],
      ["d3", 110],
    ])
    expect((await index.usage()).totals).toMatchObject({
      input: 200,
      output: 50,
      cacheWrite: 0,
      cacheRead: 300,
      total: 550,
    })
  })

  it("groups by local day, project, model and worker, within a span of time", async () => {
    vi.stubEnv("TZ", "Asia/Kathmandu")
    const index = indexOf()
    const at = (time: string) => ({ timestamp: `2026-03-01T${time}Z`, cwd: "/gone/.worktrees/a" })
    index.claude(uuid("c1"), claude.spends("m1", 1, at("18:14:59")), claude.spends("m2", 2, at("18:15:00")))
    index.codex(uuid("d1"), codex.meta(uuid("d1")), codex.turn("t"), codex.spent(1))
    expect(await index.rows({ by: "day" }).finally(vi.unstubAllEnvs)).toEqual([
      ["2026-03-01", 432],
      ["2026-03-02", 323],
    ])
    expect(await index.rows({ by: "project" })).toEqual([
      ["/gone", 645],
      ["/home/dev/shop", 110],
    ])
    expect(await index.rows({ by: "model" })).toEqual([
      ["opus", 645],
      ["gpt", 110],
    ])
    expect(await index.rows({ by: "worker", workers: new Map([[uuid("d1"), "ada"]]) })).toEqual([["ada", 110]])
    const [since, until] = [Date.parse("2026-03-01T13:00Z"), Date.parse("2026-03-01T18:15Z")]
    expect(await index.rows({ by: "model", since, until })).toEqual([["opus", 322]])
  })

  it("prices each response by the table, at its date and length, and names what has no price", async () => {
    const index = indexOf()
    const response = (id: string, model: string, usage: object, timestamp = "2026-03-01") =>
      claude.spends(id, 0, { timestamp, message: { id, model, usage: { output_tokens: 0, ...usage } } })
    const cached = { cache_creation_input_tokens: 3000, cache_creation: { ephemeral_1h_input_tokens: 1000 } }
    const advised = {
      iterations: [
        { type: "message", input_tokens: 1000 },
        { type: "advisor_message", model: "sage", input_tokens: 7 },
      ],
    }
    const sonnet = response("a", "claude-sonnet-5", {
      input_tokens: 1000,
      output_tokens: 100,
      cache_read_input_tokens: 10_000,
      ...cached,
      ...advised,
    })
    index.claude(
      uuid("c1"),
      sonnet,
      sonnet,
      response("b", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", { input_tokens: 300_000 }),
      response("c", "claude-opus-4-6", { input_tokens: 300_000 }),
      response("d", "claude-opus-4-6", { input_tokens: 300_000 }, "2026-09-01"),
    )
    const costs = async () => {
      const { rows, totals } = await index.usage({ by: "model" })
      return [rows.map(({ total, costUsd }) => [total, costUsd]), totals.costUsd, totals.unpriced]
    }
    // Sonnet 5: 1,000 in at $2, 100 out at $10, 2,000 written at $2.50, 1,000 at $4, and 10,000 read at $0.20.
    const listed = [
      [600_000, 3 + 1.5],
      [300_000, 1.8],
      [14_100, 0.014],
    ]
    expect(await costs()).toEqual([[...listed, [7, undefined]], 6.314, ["sage"]])
    index.append(`${index.home}/muster/config.json`, JSON.stringify({ prices: { sage: { input: 1e6, output: 0 } } }))
    expect(await costs()).toEqual([[...listed, [7, 7]], 13.314, []])
  })

  it("prices and bounds each response by itself, however close they follow each other", async () => {
    const index = indexOf()
    const response = (id: string, minute: number, input_tokens: number) =>
      claude.spends(id, 0, {
        timestamp: `2026-03-01T12:0${minute}:00Z`,
        message: { id, model: "claude-sonnet-4-5", usage: { input_tokens, output_tokens: 0 } },
      })
    index.claude(uuid("c1"), response("a", 1, 150_000), response("b", 2, 150_000), response("c", 3, 300_000))
    const cost = async (options: UsageOptions) => (await index.usage(options)).totals.costUsd
    const middle = Date.parse("2026-03-01T12:01:30Z")
    // $3 for a million, and $6 in a request of more than 200,000.
    expect([await cost({}), await cost({ until: middle }), await cost({ since: middle })]).toEqual([2.7, 0.45, 2.25])
    index.claude(uuid("c2"), response("c", 3, 300_000), response("d", 4, 100_000))
    expect(await cost({})).toBe(3)
  })

  it("prices a faster tier apart from its model, or names it as unpriced", async () => {
    const index = indexOf()
    const usage = { input_tokens: 1000, output_tokens: 0, speed: "fast" }
    index.claude(uuid("c1"), claude.spends("a", 0, { message: { id: "a", model: "claude-opus-4-6", usage } }))
    const turn = (turn_id: string, service_tier: string) => [
      { ...codex.turn(turn_id), payload: { turn_id, model: "gpt-5.5" } },
      codex.event({ type: "thread_settings_applied", thread_settings: { service_tier } }),
    ]
    const turns = [...turn("t1", "priority"), codex.spent(1), ...turn("t2", "default"), codex.spent(2)]
    index.codex(uuid("d1"), codex.meta(uuid("d1")), ...turns)
    // 40 in at $5, 60 read at $0.50 and 10 out at $30, and two and a half times that.
    expect((await index.usage({ by: "model" })).rows).toMatchObject([
      { key: "claude-opus-4-6+fast", unpriced: ["claude-opus-4-6+fast"] },
      { key: "gpt-5.5", costUsd: 0.00053 },
      { key: "gpt-5.5+priority", costUsd: 0.001325 },
    ])
  })

  it("counts a Codex subagent for its parent however that is named, without the history that it copied", async () => {
    const index = indexOf()
    index.codex(uuid("d1"), codex.meta(uuid("d1")), codex.turn("t1"), codex.spent(1))
    const namings = [{ source: { subagent: "review" }, session_id: uuid("d1") }, { parent_thread_id: uuid("d1") }]
    namings.forEach((naming, at) => {
      const meta = codex.meta(uuid(`e${at}`), { ...naming, subagent_history_start_ordinal: 2 })
      const records = [meta, codex.spent(1), codex.turn(`own${at}`), codex.spent(2)]
      index.codex(uuid(`e${at}`), ...records.map((record, ordinal) => ({ ordinal, ...record })))
    })
    const spawned = codex.meta(uuid("e9"), { source: { subagent: { thread_spawn: { parent_thread_id: uuid("d1") } } } })
    index.codex(uuid("e9"), spawned, codex.spent(1), codex.turn("own"), codex.spent(2))
    expect(await index.rows({ by: "session" })).toEqual([["d1", 440]])
    expect(await index.rows({ by: "model" })).toEqual([["gpt", 440]])
  })

  it("shows, for a model without a price, the money that its agent recorded, less what a resume or fork inherited", async () => {
    const index = indexOf()
    const cost = (costUSD: number) => ({ type: "cost-state", startTime: 1, modelUsage: { opus: { costUSD } } })
    const later = { timestamp: "2026-03-02" }
    index.claude(uuid("c1"), claude.spends("m1", 9), cost(1), cost(1), claude.spends("m2", 9), cost(3))
    index.claude(
      uuid("c2"),
      { type: "queue-operation", ...later },
      claude.spends("m2", 9),
      claude.spends("m3", 8, later),
      cost(7),
    )
    index.codex(uuid("d1"), codex.meta(uuid("d1")), codex.spent(1))
    expect((await index.usage({ by: "session" })).rows.map(({ costUsd }) => costUsd)).toEqual([3, 4, undefined])
  })

  it("builds no text index", async () => {
    const index = indexOf()
    await index.usage()
    expect(fs.readdirSync(`${index.home}/muster/cache`).sort()).toEqual(["usage.db", "usage.lock"])
  })
})

describe("the cache", () => {
  const records = [claude.user("tea"), claude.spends("m1", 9)]
  const state = async (index: ReturnType<typeof indexOf>) => [
    await index.snippets("tea"),
    (await index.usage()).totals.total,
  ]

  it("forgets what was rewritten or deleted", async () => {
    const index = indexOf()
    const path = index.claude(uuid("c1"), ...records)
    await state(index)
    fs.writeFileSync(path, jsonl(claude.says("m", "green tea, a longer line"), claude.spends("m2", 19)))
    expect(await state(index)).toEqual([["green tea, a longer line"], 340])
    fs.rmSync(path)
    expect(await state(index)).toEqual([[], 0])
  })

  it("counts nothing twice, and misses nothing, when two that stay open take turns", async () => {
    const one = indexOf()
    const other = indexOf(one.home)
    for (const [step, index] of [one, other, one, one, other].entries()) {
      index.claude(uuid(`c${step}`), claude.user("tea"), claude.spends(`m${step}`, 9))
      for (const reader of [index, one])
        expect(await state(reader)).toEqual([Array(step + 1).fill("tea"), (step + 1) * 330])
    }
  })

  it("reads only new bytes", async () => {
    const index = indexOf()
    const path = index.claude(uuid("c1"), claude.user("x".repeat(300)), ...records, claude.user("x".repeat(300)))
    await state(index)
    fs.writeFileSync(
      path,
      fs.readFileSync(path, "utf8").replace("tea", "gin").replace('"output_tokens":9', '"output_tokens":8'),
    )
    index.claude(uuid("c1"), claude.user("more tea"), claude.spends("m2", 9))
    expect(await state(index)).toEqual([["more tea", "tea"], 660])
  })

  it.each([
    ["deleted", (path: string) => fs.rmSync(dirname(path), { recursive: true, force: true })],
    [
      "overwritten",
      (path: string) => fs.writeFileSync(path, "not a database, though long enough to look like one".repeat(99)),
    ],
    ["cut short", (path: string) => fs.truncateSync(path, 5000)],
    ["of another version", (path: string) => new Database(path).exec("DELETE FROM files; PRAGMA user_version = 99")],
  ])("is rebuilt when it is %s", async (_, damage) => {
    const index = indexOf()
    index.claude(uuid("c1"), ...records)
    await state(index)
    for (const name of ["search", "usage"]) damage(`${index.home}/muster/cache/${name}.db`)
    index.claude(uuid("c2"), claude.user("tea too"))
    expect(await state(indexOf(index.home))).toEqual([["tea", "tea too"], 330])
    expect(await state(index)).toEqual([["tea", "tea too"], 330])
  })

  it("holds the same after any series of appends as after a rebuild", () =>
    fc.assert(
      fc.asyncProperty(splits(claudeLines, 3), splits(claudeLines, 3), splits(codexLines, 3), async (...files) => {
        const index = indexOf()
        const paths = [
          claude.path(uuid("c1"), index.home),
          claude.path(uuid("c2"), index.home),
          codex.path(uuid("d1"), index.home),
        ]
        const everything = async ({ search, usage }: typeof index) => {
          const hits = [...(await search("tea", { limit: 0 })), ...(await search("cake", { limit: 0 }))]
          return [hits.map((hit) => JSON.stringify(hit)).sort(), await usage(), await usage({ by: "session" })]
        }
        for (let step = 0; step < 4; step++) {
          files.forEach((pieces, n) => index.append(paths[n]!, pieces[step] ?? ""))
          await everything(index)
        }
        expect(await everything(index)).toEqual(await everything(indexOf(index.home, "rebuilt")))
      }),
      { seed: 20260301, numRuns: 12 },
    ))
})

import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Clock, Effect, TestClock } from "effect"
import { layerMusterMemory } from "../testing/index.ts"
import type { AgentTerminal } from "./abilities.ts"
import { dialog as claude } from "./claude/dialog.ts"
import { dialog as codex } from "./codex/dialog.ts"
import { parseScreen } from "./screen.ts"

type Call = readonly [tool: string, input: unknown]

interface Known {
  /** Calls with no result. */
  readonly open?: ReadonlyArray<Call>
  /** What the hook wrote, oldest first. */
  readonly hooked?: ReadonlyArray<Call>
  /** Whether it wrote the last of them for this dialog. */
  readonly fresh?: boolean
  /** The start of a record that it is still writing. */
  readonly partial?: string
  readonly status?: string
}

const read = (dialog: AgentTerminal["dialog"], lines: ReadonlyArray<string>, known: Known) =>
  Effect.gen(function* () {
    const { open = [], hooked = [], fresh = true, status = "waiting: permission prompt" } = known
    const records = hooked.map(([tool_name, tool_input]) => `${JSON.stringify({ tool_name, tool_input })}\n`)
    yield* (yield* FileSystem.FileSystem).writeFileString(
      "/home/dev/requests.jsonl",
      records.join("") + (known.partial ?? ""),
    )
    if (!fresh) yield* TestClock.adjust("1 second")
    return yield* dialog({
      screen: parseScreen(lines.join("\n")),
      box: undefined,
      live: {
        state: status.startsWith("waiting") ? "waiting" : "busy",
        since: yield* Clock.currentTimeMillis,
        evidence: { source: "status-file", detail: status },
      },
      pending: open.map(([tool, input], at) => ({ id: `call-${at}`, tool, input })),
      folder: "/home/dev",
      transcriptPath: null,
      subagentTranscripts: Effect.succeed([]),
    })
  }).pipe(Effect.provide(layerMusterMemory()))

/** Each row: what it shows, the screen, the records, and the input expected or whether the screen can be approved. */
type Row = readonly [string, ReadonlyArray<string>, Known, object | "screen" | "screen, no approval"]

const check = (dialog: AgentTerminal["dialog"], rows: ReadonlyArray<Row>) => {
  for (const [name, lines, known, expected] of rows) {
    it.effect(name, () =>
      Effect.map(read(dialog, lines, known), (found) => {
        const isString = typeof expected === "string"
        expect(found?.input).toEqual(isString ? undefined : expected)
        expect(found?.screen).toBe(isString ? lines.join("\n") : undefined)
        expect(found?.approve !== undefined).toBe(expected !== "screen, no approval")
      }),
    )
  }
}

describe("Claude Code's request", () => {
  const menu = [" Do you want to proceed?", " ❯ 1. Yes", "   2. No"]
  const whole = (...body) => ["────", " Bash command", " Run it", "╌╌╌╌", ...body, "╌╌╌╌", ...menu, " esc to cancel"]
  const end = (...body) => [...body, "╌╌╌╌", ...menu, " ↑ 47 more lines", " esc to cancel"]
  const bash = (command: string): Call => ["Bash", { command }]
  const [short, long] = [bash("npm test"), bash("rm -r build\nnpm test\nls")]
  const edit: Call = ["Edit", { file_path: "/shop/README.md", old_string: "a", new_string: "b" }]
  const close = (name: string): Call => ["mcp__muster__close", { name }]
  const both = (...calls: Array<Call>): Known => ({ open: calls, hooked: calls })

  check(claude, [
    ["is found where its command wraps", whole(" npm te", " st"), both(short, long), short[1]!],
    ["is whole where only its end is drawn", end(" │ npm test", " │ ls"), both(short, long), long[1]!],
    ["is whole where none of it is drawn", end(), { open: [long], hooked: [edit, long] }, long[1]!],
    [
      "is read apart from the panel of changes beside it",
      end(" │ npm test", " │ ls", "").map((line) => `${line.padEnd(110)}│1 file changed`),
      both(short, long),
      long[1]!,
    ],
    ["is found before its call is on record", end(), { hooked: [edit, long] }, long[1]!],
    ["is found without the hook", end(" │ ls"), { open: [["Agent", { prompt: "ls" }], long] }, long[1]!],
    ["is what a hook of the user's made of it", end(), { open: [short], hooked: [long] }, long[1]!],
    ["is never one that is over", end(" README.md"), { hooked: [edit], fresh: false }, "screen, no approval"],
    [
      "is not the one before a record that is half written",
      end(),
      { hooked: [edit], partial: '{"tool' },
      "screen, no approval",
    ],
    ["is never one that the command only holds", whole(" npm test; rm -r ."), both(short), "screen"],
    ["is not chosen from two that end alike", end(" │ ls"), both(long, bash("ls")), "screen, no approval"],
    [
      "is the MCP call whose arguments are drawn",
      ["────", " Tool use", " muster — Close Tool: (MCP)", "╌╌╌╌", " name: ada", "╌╌╌╌", ...menu],
      both(close("ada"), close("bob")),
      { name: "ada" },
    ],
    [
      "is the edit, while an approved command still runs",
      ["╌╌╌╌", " Do you want to make this edit to", " README.md?", ...menu.slice(1), " ↑ 9 more lines"],
      both(long, edit),
      edit[1]!,
    ],
    [
      "is not the running command when the sandbox asks",
      ["────", " Network request outside of sandbox", " Host: example.com", ...menu],
      { ...both(short), status: "waiting: sandbox request" },
      "screen",
    ],
  ])

  it.effect("is no new request while it is still drawn after its answer", () =>
    Effect.map(read(claude, whole(" npm test"), { ...both(short), status: "busy" }), (found) =>
      expect(found).toBeUndefined(),
    ),
  )

  it.effect("differs from the same request of another subagent, which is next in the queue", () =>
    Effect.gen(function* () {
      const queued = (place: string) =>
        read(claude, whole(" npm test").with(1, ` Bash command   ${place}`), both(short, short))
      const [first, second] = [yield* queued("1 of 2"), yield* queued("2 of 2")]
      expect([first?.input, second?.input]).toEqual([short[1], short[1]])
      expect(first?.identity.replace(/^\d+/, "")).not.toBe(second?.identity.replace(/^\d+/, ""))
    }),
  )

  it.effect("keeps its identity when the pane is resized", () =>
    Effect.gen(function* () {
      const [large, small] = [
        yield* read(claude, whole(" npm test"), both(short)),
        yield* read(claude, end(), both(short)),
      ]
      expect(small?.identity.replace(/^\d+/, "")).toBe(large?.identity.replace(/^\d+/, ""))
    }),
  )
})

describe("Codex's request", () => {
  const menu = ["› 1. Yes, proceed (y)", "  2. No (esc)", "  Press enter to confirm or esc to cancel"]
  const asks = (...body) => ["  Would you like to run the following", "  command?", ...body, ...menu]
  const CUT = "  [… 68 lines] ^a view all"
  const run = (cmd: string): Call => ["exec_command", { cmd }]
  const [short, long] = [run("npm test"), run("npm test\nrm -r build")]
  const script = 'await tools.exec_command({cmd: "ls"}); await tools.exec_command({cmd: "npm test\\nrm a"})'
  const computed = 'await tools.exec_command({cmd: "npm test" + rest}); await tools.exec_command({cmd: "npm test"})'

  check(codex, [
    ["is the command that is drawn whole", asks("  $ npm test"), { open: [long, short] }, short[1]!],
    ["is whole where only its start is drawn", asks("  $ npm test", "  rm", CUT), { open: [short, long] }, long[1]!],
    [
      "is not chosen from two that start alike",
      asks("  $ npm test", CUT),
      { open: [short, long] },
      "screen, no approval",
    ],
    ["is never the only open call if another is drawn", asks("  $ rm -r ."), { open: [short] }, "screen"],
    [
      "is found in a script",
      asks("  $ npm test", CUT),
      { open: [["exec", script]] },
      { cmd: "npm test\nrm a", script },
    ],
    [
      "is unknown where a script may compute it",
      asks("  $ npm test", CUT),
      { open: [["exec", computed]] },
      "screen, no approval",
    ],
  ])
})

import { describe, expect, it } from "@effect/vitest"
import { FileSystem } from "@effect/platform"
import { Effect } from "effect"
import { layerMusterMemory } from "../testing/index.ts"
import { claude } from "./claude/agent.ts"
import { bindingsIn } from "./claude/keybindings.ts"
import { codex } from "./codex/agent.ts"
import { keysFor, readKeymap, withSpareKeys } from "./codex/keymap.ts"
import { parseScreen } from "./screen.ts"

const RULE = "─".repeat(40)
const GREY = `\x1b[38;5;244m${RULE}\x1b[39m`
const boxOf = (agent, ...lines) => agent.terminal.inputBox(parseScreen(lines.join("\n")))

describe("Claude Code's keybindings.json", () => {
  const file = (bindings, context = "Chat") => JSON.stringify({ bindings: [{ context, bindings }] }, null, 2)
  const USUAL = { submit: ["Enter"], cancel: ["Escape"], stash: ["C-s"] }

  it.each([
    ["is missing", undefined, {}],
    ["is no JSON", "{ bindings", {}],
    ["binds Enter in another context", file({ enter: null }, "Select"), {}],
    ["adds a second key", file({ "ctrl+q": "chat:submit" }), {}],
    [
      "gives Enter to a new line",
      file({ Return: "chat:newline", "shift+enter": "chat:submit" }),
      { submit: ["C-x", "Enter"] },
    ],
    ["has a BOM and CRLF", `\ufeff${file({ enter: null }).replaceAll("\n", "\r\n")}`, { submit: ["C-x", "Enter"] }],
    [
      "takes the chord's first key too",
      file({ enter: null, "ctrl+x": "chat:undo", "Control+Q": "chat:submit" }),
      { submit: ["C-q"] },
    ],
    [
      "leaves only a key that no terminal need send",
      file({ enter: null, "ctrl+x enter": null, "cmd+enter": "chat:submit" }),
      { submit: undefined },
    ],
    [
      "moves cancel and stash",
      file({ esc: null, "ctrl+k ctrl+g": "chat:cancel", "ctrl+s": "chat:submit" }),
      { cancel: ["C-k", "C-g"], stash: undefined },
    ],
  ])("that %s", (_, text, changed) => {
    expect(bindingsIn(text)).toEqual({ ...USUAL, ...changed })
  })
})

describe("Codex's keymap", () => {
  const submit = (...keys) => ["-c", `tui.keymap.composer.submit=${JSON.stringify(keys)}`]

  it.effect.each([
    ["is as it comes", "", [], submit("enter", "f12"), "F12"],
    ["has F12 taken", '[tui.keymap.global]\nopen_transcript = ["ctrl-t", "F12"]', [], submit("enter", "f11"), "F11"],
    [
      "submits with another key, saved with a BOM and CRLF",
      '\ufeff[tui.keymap.global]\r\nsubmit = "alt-enter"\r\n',
      [],
      submit("alt-enter", "f12"),
      "F12",
    ],
    ["is changed by a profile", "", ["--profile=mine"], submit("ctrl-q", "f12"), "F12"],
    [
      "is changed by an option",
      "",
      ["-p", "mine", "-c", "tui.keymap.composer.submit=ctrl-g"],
      submit("ctrl-g", "f12"),
      "F12",
    ],
    [
      "interrupts with a key that muster can't press",
      'tui.keymap.chat.interrupt_turn = "alt-x"',
      [],
      [...submit("enter", "f12"), "-c", 'tui.keymap.chat.interrupt_turn=["alt-x","f11"]'],
      "F12",
    ],
  ] as const)("gains a spare key when it %s", ([, config, args, added, key]) =>
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      yield* fs.makeDirectory("/codex")
      yield* fs.writeFileString("/codex/config.toml", config)
      yield* fs.writeFileString("/codex/mine.config.toml", 'tui.keymap.composer.submit = ["ctrl-q"]')
      expect(withSpareKeys(yield* readKeymap("/codex", "/", args))).toEqual(added)
      expect(keysFor((yield* readKeymap("/codex", "/", [...args, ...added])).submit)).toEqual([key])
    }).pipe(Effect.provide(layerMusterMemory())),
  )
})

describe("Claude Code's input box", () => {
  it.each([
    ["a hint under NO_COLOR", [RULE, "❯ \x1b[7mS\x1b[0mend a message to try again", RULE], true],
    ["a draft under NO_COLOR", [RULE, "❯ my draft\x1b[7m \x1b[0m", RULE], undefined],
    ["a draft in colour, with the cursor at its start", [GREY, "❯ \x1b[7mm\x1b[0my draft", GREY], undefined],
  ])("may hold only a hint, given %s: %s", (_, lines, mayBeHint) => {
    expect(boxOf(claude, ...lines)).toMatchObject({ marker: "❯" })
    expect(boxOf(claude, ...lines).mayBeHint).toBe(mayBeHint)
  })

  it.each([
    ["has lost its lower rule", [GREY, "❯ one", "  two"], "one\n  two"],
    ["has scrolled", [`─── ↑ 6 more ${RULE}`, "  nine", "  ten"], "nine\n  ten"],
    ["is a menu's last option", [RULE, " Which?", "  1. Left", RULE, "❯ 2. Chat about this"], undefined],
  ])("in a low pane %s", (_, lines, draft) => {
    expect(boxOf(claude, ...lines)?.draft).toBe(draft)
  })
})

describe("Codex's input box", () => {
  it.each([
    [
      "a status line of the person's own",
      ["› one", "", "  two", "", "  main · Context 100% left", "  INSERT"],
      "one\n\n  two",
    ],
    ["no status line", ["› Ask Codex to do anything", "", "  ? for shortcuts    100% context left"], ""],
    ["a numbered draft", ["› 1. Fix it", "  2. Test it", "", "  100% context left"], "1. Fix it\n  2. Test it"],
    [
      "a side conversation next to it",
      [`${RULE}│${RULE}`, "› mine     │› theirs", `${RULE}│${RULE}`, "  Main     │"],
      "mine",
    ],
    [
      "a dialog in its place",
      ["› 1. Yes, proceed (y)", "  2. No", "", "  Press enter to confirm or esc to", "  cancel"],
      undefined,
    ],
    ["only an earlier prompt in sight", ["\x1b[1;2m› \x1b[0mhello", "", "  Settings"], undefined],
  ])("is read with %s", (_, lines, draft) => {
    expect(boxOf(codex, ...lines)?.draft).toBe(draft)
  })
})

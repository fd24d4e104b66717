import { describe, expect, test } from "vitest"
import { claude } from "./claude/agent.ts"
import { codex } from "./codex/agent.ts"
import { findMenu, readMenu } from "./menus.ts"
import { parseScreen } from "./screen.ts"

const RULE = "─".repeat(40)
const screen = (...lines) => parseScreen(lines.join("\n"))

describe("the input box", () => {
  test.each([
    ["the cursor alone", ["❯ \x1b[7m \x1b[0m"], ""],
    ["a dim hint under the cursor", ["❯ \x1b[7mT\x1b[0;2mry fixing the build\x1b[0m"], ""],
    ["a draft in a colour whose number is 2", ["❯ \x1b[38;5;2mgreen\x1b[39m"], "green"],
    ["a draft whose first line is blank", ["❯", "  second line"], "second line"],
    ["a draft that holds a rule", ["❯ above", `  ${RULE}`], `above\n  ${RULE}`],
  ])("of Claude Code with %s", (_, box, draft) => {
    expect(
      claude.terminal!.inputBox(screen("❯ an earlier prompt", RULE, ...box, RULE, "  ? for shortcuts"))?.draft,
    ).toBe(draft)
  })

  test.each([
    [["› Ask Codex to do anything"], ""],
    [["› my draft", "  goes on"], "my draft\n  goes on"],
  ])("of Codex is found without rules: %j", (box, draft) => {
    const shown = screen(
      "› an earlier prompt",
      "• A reply",
      "",
      ...box,
      "",
      "  GPT-5.5 default · ~/shop",
      "  ? for shortcuts",
    )
    expect(codex.terminal!.inputBox(shown)?.draft).toBe(draft)
  })

  test("is not taken to be an earlier prompt, or a dialog's cursor", () => {
    const shown = screen("› an earlier prompt", "  Run this?", "› 1. Yes", "  2. No", "  enter select · esc back")
    expect(codex.terminal!.inputBox(shown)).toBeUndefined()
    expect(findMenu(shown)).toMatchObject({ top: 2, rows: [{ label: "Yes" }, { label: "No" }], cursor: { index: 0 } })
  })
})

describe("a menu", () => {
  test("without numbers is the lines in its cursor's column", () => {
    const shown = screen(
      " Trust this folder?",
      "",
      "   No, exit",
      " ❯ Yes, I trust this folder",
      "",
      " enter to confirm",
    )
    expect(findMenu(shown)).toMatchObject({
      rows: [{ label: "No, exit" }, { label: "Yes, I trust this folder" }],
      cursor: { index: 1 },
    })
  })

  test("that has scrolled keeps its options' places, their ticks and the lines that they wrap to", () => {
    const shown = screen("  │ 3. Which?", "  ↑ 4. [✔] Yes, and", "         always", "    5. [ ] No", "  ❯    Next")
    expect(readMenu(shown)).toMatchObject({
      rows: [
        { index: 3, ticked: true, text: "Yes, and always" },
        { index: 4, ticked: false },
      ],
      cursor: { index: -1, label: "Next" },
      scrolled: "above",
    })
  })

  test("is not a numbered list in the conversation", () => {
    expect(findMenu(screen("❯ 1. Fix the cart", "  2. Add a test", "● Done."))).toBeUndefined()
  })
})

import { Effect } from "effect"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { AgentTerminal } from "../abilities.ts"
import { boxBetweenRules, type InputBox, type Screen } from "../screen.ts"
import { isSpare, keysFor, readKeymap } from "./keymap.ts"
import { ELSEWHERE, viewOf } from "./live.ts"

/** Dim, but a terminal that reports no styles can't say so, and C-c in an empty box quits. */
const PLACEHOLDER = "Ask Codex to do anything"

const MARKERS = "›»!"
/** What stands below a menu. A status line is the person's own, so the box is known by what it is not. */
const MENU_HINT = /\b(enter|esc) (to|confirm|select|submit|open|back|cancel|close)\b/i
/** Views that leave the box on the screen, and take its keys. Enter in the first rewinds the conversation. */
const TAKES_KEYS = /^ {2}(Browsing\b|reverse-i-search:|Find:)/

/** In a wide pane, Codex 0.177 opens a side conversation to the right of the main one. */
const withoutSidebar = (screen: Screen): Screen => {
  if (!screen.lines.every((line) => line.includes("│"))) return screen
  const lines = screen.lines.map((line) => line.slice(0, line.indexOf("│")).trimEnd())
  const solid = lines.map((line, at) => (screen.solid[at] ?? "").slice(0, line.length).trimEnd())
  return { ...screen, lines: lines.slice(0, lines.findLastIndex(Boolean) + 1), solid }
}

/** Codex 0.177 draws no rules with NO_COLOR, or where it can shade the box instead. An empty line then ends the box. */
const boxWithoutRules = ({ lines, solid }: Screen): InputBox | undefined => {
  const top = lines.findLastIndex((line) => /^\S/.test(line))
  // An earlier prompt has the same marker, but dim.
  const marker = solid[top]?.[0]
  const gap = lines.lastIndexOf("")
  const footer = lines.slice(gap > top ? gap : top + 1).join(" ")
  const isMenu = MENU_HINT.test(footer.replace(/\s+/g, " ")) || (gap < top && /^. \d+\. /.test(lines[top] ?? ""))
  if (marker === undefined || !MARKERS.includes(marker) || isMenu) return undefined
  return {
    marker,
    draft: solid
      .slice(top, gap > top ? gap : undefined)
      .join("\n")
      .slice(1)
      .trim(),
  }
}

export const inputBox: AgentTerminal["inputBox"] = (whole) => {
  const screen = withoutSidebar(whole)
  const box = boxBetweenRules(screen, MARKERS) ?? boxWithoutRules(screen)
  return box?.draft === PLACEHOLDER ? { ...box, draft: "" } : box
}

export const controls: AgentTerminal["controls"] = (probe, screen) =>
  Effect.gen(function* () {
    const [self] = yield* (yield* ProcessTracker).tree(probe.process)
    const { submit, interrupt } = yield* readKeymap(probe.home, probe.record.project_path, self?.argv ?? [])
    const footer = withoutSidebar(screen).lines.slice(-2)
    const { isShown = footer.some((line) => line.includes("Main [")) } = yield* viewOf(probe)
    const isBrowsing = footer.some((line) => TAKES_KEYS.test(line))
    return {
      submit: keysFor(submit),
      interrupt: keysFor(interrupt),
      elsewhere: !isShown
        ? ELSEWHERE
        : isBrowsing
          ? "Its pane is searching or browsing the conversation. Press Escape there."
          : undefined,
    }
  })

/** In Codex 0.177 a first space keeps `/` and `!` text, and a last one closes the `@` and `$` popups. Both are trimmed. */
export const compose: AgentTerminal["compose"] = ({ text, isCommand, steers, submit, box, setAside }) => {
  const paste = isCommand ? `${text} ` : ` ${text} `
  const hasDraft = box.draft !== "" || box.marker === "!"
  // Enter and C-c would answer a dialog that has just opened. A spare key doesn't.
  if (steers) return !isSpare(submit) || hasDraft || setAside ? undefined : { setAside: [], paste, submit }
  // C-c moves a draft to the history, where the message then follows it.
  return hasDraft || setAside
    ? { setAside: hasDraft ? ["C-c"] : [], paste, submit: [...submit, "Up", "Up"] }
    : { setAside: [], paste, submit }
}

import type { AgentTerminal } from "../abilities.ts"
import { boxBetweenRules, type InputBox, type Screen } from "../screen.ts"

/** Dim, but a terminal that reports no styles can't say so, and C-c in an empty box quits. */
const PLACEHOLDER = "Ask Codex to do anything"

const MARKERS = "›»!"
/** The model and the directory, which Codex shows below the box and hides behind a dialog. */
const FOOTER = /^ {2}\S.* · [~/…]/

/** Codex 0.177 draws no rules with NO_COLOR, or where it can shade the box instead. */
const boxAboveFooter = ({ lines, solid }: Screen): InputBox | undefined => {
  const footer = lines.findLastIndex((line) => FOOTER.test(line))
  const top = lines.findLastIndex((line, at) => at < footer && /^\S/.test(line))
  const marker = lines[top]?.[0]
  if (footer < lines.length - 2 || marker === undefined || !MARKERS.includes(marker)) return undefined
  return { marker, draft: solid.slice(top, footer).join("\n").slice(1).trim() }
}

export const inputBox: AgentTerminal["inputBox"] = (screen) => {
  const box = boxBetweenRules(screen, MARKERS) ?? boxAboveFooter(screen)
  return box?.draft === PLACEHOLDER ? { ...box, draft: "" } : box
}

/** In Codex 0.177 a first space keeps `/` and `!` text, and a last one closes the `@` and `$` popups. Both are trimmed. */
export const compose: AgentTerminal["compose"] = ({ text, isCommand, steers, adopted, box, setAside }) => {
  const paste = isCommand ? `${text} ` : ` ${text} `
  const hasDraft = box.draft !== "" || box.marker === "!"
  // Enter and C-c would answer a dialog that has just opened. Only a Codex that muster started submits on F12.
  if (steers) return adopted || hasDraft || setAside ? undefined : { setAside: [], paste, submit: ["F12"] }
  // C-c moves a draft to the history, where the message then follows it.
  return hasDraft || setAside
    ? { setAside: hasDraft ? ["C-c"] : [], paste, submit: ["Enter", "Up", "Up"] }
    : { setAside: [], paste, submit: ["Enter"] }
}

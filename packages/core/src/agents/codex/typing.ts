import type { AgentDriver } from "../AgentDriver.ts"
import { boxBetweenRules } from "../screen.ts"

/** Dim, but a terminal that reports no styles can't say so, and C-c in an empty box quits. */
const PLACEHOLDER = "Ask Codex to do anything"

export const inputBox: AgentDriver["inputBox"] = (screen) => {
  const box = boxBetweenRules(screen, "›»!")
  return box?.draft === PLACEHOLDER ? { ...box, draft: "" } : box
}

/** In Codex 0.177 a first space keeps `/` and `!` text, and a last one closes the `@` and `$` popups. Both are trimmed. */
export const compose: AgentDriver["compose"] = ({ text, isCommand, steers, adopted, box }) => {
  const paste = isCommand ? `${text} ` : ` ${text} `
  const hasDraft = box.draft !== "" || box.marker === "!"
  // Enter and C-c would answer a dialog that has just opened. Only a Codex that muster started submits on F12.
  if (steers) return adopted || hasDraft ? undefined : { setAside: [], paste, submit: ["F12"] }
  // C-c moves a draft to the history, where the message then follows it.
  return hasDraft
    ? { setAside: ["C-c"], paste, submit: ["Enter", "Up", "Up"] }
    : { setAside: [], paste, submit: ["Enter"] }
}

import type { AgentTerminal } from "../abilities.ts"
import { boxBetweenRules } from "../screen.ts"

/** Claude Code 2.1 reads these as commands even after white space or invisible characters, unless they are a long paste. */
const COMMAND = /^[\s\p{Cf}]*(\/|(exit|quit|:w?q!?)[\s\p{Cf}]*$)/iu
const SHELL = /^\p{Cf}*!/u

/** The last space keeps a final `\` from swallowing Enter. Claude Code trims it. */
const asText = (text: string): string =>
  COMMAND.test(text) ? `${text}\n\n\n` : SHELL.test(text) ? ` ${text} ` : `${text} `

export const inputBox: AgentTerminal["inputBox"] = (screen) => boxBetweenRules(screen, "❯>!")

export const compose: AgentTerminal["compose"] = ({ text, isCommand, box, setAside, screen }) => {
  const paste = isCommand ? `${text} ` : asText(text)
  const inShellMode = box.marker === "!"
  if (box.draft === "" && !inShellMode)
    return { setAside: [], paste, submit: ["Enter"], ...(setAside === "!" && { bringBack: ["C-s"] }) }
  // The stash has one slot, and a person's earlier draft may be in it.
  if (screen.lines.some((line) => /\bdraft stashed$/.test(line))) return undefined
  if (box.draft === "") return { setAside: ["BSpace"], paste, submit: ["Enter"] }
  // A stashed draft returns by itself, unless it is a shell command.
  return { setAside: ["C-s"], paste, submit: ["Enter"], ...(inShellMode && { bringBack: ["C-s"] }) }
}

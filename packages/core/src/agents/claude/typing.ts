import { Effect } from "effect"
import type { AgentTerminal } from "../abilities.ts"
import { boxBetweenRules, footerOf, type Screen } from "../screen.ts"
import { readBindings } from "./keybindings.ts"
import { parkingOf, readStatus } from "./statusFile.ts"

/** Claude Code 2.1 reads these as commands even after white space or invisible characters, unless they are a long paste. */
const COMMAND = /^[\s\p{Cf}]*(\/|(exit|quit|:w?q!?)[\s\p{Cf}]*$)/iu
const SHELL = /^\p{Cf}*!/u

/** The last space keeps a final `\` from swallowing Enter. Claude Code trims it. */
const asText = (text: string): string =>
  COMMAND.test(text) ? `${text}\n\n\n` : SHELL.test(text) ? ` ${text} ` : `${text} `

/** Where a draft begins, and where the cursor stands on a hint. */
const FIRST_COLUMN = 2

export const inputBox: AgentTerminal["inputBox"] = (screen) => {
  const box = boxBetweenRules(screen, "❯>!")
  const { isPlain, caret = FIRST_COLUMN } = screen
  const mayBeHint = isPlain && caret === FIRST_COLUMN && box?.marker !== "!" && /^.+$/.test(box?.draft ?? "")
  return box && mayBeHint ? { ...box, mayBeHint } : box
}

/** The stash has one slot, and a person's earlier draft may be in it. */
const hasStash = ({ lines }: Screen): boolean => lines.some((line) => /\bdraft stashed( *│.*)?$/.test(line))

/** The list of agents below the box is the first thing that a low pane cuts off. The hint shows only in an empty box. */
const showsSubagent = (screen: Screen): boolean =>
  /^.{0,2}◯ main\b/m.test(footerOf(screen)) || screen.lines.some((line) => /^❯\sMessage @\S+…$/.test(line))

export const controls: AgentTerminal["controls"] = ({ home, process }, screen) =>
  Effect.gen(function* () {
    const { submit, cancel, stash } = yield* readBindings(home)
    const box = inputBox(screen)
    const hasDraft = box !== undefined && box.draft !== ""
    // In vim's insert mode, Claude Code 2.1 ignores its key for cancelling. Only Escape leads out of that mode.
    const isIgnored = cancel?.join() !== "Escape" && footerOf(screen).includes("-- INSERT --")
    return {
      submit,
      stash,
      // C-c can't be rebound, but it would clear a draft if the turn had just ended.
      interrupt: (isIgnored ? undefined : cancel) ?? (hasDraft && !box.mayBeHint ? undefined : ["C-c"]),
      elsewhere:
        parkingOf(yield* readStatus(home, process)) ??
        (box && showsSubagent(screen)
          ? "Its pane shows a subagent's conversation. Go back to `main` there."
          : undefined),
      obstacle: footerOf(screen).includes("Transcript saving is off")
        ? "Claude Code is set to keep no transcript, so muster could not tell whether a message arrived. Start it without CLAUDE_CODE_SKIP_PROMPT_HISTORY."
        : hasDraft && (stash === undefined || hasStash(screen))
          ? "A draft is in its input box, and Claude Code's stash is in use or has no key. Send or clear the draft."
          : undefined,
    }
  })

export const compose: AgentTerminal["compose"] = ({
  text,
  isCommand,
  steers,
  submit,
  stash,
  box,
  setAside,
  screen,
}) => {
  // A dialog that has just opened ignores an Enter that comes with a paste, but not one that ends a chord.
  if (steers && submit.join() !== "Enter") return undefined
  const paste = isCommand ? `${text} ` : asText(text)
  const inShellMode = box.marker === "!"
  const isEmpty = box.draft === "" || (box.mayBeHint === true && setAside !== undefined && hasStash(screen))
  if (isEmpty && !inShellMode) return { setAside: [], paste, submit, ...(setAside === "!" && { bringBack: stash }) }
  if (isEmpty) return { setAside: ["BSpace"], paste, submit }
  if (stash === undefined || hasStash(screen)) return undefined
  // A stashed draft returns by itself, unless it is a shell command. Stashing a hint does nothing.
  return { setAside: stash, paste, submit, ...(inShellMode && { bringBack: stash }) }
}

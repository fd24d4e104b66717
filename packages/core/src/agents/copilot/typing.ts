import { Effect } from "effect"
import type { AgentTerminal } from "../abilities.ts"
import { footerOf, type Screen } from "../screen.ts"
import { AS_TEXT } from "./events.ts"
import { isForm } from "./questions.ts"
import { hasSidebar, inputBox, withoutSidebar } from "./screen.ts"

/** Copilot CLI 1.0 trims a message, and then reads a first `!` or `/`, and a lone word such as `exit`, as a command. */
const COMMAND = /^\s*([^\s\p{L}\p{N}]|(exit|quit)\s*$)/iu

/** The last space closes the `@` and `#` popups, and keeps a final `\` from swallowing Enter. */
export const asText = (text: string): string => (COMMAND.test(text) ? `${AS_TEXT}${text} ` : `${text} `)

const footerIn = (screen: Screen): string => footerOf(withoutSidebar(screen))
const hasStash = (screen: Screen): boolean => /\bstashed\b/.test(footerIn(screen))

export const controls: AgentTerminal["controls"] = (_probe, screen) => {
  const box = inputBox(screen)
  const isInSidebar = box && hasSidebar(screen) && !/use sidebar|Working|@ files/.test(footerIn(screen))
  return Effect.succeed({
    submit: ["Enter"],
    stash: ["C-s"],
    interrupt: ["C-c"],
    outlastsDialog: isForm(screen),
    elsewhere: isInSidebar ? "Its pane's keys go to the list of sessions. Press → there." : undefined,
    obstacle:
      box?.draft && (hasStash(screen) || box.marker === "!")
        ? "A draft is in its input box, and can't be stashed. Send or clear the draft."
        : undefined,
  })
}

/** A stashed draft returns by itself, a moment after the turn's end is recorded. One that stays was stashed since. */
const STASH_RETURNS_MS = 5000

export const compose: AgentTerminal["compose"] = ({ text, isCommand, submit, stash = [], box, screen, stateMs }) => {
  const mayReturn = stateMs < STASH_RETURNS_MS || footerIn(screen).includes("Working")
  if (hasStash(screen) && (box.draft !== "" || mayReturn)) return undefined
  const setAside = box.draft !== "" ? stash : box.marker === "!" ? (["BSpace"] as const) : []
  return { setAside, paste: isCommand ? `${text} ` : asText(text), submit }
}

import { Effect } from "effect"
import type { AgentTerminal, Dialog, DialogView } from "../abilities.ts"
import {
  digit,
  headingOf,
  menuDialog,
  onlyOne,
  permissionDialog,
  press,
  promptDialog,
  questionDialog,
  shownQuestion,
  shownRequest,
  trustDialog,
} from "../dialogs.ts"
import { findMenu, type Menu } from "../screen.ts"

const PERMISSION = /^ {2}(Would you like to|Do you want to (approve|allow)|Allow )/
const QUESTION = /^ {2}Question \d+\/\d+/
const OPENING = new RegExp(`${PERMISSION.source}|${QUESTION.source}`)

const inTurn = ({ screen, pending }: DialogView, menu: Menu): Dialog => {
  const heading = headingOf(screen, menu, OPENING)
  if (QUESTION.test(`  ${heading[0]}`)) {
    const asked = shownQuestion(pending, heading) ?? {
      question: heading.slice(1).join(" "),
      options: menu.options.slice(0, -1),
    }
    const dialog = questionDialog(asked)
    return {
      ...dialog,
      identity: `${pending.at(-1)?.id}:${dialog.identity}`,
      choose: onlyOne((index) => press(...digit(index))),
      // The last option, "None of the above", takes notes.
      write: (text) => [{ select: menu.options.length - 1 }, { paste: text, keys: ["Enter"] }],
    }
  }
  const call = shownRequest(pending, heading) ?? (pending.length === 1 ? pending[0] : undefined)
  // In code mode the call is a script, and only the screen has the command that it wants to run.
  const commandAt = call?.tool === "exec" ? heading.findIndex((line) => line.startsWith("$ ")) : -1
  const request =
    commandAt === -1 ? call : { tool: "exec_command", input: { cmd: heading.slice(commandAt).join("\n").slice(2) } }
  const dialog = permissionDialog(menu, heading, request)
  return { ...dialog, identity: `${call?.id}:${dialog.identity}` }
}

export const dialog: AgentTerminal["dialog"] = (view) =>
  Effect.sync(() => {
    const { screen, live } = view
    const menu = findMenu(screen)
    if (menu === undefined) return live.state === "starting" ? promptDialog(screen) : undefined
    if (live.state === "waiting" || view.pending.length > 0) return inTurn(view, menu)
    if (menu.options[0]?.startsWith("Trust and continue")) return trustDialog(menu, /^Trust and continue/, "C-c")
    return menuDialog(menu, headingOf(screen, menu, /^─/), live.state === "starting")
  })

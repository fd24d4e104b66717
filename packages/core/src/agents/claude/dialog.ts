import type { ToolRequest } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { AgentTerminal, Dialog, DialogView } from "../abilities.ts"
import {
  digit,
  headingOf,
  isShown,
  menuDialog,
  onlyOne,
  permissionDialog,
  press,
  promptDialog,
  type Question,
  questionDialog,
  shownQuestion,
  shownRequest,
  trustDialog,
} from "../dialogs.ts"
import { findMenu, type Menu } from "../screen.ts"
import { permissionRequests } from "./hooks.ts"

const TRUSTS = /^Yes, I trust/
const TOP_EDGE = /^[─▔]{3,}/

/** Claude Code 2.1 leaves an answered dialog on the screen for a moment after its status has moved on. */
const REDRAW_MS = 2000

const TICK_BOX = /^\[.\] /

const askedQuestion = (asked: Question): Dialog => ({
  ...questionDialog(asked),
  // A digit answers a single choice, and ticks a box of a multiple one.
  choose: asked.multiple
    ? (indexes) => [...indexes.flatMap((index) => press(...digit(index))), ...press("Tab")]
    : onlyOne((index) => press(...digit(index))),
  write: asked.multiple
    ? undefined
    : (text) => [{ select: asked.options.length }, { paste: text, keys: [] }, ...press("Enter")],
})

const withMenu = ({ screen, live, pending }: DialogView, menu: Menu, hooked: ReadonlyArray<ToolRequest>): Dialog => {
  const heading = headingOf(screen, menu, TOP_EDGE)
  // In a worktree it asks about the repository instead of the folder.
  if (live.state === "starting")
    return menu.options.some((option) => TRUSTS.test(option))
      ? trustDialog(menu, TRUSTS, "Escape")
      : menuDialog(menu, heading, true)
  if (/permission|sandbox/.test(live.evidence.detail) || heading.at(-1) === "Do you want to proceed?") {
    return permissionDialog(
      menu,
      heading,
      shownRequest([...pending, ...hooked.filter((request) => isShown(request, heading))], heading),
    )
  }
  if (menu.options[0] === "Submit answers")
    return questionDialog({ question: "Submit these answers?", options: menu.options })
  const asked = shownQuestion([...pending, ...hooked], heading)
  if (asked) return askedQuestion(asked)
  // The question's call may not be on record yet.
  const isQuestion = live.evidence.detail.endsWith("input needed") && menu.options.at(-1)?.includes("Type something")
  if (!isQuestion) return menuDialog(menu, heading, false)
  const options = menu.options.slice(0, -1).map((option) => option.replace(TICK_BOX, ""))
  return askedQuestion({
    question: heading.slice(1).join(" "),
    options,
    multiple: TICK_BOX.test(menu.options[0] ?? ""),
  })
}

export const dialog: AgentTerminal["dialog"] = (view) =>
  Effect.gen(function* () {
    const menu = findMenu(view.screen)
    if (menu === undefined) return view.live.state === "starting" ? promptDialog(view.screen) : undefined
    const found = withMenu(view, menu, yield* permissionRequests(view.folder))
    const { state, since = 0 } = view.live
    const hasMovedOn = (state === "busy" || state === "idle") && (yield* Clock.currentTimeMillis) - since < REDRAW_MS
    if (hasMovedOn && found.kind !== "setup") return undefined
    // The same command asked twice is two requests.
    return { ...found, identity: `${view.live.since}:${found.identity}` }
  })

import type { ToolRequest } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentDriver, Dialog, DialogView } from "../AgentDriver.ts"
import {
  digit,
  headingOf,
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

const withMenu = ({ screen, live }: DialogView, menu: Menu, calls: ReadonlyArray<ToolRequest>): Dialog => {
  const heading = headingOf(screen, menu, TOP_EDGE)
  // In a worktree it asks about the repository instead of the folder.
  if (live.state === "starting")
    return menu.options.some((option) => TRUSTS.test(option))
      ? trustDialog(menu, TRUSTS, "Escape")
      : menuDialog(menu, heading, true)
  if (/permission|sandbox/.test(live.evidence.detail) || heading.at(-1) === "Do you want to proceed?") {
    return permissionDialog(menu, heading, shownRequest(calls, heading))
  }
  if (menu.options[0] === "Submit answers")
    return questionDialog({ question: "Submit these answers?", options: menu.options })
  const asked = shownQuestion(calls, heading)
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

export const dialog: AgentDriver["dialog"] = (view) =>
  Effect.gen(function* () {
    const menu = findMenu(view.screen)
    if (menu === undefined) return view.live.state === "starting" ? promptDialog(view.screen) : undefined
    const found = withMenu(view, menu, [...view.pending, ...(yield* permissionRequests(view.folder))])
    // The same command asked twice is two requests.
    return { ...found, identity: `${view.live.since}:${found.identity}` }
  })

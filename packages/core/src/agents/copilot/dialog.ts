import { Effect } from "effect"
import type { AgentTerminal, Dialog } from "../abilities.ts"
import { approveOnce, menuDialog, onlyOne, pickByDigit, press, requestDialog, unknownRequest } from "../dialogs.ts"
import { findMenu, type Menu } from "../menus.ts"
import { canBe, theOnly } from "../requests.ts"
import { type Screen, squeeze } from "../screen.ts"
import { type Activity, readActivity } from "./activity.ts"
import { formDialog, isForm } from "./questions.ts"
import { inFrame, withoutSidebar } from "./screen.ts"

const RUNS_COMMAND = "Do you want to run this command?"

/** A frame may not hold the whole request, but what it shows rules the others out. */
const permissionDialog = (screen: Screen, frame: Screen, menu: Menu, requests: Activity["requests"]): Dialog => {
  const heading = frame.lines.slice(0, menu.top).filter((line) => squeeze(line) !== "")
  const top = frame.lines.findIndex((line) => line.startsWith("╭"))
  const command = frame.lines.slice(
    top + 1,
    Math.max(
      0,
      frame.lines.findIndex((line) => line.startsWith("╰")),
    ),
  )
  const fitting = heading.includes(RUNS_COMMAND)
    ? requests.filter(({ subject }) => canBe(subject, command, top === -1 ? "end" : "all"))
    : requests.filter(({ subject }) => requests.length === 1 || squeeze(heading.join("")).includes(squeeze(subject)))
  const request = theOnly(fitting)
  const isWhole = screen.lines.at(-frame.lines.length - 2)?.startsWith("╭") === true
  if (request === undefined)
    return unknownRequest(
      screen,
      heading.map((line) => line.replace(/^│|│$/g, "")),
      menu,
      isWhole,
    )
  // One call may ask twice: for its paths, and then for its command.
  return { ...requestDialog(request, approveOnce(menu)), identity: `${request.id}:${menu.rows[1]?.label.slice(0, 12)}` }
}

export const dialog: AgentTerminal["dialog"] = ({ screen: whole, live, box, transcriptPath }) =>
  Effect.gen(function* () {
    if (box) return undefined
    const screen = withoutSidebar(whole)
    const activity = live.state === "waiting" && transcriptPath ? yield* readActivity(transcriptPath, 0) : undefined
    const frame = inFrame(screen)
    if (!frame) return isForm(screen) ? formDialog(screen, activity?.questions ?? []) : undefined
    const menu = findMenu(frame)
    if (menu === undefined) return undefined
    if (menu.rows.some(({ text }) => text.includes("remember this folder for future")))
      return {
        kind: "trust",
        identity: "trust",
        summary: "Trust this folder?",
        approve: press("1"),
        deny: press("Escape"),
      }
    // It takes any process with the pid of a lock for that lock's holder: a zombie, or a stranger after a reboot.
    if (frame.lines[0]?.trim() === "Session in use" && menu.rows[0]?.label === "Resume anyway")
      return {
        kind: "setup",
        identity: "in use",
        summary: "This session seems to be open in another Copilot CLI. Resume it anyway?",
        doubtsSession: true,
        approve: press("1"),
      }
    const isCut = menu.scrolled === "above"
    if (live.state !== "starting" && (isCut || menu.rows[0]?.label === "Yes")) {
      // A request stays on the screen for a moment after its turn has ended.
      if (live.state === "idle") return undefined
      // The cursor can't be steered in a frame, so only a "Yes" that is in sight can be picked.
      const inSight = { ...menu, rows: isCut ? [] : menu.rows, scrolled: undefined }
      return permissionDialog(screen, frame, inSight, activity?.requests ?? [])
    }
    const heading = frame.lines.slice(0, menu.top).filter((line) => squeeze(line) !== "")
    const isNumbered = /\d\. /.test(frame.lines[menu.top] ?? "")
    return {
      ...menuDialog(menu, heading, live.state === "starting"),
      choose: isNumbered ? onlyOne((at) => pickByDigit(menu.rows[at]?.index ?? at)) : undefined,
    }
  })

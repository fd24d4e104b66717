import type { ToolRequest } from "@muster/contracts"
import { Effect } from "effect"
import type { Dialog, DialogView, Lookup } from "../abilities.ts"
import { approveOnce, headingOf, pickByText, requestDialog, unknownRequest } from "../dialogs.ts"
import { object, string } from "../json.ts"
import type { Menu } from "../menus.ts"
import { argumentsAgree, asDrawn, canBe, openCalls, theOnly } from "../requests.ts"
import type { Screen } from "../screen.ts"
import { permissionRequests } from "./hooks.ts"
import { signals } from "./signals.ts"

/** Claude Code's permission dialogs. One that is taller than the pane loses its top. */

export const TOP_EDGE = /^[─▔]{3,}/
const INNER_EDGE = /^╌{3,}/
const CUT = /^ [↑↓] \d+ more lines?/
/** Claude Code 2.1 runs the hook some 15 ms before its status says `waiting`, and takes no answer for 300 ms. */
const HOOK_LEAD_MS = 300

const PLAN = /Exitplanmode\?|Readytocode\?|Wouldyouliketoproceed\?$/
/** The choices that leave plan mode and go on asking before each edit. */
const ACCEPTS_PLAN = /^Yes, (manually approve|and switch to default)/
const FILE_CHANGE = /Doyouwantto(?:makethiseditto|create|overwrite)(.*)\?$/
/** The argument that names what a tool acts on. */
const SUBJECTS = ["file_path", "notebook_path", "url", "query", "skill"]

export interface OpenRequests {
  readonly requests: ReadonlyArray<ToolRequest>
  /** The one that the hook wrote down as this dialog opened. */
  readonly newest: ToolRequest | undefined
}

/** The hook has a call's input with defaults filled in. */
const isOf = (request: ToolRequest, call: ToolRequest): boolean =>
  request.tool === call.tool &&
  Object.entries(object(call.input)).every(
    ([key, value]) => JSON.stringify(object(request.input)[key]) === JSON.stringify(value),
  )

/** What the hook wrote down and is not over or, in a pane without the hook, every call that has no result. */
export const openRequests = (view: DialogView): Lookup<OpenRequests> =>
  Effect.gen(function* () {
    const calls = yield* openCalls(view, (record) => signals({ ...record, isSidechain: false }))
    const { requests, writtenAt } = yield* permissionRequests(view.folder)
    const isFresh = writtenAt >= (view.live.since ?? Infinity) - HOOK_LEAD_MS
    const newest = isFresh && requests[0]?.tool ? requests[0] : undefined
    const hooked = calls.flatMap((call) => requests.find((request) => isOf(request, call)) ?? [])
    if (newest === undefined)
      return { newest, requests: hooked.length > 0 ? hooked : calls.filter(({ tool }) => tool !== "Agent") }
    if (hooked.includes(newest)) return { newest, requests: hooked }
    // A hook of the user's may have rewritten the inputs, and then only their number is known.
    const alike = ({ tool }: ToolRequest): boolean => tool === newest.tool
    return { newest, requests: [newest, ...hooked, ...requests.filter(alike).slice(1, calls.filter(alike).length)] }
  })

/** The lines between the inner edges, which hold a command. */
const bodyOf = (lines: ReadonlyArray<string>): { lines: ReadonlyArray<string>; part: "all" | "end" } => {
  const start = lines.findLastIndex((line) => TOP_EDGE.test(line))
  const [first, last] = [...lines.keys()].filter((at) => at > start && INNER_EDGE.test(lines[at] ?? ""))
  if (first !== undefined && last !== undefined) return { lines: lines.slice(first + 1, last), part: "all" }
  return start === -1
    ? { lines: lines.slice(0, first ?? 0), part: "end" }
    : { lines: lines.slice(start + 2, -1), part: "all" }
}

/** Whether nothing on the screen speaks against this request. */
const fits = (screen: Screen, menu: Menu, isWhole: boolean, { tool, input }: ToolRequest): boolean => {
  const heading = headingOf(screen, menu.top, TOP_EDGE)
  const drawn = asDrawn(heading.join(""))
  const fields = object(input)
  const isBash = screen.lines.some((line) => TOP_EDGE.test(line)) && /^Bash\b/.test(heading[0] ?? "")
  const changed = FILE_CHANGE.exec(drawn)?.[1]
  if (tool === "Bash") {
    const { lines, part } = bodyOf(screen.lines.slice(0, menu.top))
    return changed === undefined && (isBash || !isWhole) && canBe(string(fields.command) ?? "", lines, part)
  }
  if (isBash || tool === "AskUserQuestion") return false
  if (tool.startsWith("mcp__")) return changed === undefined && argumentsAgree(input, heading)
  const [subject = ""] = SUBJECTS.flatMap((key) => string(fields[key]) ?? [])
  const name = asDrawn(subject.split("/").at(-1) ?? "")
  return changed === undefined ? !isWhole || drawn.includes(name) : name !== "" && changed.endsWith(name)
}

export const permissionDialog = (screen: Screen, menu: Menu, { requests, newest }: OpenRequests): Dialog => {
  const heading = headingOf(screen, menu.top, TOP_EDGE)
  const drawn = asDrawn(heading.join(""))
  const isPlan = PLAN.test(drawn) && !drawn.endsWith("Doyouwanttoproceed?") && !FILE_CHANGE.test(drawn)
  // A plan scrolls inside its dialog.
  const isWhole =
    !isPlan && screen.lines.some((line) => TOP_EDGE.test(line)) && !screen.lines.some((line) => CUT.test(line))
  const left = requests.filter((open) =>
    open.tool === "ExitPlanMode" ? isPlan : !isPlan && fits(screen, menu, isWhole, open),
  )
  const request = theOnly(left)
  if (request === undefined) return unknownRequest(screen, heading, menu, isWhole)
  const approve = isPlan ? pickByText(({ text }) => ACCEPTS_PLAN.test(text), "Down") : approveOnce(menu)
  const dialog = requestDialog(request, approve)
  // Two subagents that ask for the same thing differ only in their place in the queue, such as "1 of 2".
  const place = left.length > 1 ? `${left.length}:${/\d+ of \d+$/.exec(heading[0] ?? "")?.[0]}` : ""
  return { ...dialog, identity: dialog.identity + place, isDoubtful: request !== newest && !isWhole }
}

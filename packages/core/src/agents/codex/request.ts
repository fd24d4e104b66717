import { parseJson } from "../../system/lines.ts"
import type { Dialog, PendingCall } from "../abilities.ts"
import { approveOnce, requestDialog, unknownRequest } from "../dialogs.ts"
import { object, string } from "../json.ts"
import type { Menu } from "../menus.ts"
import { argumentsAgree, canBe, theOnly } from "../requests.ts"
import { type Screen, squeeze } from "../screen.ts"

/** Codex's approval dialogs. One that is taller than the pane loses its end. */

const CUT = /^\[… \d+ lines?\]/
/** A script's command that is plain text, in any of JavaScript's quotes. */
const LITERAL = /\bcmd"?\s*:\s*("(?:[^"\\]|\\.)*"|'[^'\\]*'|`[^`\\$]*`)\s*[,}]/g

const commandOf = ({ input }: PendingCall): string | undefined => string(object(input).cmd)

/** In code mode a call is a script. One with no `cmd` stands for the commands that it computes, which could be any. */
const commandsIn = (call: PendingCall): ReadonlyArray<PendingCall> => {
  if (call.tool !== "exec") return call.tool === "exec_command" ? [call] : []
  const script = string(call.input) ?? ""
  const literals = [...script.matchAll(LITERAL)].flatMap(
    ([, text = ""]) => (text.startsWith('"') ? string(parseJson(text)) : text.slice(1, -1)) ?? [],
  )
  const computes = literals.length === 0 || script.split("exec_command").length - 1 > literals.length
  return [
    ...literals.map((cmd) => ({ ...call, tool: "exec_command", input: { cmd, script } })),
    ...(computes ? [call] : []),
  ]
}

const commandRequest = (calls: ReadonlyArray<PendingCall>, heading: ReadonlyArray<string>): PendingCall | undefined => {
  const isCut = CUT.test(heading.at(-1) ?? "")
  const lines = isCut ? heading.slice(0, -1) : heading
  // The model's reason stands above the command, and may have lines that look like one.
  const drawn = [...lines.keys()]
    .filter((at) => lines[at]?.startsWith("$ "))
    .map((at) => [lines.slice(at).join("").slice(2)])
  const fits = (call: PendingCall): boolean => {
    const command = commandOf(call)
    if (command === undefined || drawn.length === 0) return isCut
    return drawn.some((text) => canBe(command, text, isCut ? "start" : "all"))
  }
  const request = theOnly(calls.flatMap(commandsIn).filter(fits))
  return request && commandOf(request) !== undefined ? request : undefined
}

const requestOf = (calls: ReadonlyArray<PendingCall>, heading: ReadonlyArray<string>): PendingCall | undefined => {
  const opening = squeeze(heading.join(""))
  const callsOf = (name: string): ReadonlyArray<PendingCall> =>
    calls.filter((call) => call.tool.endsWith(name) || (string(call.input) ?? commandOf(call))?.includes(name))
  if (opening.startsWith("Wouldyouliketorunthefollowingcommand?")) return commandRequest(calls, heading)
  if (opening.startsWith("Wouldyouliketomakethefollowingedits?")) return theOnly(callsOf("apply_patch"))
  if (opening.startsWith("Wouldyouliketogrant")) return theOnly(callsOf("request_permissions"))
  const [, server, tool] = /^Allowthe(.+?)MCPservertoruntool"(.+?)"\?/.exec(opening) ?? []
  if (server === undefined || tool === undefined) return undefined
  const name = `${server}__${tool}`.replace(/\W/g, "_")
  return theOnly(callsOf(name).filter(({ input }) => argumentsAgree(input, heading)))
}

export const permissionDialog = (
  screen: Screen,
  menu: Menu,
  heading: ReadonlyArray<string>,
  calls: ReadonlyArray<PendingCall>,
): Dialog => {
  const isWhole =
    !heading.some((line) => CUT.test(line) || line.endsWith("...")) &&
    !screen.lines.slice(menu.top).some((line) => /^ +option \d+\/\d+/.test(line))
  const request = requestOf(calls, heading)
  const dialog = request ? requestDialog(request, approveOnce(menu)) : unknownRequest(screen, heading, menu, isWhole)
  // The same command asked twice is two requests.
  const { id } = request ?? calls.at(-1) ?? {}
  return {
    ...dialog,
    callId: request?.id,
    identity: `${id}:${dialog.identity}`,
    isDoubtful: dialog.isDoubtful ?? !isWhole,
  }
}

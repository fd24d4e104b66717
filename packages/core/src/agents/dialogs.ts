import type { ToolRequest } from "@muster/contracts"
import type { Key } from "../system/TerminalBackend.ts"
import type { Dialog, Step } from "./abilities.ts"
import { array, object, string } from "./json.ts"
import { type Menu, type Screen, squeeze } from "./screen.ts"

/** Parts of dialogs that both agents draw alike. */

const DIGITS: ReadonlyArray<Key> = ["1", "2", "3", "4", "5", "6", "7", "8", "9"]
const SUMMARY_LENGTH = 200
/** Above a menu that has no edge stands the conversation, which is no part of it. */
const MENU_HEADING_LINES = 3

export const press = (...keys: ReadonlyArray<Key>): ReadonlyArray<Step> => [{ keys }]

export const digit = (index: number): ReadonlyArray<Key> => DIGITS.slice(index, index + 1)

const pick = (index: number): ReadonlyArray<Step> => [{ select: index }, ...press("Enter")]

export const onlyOne =
  (choose: (index: number) => ReadonlyArray<Step>): Dialog["choose"] =>
  ([index, ...more]) =>
    index === undefined || more.length > 0 ? undefined : choose(index)

/** The lines above a menu, from the last that matches `opening`. */
export const headingOf = (screen: Screen, menu: Menu, opening: RegExp): ReadonlyArray<string> => {
  const above = screen.lines.slice(0, menu.top)
  const start = Math.max(
    0,
    above.findLastIndex((line) => opening.test(line)),
  )
  return above
    .slice(start)
    .map((line) => line.trim())
    .filter((line) => squeeze(line) !== "")
}

export const summarize = (text: string): string => text.replace(/\s+/g, " ").trim().slice(0, SUMMARY_LENGTH)

const stringsOf = (input: unknown): ReadonlyArray<string> =>
  typeof input === "string" ? [input] : Object.values(object(input)).flatMap((value) => string(value) ?? [])

const stringsWithin = (input: unknown): ReadonlyArray<string> =>
  typeof input === "string"
    ? [input]
    : typeof input === "object" && input
      ? Object.values(input).flatMap(stringsWithin)
      : []

/** Claude Code 2.1 shows the MCP tool `close_workers` as "Close Workers". */
const asTitled = (text: string): string => text.toLowerCase().replace(/[_-]/g, "")

/** Several calls can be open at once: the one asked about is the one whose input the dialog shows most of. */
export const shownRequest = <R extends ToolRequest>(
  candidates: ReadonlyArray<R>,
  heading: ReadonlyArray<string>,
): R | undefined => {
  const shown = squeeze(heading.join(""))
  const nameScore = (name: string): number => (asTitled(shown).includes(asTitled(name)) ? name.length : 0)
  const score = ({ tool, input }: R): number =>
    stringsWithin(input)
      .flatMap((text) => [text.slice(0, SUMMARY_LENGTH), text.split("/").at(-1)?.slice(0, SUMMARY_LENGTH) ?? ""])
      .map(squeeze)
      .reduce((sum, text) => sum + (shown.includes(text) ? text.length : 0), nameScore(tool.split("__").at(-1) ?? tool))
  const best = Math.max(1, ...candidates.map(score))
  return candidates.find((candidate) => score(candidate) === best)
}

/**
 * Whether a request that may be an earlier one is really on the screen. A command must be there whole, with nothing
 * before or after it on its lines: `npm test` is part of `npm test; rm -r .`.
 */
export const isShown = ({ input }: ToolRequest, heading: ReadonlyArray<string>): boolean => {
  const lines = heading.map(squeeze)
  const command = string(object(input).command)
  if (command === undefined) {
    const [subject = ""] = [...stringsOf(input), ...stringsWithin(input)]
    return lines.join("").includes(squeeze(subject.split("/").at(-1)?.slice(0, SUMMARY_LENGTH) ?? ""))
  }
  const wanted = squeeze(command)
  return lines.some((_, from) => lines.some((_, to) => lines.slice(from, to + 1).join("") === wanted))
}

const LASTING = /always|don.t ask|auto|\ball\b|session|bypass|remember|clear context/i

export const permissionDialog = (
  menu: Menu,
  heading: ReadonlyArray<string>,
  request: ToolRequest | undefined,
): Dialog => {
  const once = menu.options.findIndex((option) => /^(Yes|Allow)\b/.test(option) && !LASTING.test(option))
  const [subject = JSON.stringify(request?.input)] = stringsOf(request?.input)
  return {
    kind: "permission",
    identity: squeeze(heading.join("")),
    summary: summarize(request === undefined ? heading.join(" ") : `${request.tool}: ${subject}`),
    tool: request?.tool,
    input: request?.input,
    approve: once === -1 ? undefined : press(...digit(once)),
    deny: press("Escape"),
  }
}

export interface Question {
  readonly question: string
  readonly options: ReadonlyArray<string>
  readonly multiple: boolean
}

/** Of the questions that the calls ask, the one on the screen. */
export const shownQuestion = (
  calls: ReadonlyArray<ToolRequest>,
  heading: ReadonlyArray<string>,
): Question | undefined =>
  calls
    .flatMap(({ input }) => array(object(input).questions).map(object))
    .map(({ question, options, multiSelect }) => ({
      question: string(question) ?? "",
      options: array(options).flatMap((option) => string(object(option).label) ?? []),
      multiple: multiSelect === true,
    }))
    .find(({ question }) => question !== "" && squeeze(heading.join("")).endsWith(squeeze(question)))

export const questionDialog = ({ question, options }: Omit<Question, "multiple">): Dialog => ({
  kind: "question",
  identity: squeeze(question),
  summary: summarize(question),
  question,
  options,
  deny: press("Escape"),
  choose: onlyOne(pick),
})

/** A menu of the agent's own: a log-in, warning or notice at start-up, or what a slash command opened. */
export const menuDialog = (menu: Menu, heading: ReadonlyArray<string>, atStart: boolean): Dialog => ({
  ...questionDialog({ question: heading.slice(atStart ? 0 : -MENU_HEADING_LINES).join("\n"), options: menu.options }),
  kind: "setup",
  // At start-up Escape quits the agent or, in Codex 0.177, confirms.
  deny: atStart ? undefined : press("Escape"),
})

export const trustDialog = (menu: Menu, accept: RegExp, refuse: Key): Dialog => {
  const index = menu.options.findIndex((option) => accept.test(option))
  return {
    kind: "trust",
    identity: "trust",
    summary: "Trust this folder?",
    approve: index === -1 ? undefined : pick(index),
    deny: press(refuse),
  }
}

const ASKS_FOR_INPUT = /press enter|enter to (confirm|continue)|paste (the )?code|sign in|password|passphrase/i

/** A start-up screen that has no menu but wants something, such as a log-in code. */
export const promptDialog = ({ lines }: Screen): Dialog | undefined => {
  const line = lines.findLast((line) => ASKS_FOR_INPUT.test(line))
  return line === undefined ? undefined : { kind: "setup", identity: "setup", summary: summarize(line) }
}

import type { ToolRequest } from "@muster/contracts"
import type { Key } from "../system/TerminalBackend.ts"
import type { Dialog, DialogStep } from "./abilities.ts"
import { array, object, string } from "./json.ts"
import type { Menu, Row } from "./menus.ts"
import { type Screen, squeeze } from "./screen.ts"

/** Parts of dialogs that both agents draw alike. */

const DIGITS: ReadonlyArray<Key> = ["1", "2", "3", "4", "5", "6", "7", "8", "9"]
const SUMMARY_LENGTH = 200
/** Above a menu that has no edge stands the conversation, which is no part of it. */
const MENU_HEADING_LINES = 3

export const press = (...keys: ReadonlyArray<Key>): ReadonlyArray<DialogStep> => [{ keys }]

export const select = (index: number): DialogStep => ({
  steer: (at) => (at.index === index ? undefined : at.index === -1 || at.index > index ? "Up" : "Down"),
})

const pick = (index: number): ReadonlyArray<DialogStep> => [select(index), ...press("Enter")]

/** A digit reaches an option that is out of sight too. */
export const pickByDigit = (index: number): ReadonlyArray<DialogStep> =>
  index < DIGITS.length ? press(...DIGITS.slice(index, index + 1)) : pick(index)

/** Goes one way until the cursor is on such an option, and confirms it. */
export const pickByText = (isIt: (row: Row) => boolean, way: "Up" | "Down"): ReadonlyArray<DialogStep> => [
  { steer: (at) => (isIt(at) ? undefined : way) },
  ...press("Enter"),
]

/** Goes down a tick list, and leaves just the wanted boxes ticked. It stops where `wanted` has no opinion. */
export const tick = (wanted: (row: Row) => boolean | undefined): DialogStep => ({
  steer: (at) =>
    at.ticked === undefined || wanted(at) === undefined ? undefined : at.ticked === wanted(at) ? "Down" : "Space",
})

export const onlyOne =
  (choose: (index: number) => ReadonlyArray<DialogStep>): Dialog["choose"] =>
  ([index, ...more]) =>
    index === undefined || more.length > 0 ? undefined : choose(index)

/** The lines above line `end`, from the last that matches `opening`. */
export const headingOf = (screen: Screen, end: number, opening: RegExp): ReadonlyArray<string> => {
  const above = screen.lines.slice(0, end)
  const start = Math.max(
    0,
    above.findLastIndex((line) => opening.test(line)),
  )
  return above
    .slice(start)
    .map((line) => line.trim())
    .filter((line) => squeeze(line) !== "")
}

export const summarize = (text: string): string => {
  const line = text.replace(/\s+/g, " ").trim()
  return line.length > SUMMARY_LENGTH ? `${line.slice(0, SUMMARY_LENGTH - 1)}…` : line
}

const LASTING = /always|don.t ask|auto|\ball\b|session|bypass|remember|clear context/i

const allowsOnce = ({ text }: Row): boolean => /^(Yes|Allow)\b/.test(text) && !LASTING.test(text)

/** The plain "Yes", which comes before those that last. */
export const approveOnce = ({ rows, scrolled }: Menu): ReadonlyArray<DialogStep> | undefined => {
  if (scrolled === "above") return pickByText((row) => row.index === 0 && allowsOnce(row), "Up")
  const once = rows.find(allowsOnce)
  return once && pickByDigit(once.index)
}

export const requestDialog = ({ tool, input }: ToolRequest, approve: Dialog["approve"]): Dialog => {
  const { command, cmd, file_path, ...rest } = object(input)
  const [subject = JSON.stringify(input)] = [input, command, cmd, file_path, ...Object.values(rest)].flatMap(
    (value) => string(value) ?? [],
  )
  return {
    kind: "permission",
    identity: JSON.stringify([tool, input]),
    summary: summarize(`${tool}: ${subject}`),
    tool,
    input,
    approve,
    deny: press("Escape"),
  }
}

export const textOf = ({ lines }: Screen): string => lines.join("\n")

/** A request that no record is known to be. It can be approved only if the screen holds all of it. */
export const unknownRequest = (
  screen: Screen,
  heading: ReadonlyArray<string>,
  menu: Menu,
  isWhole: boolean,
): Dialog => ({
  kind: "permission",
  identity: squeeze(heading.join("")),
  summary: isWhole
    ? summarize(`muster can't tell which request this is. The screen says: ${heading.join(" ")}`)
    : "muster can't tell which request this is, and the pane shows only part of it.",
  screen: textOf(screen),
  isDoubtful: true,
  approve: isWhole ? approveOnce(menu) : undefined,
  deny: press("Escape"),
})

export interface Question {
  readonly question: string
  readonly options: ReadonlyArray<string>
  readonly descriptions?: ReadonlyArray<string>
  readonly multiple?: boolean
}

/** The questions that a call asks. */
export const questionsOf = ({ input }: ToolRequest): ReadonlyArray<Question> =>
  array(object(input).questions)
    .map(object)
    .map(({ question, options, multiSelect }) => ({
      question: string(question) ?? "",
      options: array(options).map((option) => string(object(option).label) ?? ""),
      descriptions: array(options).map((option) => string(object(option).description) ?? ""),
      ...(multiSelect === true && { multiple: true }),
    }))

export const questionDialog = (asked: Question): Dialog => ({
  ...asked,
  kind: "question",
  identity: squeeze(asked.question),
  summary: summarize(asked.question),
  deny: press("Escape"),
  choose: onlyOne(pick),
})

export const unknownQuestion = (screen: Screen, heading: ReadonlyArray<string>): Dialog => ({
  kind: "question",
  identity: squeeze(heading.join("")),
  summary: "muster can't tell which question this is.",
  screen: textOf(screen),
  isDoubtful: true,
  deny: press("Escape"),
})

/** A menu of the agent's own: a log-in, warning or notice at start-up, or what a slash command opened. */
export const menuDialog = ({ rows }: Menu, heading: ReadonlyArray<string>, atStart: boolean): Dialog => ({
  ...questionDialog({
    question: heading.slice(atStart ? 0 : -MENU_HEADING_LINES).join("\n"),
    options: rows.map(({ label }) => label),
  }),
  kind: "setup",
  choose: onlyOne((at) => pick(rows[at]?.index ?? at)),
  // At start-up Escape quits the agent or, in Codex 0.177, confirms.
  deny: atStart ? undefined : press("Escape"),
})

export const trustDialog = ({ rows }: Menu, accept: RegExp, refuse: Key): Dialog => {
  const row = rows.find(({ label }) => accept.test(label))
  return {
    kind: "trust",
    identity: "trust",
    summary: "Trust this folder?",
    approve: row && pick(row.index),
    deny: press(refuse),
  }
}

const ASKS_FOR_INPUT = /press enter|enter to (confirm|continue)|paste (the )?code|sign in|password|passphrase/i

/** A start-up screen that has no menu but wants something, such as a log-in code. */
export const promptDialog = ({ lines }: Screen): Dialog | undefined => {
  const line = lines.findLast((line) => ASKS_FOR_INPUT.test(line))
  return line === undefined ? undefined : { kind: "setup", identity: "setup", summary: summarize(line) }
}

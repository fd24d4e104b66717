import type { ToolRequest } from "@muster/contracts"
import { Array, Clock, Effect } from "effect"
import { isWithin } from "../../time.ts"
import type { AgentTerminal, Dialog, DialogView, Lookup } from "../abilities.ts"
import {
  headingOf,
  menuDialog,
  onlyOne,
  pickByDigit,
  pickByText,
  press,
  promptDialog,
  type Question,
  questionDialog,
  questionsOf,
  requestDialog,
  select,
  summarize,
  textOf,
  tick,
  trustDialog,
  unknownQuestion,
} from "../dialogs.ts"
import { findMenu, type Menu, readMenu } from "../menus.ts"
import { theOnly } from "../requests.ts"
import { type Screen, squeeze } from "../screen.ts"
import { openRequests, permissionDialog, TOP_EDGE } from "./request.ts"

const TRUSTS = /^Yes, I trust/
const REQUEST =
  /^(Do you want to|Would you like to proceed|Exit plan mode|Ask\b)|tab to amend|Type something|Submit answers/
const HELD = /^ +Send or clear your message/

/** Claude Code 2.1 leaves an answered dialog on the screen for a moment after its status has moved on. */
const REDRAW_MS = 5000

const askedQuestion = (asked: Question): Dialog => {
  // The row after the options takes words.
  const last = asked.options.length
  const dialog = questionDialog(asked)
  if (!asked.multiple) {
    const write: Dialog["write"] = (text) => [select(last), { paste: text, keys: [] }, ...press("Enter")]
    return { ...dialog, choose: onlyOne(pickByDigit), write }
  }
  const tickOnly = (indexes: ReadonlyArray<number>): NonNullable<Dialog["approve"]> => [
    select(0),
    tick(({ index }) => (index < last ? indexes.includes(index) : undefined)),
  ]
  const submit = pickByText(({ index }) => index === -1, "Down")
  return {
    ...dialog,
    choose: (indexes) => [...tickOnly(indexes), ...submit],
    write: (text, indexes = []) => [...tickOnly(indexes), { paste: text, keys: [] }, ...submit],
  }
}

/** One call can ask several questions, which come one at a time and are then submitted together. */
const question = (screen: Screen, menu: Menu, requests: ReadonlyArray<ToolRequest>): Dialog => {
  if (menu.rows.some(({ label }) => label === "Submit answers"))
    return questionDialog({ question: "Submit these answers?", options: ["Submit answers", "Cancel"] })
  const heading = headingOf(screen, menu.top, TOP_EDGE)
  const drawn = squeeze(heading.join(""))
  const isCut = !screen.lines.some((line) => TOP_EDGE.test(line))
  const all = Array.dedupeWith(requests.flatMap(questionsOf), (a, b) => JSON.stringify(a) === JSON.stringify(b)).filter(
    ({ options }) =>
      menu.rows.every(
        ({ index, label }) => index >= options.length || squeeze(options[index] ?? "").startsWith(squeeze(label)),
      ),
  )
  // "Name?" ends "File name?" too.
  const length = ({ question }: Question): number => squeeze(question).length
  const whole = all.filter(({ question }) => drawn.endsWith(squeeze(question)))
  const [asked, other] = [
    ...whole.filter((one) => whole.every((rival) => length(rival) <= length(one))),
    ...all.filter((one) => isCut && !whole.includes(one) && squeeze(one.question).endsWith(drawn)),
  ]
  return asked && !other ? askedQuestion(asked) : unknownQuestion(screen, heading)
}

/** A project's MCP servers, all ticked at first. One that is out of the pane's sight is never enabled. */
const serverList = (menu: Menu, heading: ReadonlyArray<string>): Dialog => {
  const options = menu.rows.map(({ label }) => label)
  const enable = (indexes: ReadonlyArray<number>): NonNullable<Dialog["approve"]> => [
    select(0),
    tick(({ label }) => indexes.some((index) => options[index] === label)),
    ...press("Enter"),
  ]
  const unseen = menu.scrolled ? ["The pane has no room for all of them. `muster attach` shows the rest."] : []
  const asked = [...heading, ...unseen].join("\n")
  return {
    kind: "setup",
    identity: options.join(),
    summary: summarize(`Enable these MCP servers of the project? ${options.join(", ")}`),
    question: asked,
    options,
    multiple: true,
    approve: menu.scrolled ? undefined : enable([...options.keys()]),
    choose: menu.scrolled === "above" ? undefined : enable,
    deny: press("Escape"),
  }
}

/** With text in the input box, Claude Code 2.1 draws the dialog above it and gives it no keys. */
const heldBack = (view: DialogView): Lookup<Dialog> =>
  Effect.map(openRequests(view), ({ requests }) => {
    const request = theOnly(requests)
    return {
      identity: "held",
      ...(request && requestDialog(request, undefined)),
      kind: view.live.evidence.detail.endsWith("input needed") ? "question" : "permission",
      summary: "It asks, but takes no answer while its input box holds a draft. Send or clear that first.",
      screen: textOf(view.screen),
      deny: undefined,
    }
  })

const atStart = (screen: Screen): Dialog | undefined => {
  const menu = findMenu(screen)
  if (menu === undefined) return promptDialog(screen)
  const heading = headingOf(screen, menu.top, TOP_EDGE)
  // In a worktree it asks about the repository instead of the folder.
  if (menu.rows.some(({ label }) => TRUSTS.test(label))) return trustDialog(menu, TRUSTS, "Escape")
  const isTickList = menu.rows.every(({ ticked }) => ticked !== undefined)
  return isTickList && /Enable selected/.test(textOf(screen))
    ? serverList(menu, heading)
    : menuDialog(menu, heading, true)
}

/** In a wide pane, Claude Code 2.1 opens its changes in a panel at the right after an edit. */
const withoutPanel = (screen: Screen): Screen => {
  const column = screen.lines.find((line) => /^[ ─╌▔]{40,}│/.test(line))?.indexOf("│")
  if (column === undefined || !screen.lines.every((line) => line.includes("│"))) return screen
  // A wide character moves the border's place in its line.
  const cut = (line: string): string => {
    const bars = [...line.matchAll(/│/g)].map(({ index }) => index)
    return line.slice(0, bars.sort((a, b) => Math.abs(a - column) - Math.abs(b - column))[0]).trimEnd()
  }
  return { ...screen, lines: screen.lines.map(cut) }
}

const read = (view: DialogView): Lookup<Dialog | undefined> =>
  Effect.gen(function* () {
    const { screen, live, box } = view
    if (box) return screen.lines.some((line) => HELD.test(line)) ? yield* heldBack(view) : undefined
    if (live.state === "starting") return atStart(screen)
    const asks = /permission|sandbox|input needed/.exec(live.evidence.detail)?.[0]
    const menu = asks ? readMenu(screen) : findMenu(screen)
    if (menu === undefined) return undefined
    if (asks === "permission") return permissionDialog(screen, menu, yield* openRequests(view))
    // What a running command wants to reach is in no record.
    if (asks === "sandbox") return permissionDialog(screen, menu, { requests: [], newest: undefined })
    const heading = headingOf(screen, menu.top, TOP_EDGE)
    const isRequest = [...heading, ...screen.lines.slice(menu.top)].some((line) => REQUEST.test(line))
    if (asks) {
      const { requests } = yield* openRequests(view)
      if (isRequest || requests.some(({ tool }) => tool === "AskUserQuestion")) return question(screen, menu, requests)
    }
    const isNewState = live.state !== "waiting" && isWithin(REDRAW_MS, live.since ?? 0, yield* Clock.currentTimeMillis)
    if (isNewState && (isRequest || live.state === "busy")) return undefined
    return heading.at(-1)?.startsWith("Do you want to proceed")
      ? permissionDialog(screen, menu, yield* openRequests(view))
      : menuDialog(menu, heading, false)
  })

export const dialog: AgentTerminal["dialog"] = (view) =>
  Effect.map(
    read({ ...view, screen: withoutPanel(view.screen) }),
    // The same command asked twice is two requests.
    (found) =>
      found && {
        ...found,
        identity: `${view.live.since}:${found.identity}`,
        openedAt: view.live.state === "waiting" ? view.live.since : undefined,
      },
  )

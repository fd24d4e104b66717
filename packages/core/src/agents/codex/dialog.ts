import { Effect } from "effect"
import type { AgentTerminal, Dialog, DialogView, Lookup, PendingCall } from "../abilities.ts"
import {
  headingOf,
  menuDialog,
  onlyOne,
  pickByDigit,
  promptDialog,
  questionDialog,
  questionsOf,
  requestDialog,
  select,
  trustDialog,
  unknownQuestion,
} from "../dialogs.ts"
import { findMenu, type Menu, readMenu } from "../menus.ts"
import { canBe, lastRecords, openCalls } from "../requests.ts"
import type { Screen } from "../screen.ts"
import { permissionDialog } from "./request.ts"
import { signals } from "./signals.ts"

const PERMISSION = /^ {2}(Would you like to|Do you want to (approve|allow)|Allow )/
const QUESTION = /^ {2}Question (\d+)\/\d+/
const OPENING = new RegExp(`${PERMISSION.source}|${QUESTION.source}`)
const IMPLEMENTS = /^Yes, implement this plan/

const inTurn = (screen: Screen, menu: Menu, calls: ReadonlyArray<PendingCall>): Dialog => {
  const heading = headingOf(screen, menu.top, OPENING)
  const number = QUESTION.exec(`  ${heading[0]}`)?.[1]
  if (number === undefined) return permissionDialog(screen, menu, heading, calls)
  const [found, other] = calls.flatMap((call) => {
    const asked = questionsOf(call)[Number(number) - 1]
    return asked && canBe(asked.question, heading.slice(1), "start") ? [{ asked, id: call.id }] : []
  })
  if (found === undefined || other !== undefined) return unknownQuestion(screen, heading)
  return {
    ...questionDialog(found.asked),
    identity: `${found.id}:${number}`,
    choose: onlyOne(pickByDigit),
    // The row after the options, "None of the above", takes notes.
    write: (text) => [select(found.asked.options.length), { paste: text, keys: ["Enter"] }],
  }
}

/** In plan mode, a turn that ends with a plan is followed by this menu. Its options stay on offer beside `approve`. */
const planDialog = ({ transcriptPath }: DialogView, offer: Dialog): Lookup<Dialog> =>
  Effect.gen(function* () {
    const records = transcriptPath === null ? [] : yield* lastRecords(transcriptPath)
    const turn = records.flatMap((record) => signals(record))
    const plan = turn
      .slice(turn.findLastIndex(({ kind }) => kind === "started") + 1)
      .flatMap(
        (signal) =>
          (signal.kind === "output" && /<proposed_plan>(.*)<\/proposed_plan>/s.exec(signal.text ?? "")?.[1]) || [],
      )
      .at(-1)
    if (plan === undefined) return offer
    const { options, choose } = offer
    return { ...requestDialog({ tool: "Plan", input: { plan: plan.trim() } }, choose?.([0])), options, choose }
  })

export const dialog: AgentTerminal["dialog"] = (view) =>
  Effect.gen(function* () {
    const { screen, live, box } = view
    if (box) return undefined
    const menu = live.state === "waiting" ? readMenu(screen) : findMenu(screen)
    if (menu === undefined) return live.state === "starting" ? promptDialog(screen) : undefined
    if (live.state === "waiting" || view.pending.length > 0)
      return inTurn(screen, menu, yield* openCalls(view, signals))
    const first = menu.rows[0]?.text ?? ""
    if (first.startsWith("Trust and continue")) return trustDialog(menu, /^Trust and continue/, "C-c")
    const offer = menuDialog(menu, headingOf(screen, menu.top, /^─/), live.state === "starting")
    return IMPLEMENTS.test(first) ? yield* planDialog(view, offer) : offer
  })

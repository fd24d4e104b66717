import type { Adoptable } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal, Live, Reading } from "../../agents/abilities.ts"
import { summarize } from "../../agents/dialogs.ts"
import { findMenu } from "../../agents/menus.ts"
import { type Screen, squeeze } from "../../agents/screen.ts"

/** Room for a command and its reason, where no rule marks the top of a dialog. */
const HEADING_LINES = 12

const STARTING: Live = { state: "starting", evidence: { source: "process", detail: "it has no session yet" } }

/** The dialog in the pane of an agent that is no worker. With no records to go by, this is only what the screen says. */
export const askedOn = (ui: AgentTerminal, screen: Screen, isStarting: boolean): Reading<Adoptable["waitingFor"]> =>
  Effect.gen(function* () {
    const menu = ui.inputBox(screen) === undefined ? findMenu(screen) : undefined
    if (menu === undefined) return undefined
    const { lines } = screen
    const rule = lines.findLastIndex((line, at) => at < menu.top && /^[─▔]{3,}/.test(line))
    const top = rule === -1 ? Math.max(0, menu.top - HEADING_LINES) : rule + 1
    const heading = lines.slice(top, menu.top).filter((line) => squeeze(line) !== "")
    const nothing = { box: undefined, pending: [], folder: "", transcriptPath: null }
    const view = { ...nothing, screen, live: STARTING, subagentTranscripts: Effect.succeed([]) }
    const known = isStarting ? yield* ui.dialog(view) : undefined
    return { summary: known?.summary ?? summarize(heading.join(" ")), screen: lines.slice(top).join("\n") }
  })

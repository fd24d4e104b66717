import { Fragment } from "react"
import { barePanes } from "../fleet/arrange.ts"
import { showSpawn } from "../fleet/SpawnDialog.tsx"
import { navigate, paths } from "../lib/router.ts"
import { useKeys } from "../lib/useKeys.ts"
import { fleet } from "../live/state.ts"
import { Dialog } from "../ui/Dialog.tsx"
import { overlay } from "./overlay.ts"

const HELP = [
  ["Next or previous row", "j", "k"],
  ["Open the row", "Enter"],
  ["Next agent that needs you", "w"],
  ["New worker, or task", "n"],
  ["Fleet, backlog, projects, usage", "f", "b", "p", "u"],
  ["Search", "/"],
  ["A worker's tabs", "1", "2", "3", "4"],
  ["Write to the worker", "r"],
  ["Start or end of the conversation", "g", "G"],
  ["Review: previous or next file", "[", "]"],
  ["Review: comment on the line", "Enter"],
  ["Review: merge", "m"],
  ["Terminal: take, hand back the keyboard", "r", "Ctrl+]"],
  ["Leave the field", "Esc"],
  ["These shortcuts", "?"],
]

export const showShortcuts = (): void =>
  overlay.set(
    <Dialog title="Keyboard shortcuts">
      <dl className="shortcuts">
        {HELP.map(([what, ...keys]) => (
          <Fragment key={what}>
            <dt>{what}</dt>
            <dd>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </Fragment>
        ))}
      </dl>
    </Dialog>,
  )

const moveFocus = (step: number): void => {
  const links = [...document.querySelectorAll<HTMLElement>(".row-link")]
  const at = links.findIndex((link) => link.closest(".row")?.contains(document.activeElement))
  links[at === -1 ? 0 : at + step]?.focus()
}

const openNextWaiting = (): void => {
  const current = fleet.get()
  if (current === undefined) return
  const { workers, sessions } = current
  const addresses = [
    ...workers.flatMap(({ id, state }) => (state === "waiting" ? paths.worker(id) : [])),
    ...sessions.flatMap(({ id, state }) => (state === "waiting" ? paths.session(id) : [])),
    ...barePanes(current).flatMap(({ terminalId, waitingFor }) => (waitingFor ? paths.pane(terminalId) : [])),
  ]
  const next = addresses[(addresses.indexOf(location.pathname) + 1) % addresses.length]
  if (next !== undefined) navigate(next)
}

/** The keys that work in every view. None of them changes an agent. */
export const useShortcuts = (): void =>
  useKeys({
    j: () => moveFocus(1),
    k: () => moveFocus(-1),
    w: openNextWaiting,
    n: () => showSpawn(),
    f: () => navigate(paths.fleet),
    b: () => navigate(paths.backlog()),
    p: () => navigate(paths.projects()),
    u: () => navigate(paths.usage()),
    "/": () => navigate(paths.search()),
    "?": showShortcuts,
  })

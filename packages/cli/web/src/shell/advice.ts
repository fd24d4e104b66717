import { type Advice, workerOf } from "@muster/contracts"
import { Either } from "effect"
import { api, call, type Request } from "../api/client.ts"
import { navigate, paths } from "../lib/router.ts"
import { type Remedy, toast } from "../live/toasts.ts"
import { closeOverlay } from "./overlay.ts"

/** By action: a button's label, and what it does to the advice's worker or task. */
type Buttons = ReadonlyMap<string | undefined, readonly [label: string, run: (id: string) => void]>

const opens = (tab?: string) => (id: string) => {
  closeOverlay()
  navigate(paths.worker(id, tab))
}
const calls = (request: (target: { path: { id: string } }) => Request<unknown>) => async (id: string) =>
  void Either.mapLeft(await call(request({ path: { id } })), toast)

/** These lead to where the person sees what they decide on, and chooses any options. */
const VIEWS: Buttons = new Map([
  ["status", ["Open it", opens()]],
  ["show", ["Open it", opens()]],
  ["wait", ["Open it", opens()]],
  ["close", ["Open it", opens()]],
  ["send", ["Write to it", opens()]],
  ["approve", ["Answer it", opens()]],
  ["deny", ["Answer it", opens()]],
  ["answer", ["Answer it", opens()]],
  ["screen", ["Open its terminal", opens("terminal")]],
  ["attach", ["Open its terminal", opens("terminal")]],
  ["diff", ["Review", opens("review")]],
  ["merge", ["Review", opens("review")]],
  ["sync", ["Review", opens("review")]],
  ["task show", ["Open it", (id) => navigate(paths.task(id))]],
])

/** These act at once, so they are only for advice that has nothing to fill in. */
const ACTS: Buttons = new Map([
  ["resume", ["Resume it", calls(api.workers.resume)]],
  ["retry", ["Retry it", calls(api.workers.retry)]],
  ["task retry", ["Retry the task", calls((target) => api.tasks.retry({ ...target, payload: {} }))]],
])

/** The button for a piece of advice, if the page has one. */
export const remedyFor = (one: Advice): Remedy | undefined => {
  const { action, task, machine, args, options } = one
  const id = workerOf(one) ?? (machine === undefined ? task : undefined)
  const [label, run] = VIEWS.get(action) ?? ((args ?? options) ? undefined : ACTS.get(action)) ?? []
  return id && label && run ? { label, run: () => run(id) } : undefined
}

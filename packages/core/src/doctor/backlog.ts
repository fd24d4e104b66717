import { Effect } from "effect"
import { TaskStore } from "../tasks/TaskStore.ts"
import { RECENT } from "../tasks/record.ts"
import { type Check, orOk, problem, warning } from "./diagnosis.ts"

/** A damaged task that was cancelled has been dealt with. */
export const checkBacklog: Check = Effect.gen(function* () {
  const store = yield* TaskStore
  const open = yield* store.list({ open: true })
  const merged = yield* store.list({ states: ["merged"], finished: { last: RECENT } })
  const found = [...open, ...merged]
    .filter(({ isDamaged }) => isDamaged)
    .map(({ name, error, detail }) => (error ? problem(`${name}: ${error}`) : warning(`${name} is merged. ${detail}`)))
  return orOk(found, `Open tasks: ${open.length}.`)
})

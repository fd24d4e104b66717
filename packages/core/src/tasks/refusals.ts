import { TaskStateError, type Worker } from "@muster/contracts"
import { Effect } from "effect"
import { Conversations } from "../history/Conversations.ts"
import { allowanceOf, refusedIn, withAdvice } from "../sandbox/refusals.ts"
import { addToConfig } from "../settings/config.ts"
import { FileReader } from "../system/FileReader.ts"
import { refusalLogOf } from "../workers/runtimes/contained.ts"
import { folderOf } from "../workers/store/folder.ts"
import { change } from "./change.ts"
import { ThisMachine } from "./machine.ts"
import type { TaskRecord } from "./record.ts"

/** What the sandbox has refused a task's agent and its commands. It is stored, as the worker's files go when it closes. */

const MOST_KEPT = 20
const MESSAGES_READ = 200

/** Stores those in a program's output that are new. A note is never worth a failure. */
export const noteRefusals = Effect.fnUntraced(function* (task: TaskRecord, output: string) {
  const known = task.refused ?? []
  const fresh = refusedIn(output).filter(({ what }) => !known.some((one) => one.what === what))
  if (fresh.length === 0 || known.length >= MOST_KEPT) return task
  const advised = yield* Effect.orElseSucceed(withAdvice(task.work?.repo ?? task.project, fresh), () => fresh)
  const note = { what: "refused", detail: fresh.map(({ what }) => what).join(", ") }
  const stored = yield* change(task, ({ refused = [] }) =>
    Effect.succeed({ refused: [...refused, ...advised].slice(0, MOST_KEPT), note }),
  )
  return stored ?? task
})

/** The proxy has logged the hosts. Only its tools' results tell of the writes. */
export const noteRefusalsOf = Effect.fnUntraced(function* (task: TaskRecord, { id, sessionId, sandbox }: Worker) {
  if (!sandbox) return task
  const log = yield* Effect.orElseSucceed((yield* FileReader).readText(refusalLogOf(yield* folderOf(id))), () => "")
  const results = yield* (yield* Conversations).read(sessionId ?? "", { last: MESSAGES_READ }).pipe(
    Effect.map(({ messages }) => messages.flatMap(({ toolCalls = [] }) => toolCalls.map(({ result }) => result))),
    Effect.orElseSucceed(() => []),
  )
  return yield* noteRefusals(task, [log, ...results].join("\n"))
})

/** Takes the advice of one refusal. */
export const allow = Effect.fnUntraced(function* (task: TaskRecord, what: string) {
  const refusal = task.refused?.find((one) => one.what === what && one.advice !== undefined)
  if (refusal === undefined)
    return yield* new TaskStateError({
      message: `${task.name} was refused nothing of that name that is safe to allow.`,
    })
  const { id, isShared } = yield* ThisMachine
  if (isShared && (task.holder !== id || task.work === null))
    return yield* new TaskStateError({ message: `Allow it on the machine that runs ${task.name}.` })
  const [setting, entry] = allowanceOf(refusal)
  yield* addToConfig(setting, task.work?.repo ?? task.project, entry)
  const note = { what: "allowed", detail: entry }
  const stored = yield* change(task, ({ refused = [] }) =>
    Effect.succeed({ refused: refused.filter((one) => one.what !== what), note }),
  )
  return stored ?? task
})

import type { Worker } from "@muster/contracts"
import { Effect } from "effect"
import { Conversations } from "../history/Conversations.ts"
import { refusedIn, withAdvice } from "../sandbox/refusals.ts"
import { FileReader } from "../system/FileReader.ts"
import { refusalLogOf } from "../workers/runtimes/contained.ts"
import { folderOf } from "../workers/store/folder.ts"
import { change } from "./change.ts"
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

import { fullName, type Worker } from "@muster/contracts"
import { followWorker, Merging, Tasks, Workers } from "@muster/core"
import type { BacklogServices } from "@muster/node/tasks/backlog"
import { Effect, Option, Stream } from "effect"
import { makeRenderer } from "../output/conversation.ts"
import { mergeInWords, paintedDiff } from "../output/merges.ts"
import type { Failure } from "../output/run.ts"
import { colour, oneLine } from "../output/text.ts"
import type { Loaded } from "./draw.ts"
import { type Action, isCancellable } from "./model.ts"

const MESSAGES_SHOWN = 40
const DIFF_LINES_SHOWN = 5000

export const load = (worker: Worker, view: Loaded["view"]): Effect.Effect<Loaded, never, BacklogServices> =>
  Effect.gen(function* () {
    if (view === "diff") {
      const lines = paintedDiff(yield* (yield* Workers).diff(worker.id, { readable: true })).split("\n")
      return lines.length > DIFF_LINES_SHOWN
        ? [...lines.slice(0, DIFF_LINES_SHOWN), "`muster diff` has the rest."]
        : lines
    }
    if (worker.transcriptPath === null) return ["Nothing has been said yet."]
    const read = yield* Stream.runHead(followWorker(worker.id, { last: MESSAGES_SHOWN }))
    return Option.match(read, { onNone: () => "", onSome: makeRenderer({}) })
      .trimEnd()
      .split("\n")
  }).pipe(
    Effect.catchAll(({ message }) => Effect.succeed([colour.red(oneLine(message))])),
    Effect.map((lines) => ({ id: worker.id, view, lines })),
  )

/** Makes the one call that a key stands for, and says what came of it. */
export const perform = (action: Exclude<Action, { kind: "quit" }>): Effect.Effect<string, Failure, BacklogServices> =>
  Effect.gen(function* () {
    const [workers, tasks] = [yield* Workers, yield* Tasks]
    if (action.kind === "spawn") {
      const { worker, warnings } = yield* workers.spawn({ prompt: action.text })
      return [`Started ${fullName(worker)}.`, ...warnings].join(" ")
    }
    const { kind, request, text = "" } = action
    const { name, worker, task } = action.row
    if (kind === "retry" && task && (task.state !== "running" || action.text !== undefined))
      return yield* Effect.as(
        tasks.retry([task.id], { message: action.text }),
        `${name} is queued again. \`muster task run\` takes it up.`,
      )
    if (kind === "close" && task && isCancellable(action.row))
      return yield* Effect.as(tasks.cancel([task.id]), `Cancelled ${name}.`)
    if (worker === undefined) return `${name} has no worker on this machine.`
    const { id } = worker
    switch (kind) {
      case "approve":
        return yield* Effect.as(workers.approve(id, { request }), `Approved ${name}'s request.`)
      case "deny":
        return yield* Effect.as(workers.deny(id, { request, reason: action.text }), `Denied ${name}'s request.`)
      case "answer":
        return yield* Effect.as(workers.answer(id, text, { request }), `Answered ${name}.`)
      case "send":
        return `The message to ${name} is ${(yield* workers.send(id, text, { queue: true })).delivery}.`
      case "interrupt":
        return `${name} is ${(yield* workers.interrupt(id)).state}.`
      case "retry":
        if (yield* workers.retry(id)) return `${name} goes on.`
        return worker.state === "stopped"
          ? yield* Effect.as(workers.resume(id), `Resumed ${name}.`)
          : `${name} has no failed turn.`
      case "attach":
        return yield* Effect.as(workers.attach(id), "")
      case "merge":
        return (yield* (yield* Merging).merge([id], { commit: true }))
          .map((result) => mergeInWords(result, false))
          .join(" ")
      case "close": {
        const { worktree, warnings } = yield* workers.close(id)
        return [
          `Closed ${name}.`,
          ...(worktree?.removed === false ? [`Its worktree is kept: ${worktree.path}`] : []),
          ...warnings,
        ].join(" ")
      }
    }
  })

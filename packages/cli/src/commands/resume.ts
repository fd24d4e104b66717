import { adviceInWords, advise, fullName, ResumeOptions, type Worker } from "@muster/contracts"
import { allWorkersFor } from "@muster/core"
import { Effect, Predicate } from "effect"
import { only } from "../only.ts"
import { EXIT, exitWith, type OutputOptions, remark, show } from "../output/run.ts"
import { question, workerTable } from "../output/workers.ts"
import { Batch, eachWorker, namedOrAll, withWorkers, workers } from "./withWorkers.ts"

/** What the crash left: a turn that didn't finish, and messages that may count on it. */
const leftOver = (worker: Worker): ReadonlyArray<string> => {
  const held = worker.queued.filter(({ held }) => held).length
  const goesOn = worker.queued.length > held ? " Its queued messages go now, without that work." : ""
  return [
    ...(worker.cutOff ? [`Its last turn was cut off, and isn't repeated.${goesOn}`] : []),
    ...(held > 0
      ? [`Held messages: ${held}. ${adviceInWords([advise("resume", worker, { to: "let them go" })])}`]
      : []),
  ]
}

export const resume = withWorkers(function* (
  named: ReadonlyArray<string>,
  options: OutputOptions & ResumeOptions & { readonly all?: boolean },
) {
  yield* namedOrAll(named, options.all)
  const refs = options.all ? yield* allWorkersFor("resume") : named
  let count = 0
  const { done, error } = yield* eachWorker(refs, (ref) =>
    Effect.tap(workers.resume(ref, only(ResumeOptions, options)), (worker) =>
      remark(
        [question(worker) || `Resumed ${fullName(worker)} (${++count} of ${refs.length}).`, ...leftOver(worker)].join(
          "\n",
        ),
      ),
    ),
  )
  yield* show(options, Batch, { workers: done, error }, () =>
    done.length > 0 ? workerTable(done) : "No worker is stopped.",
  )
  if (!error && done.some(({ state }) => state === "waiting")) yield* exitWith(EXIT.needsPerson)
})

export const retry = withWorkers(function* (
  named: ReadonlyArray<string>,
  options: OutputOptions & { readonly all?: boolean },
) {
  yield* namedOrAll(named, options.all)
  const refs = options.all ? yield* allWorkersFor("retry") : named
  const { done, error } = yield* eachWorker(refs, (ref) =>
    Effect.tap(workers.retry(ref), (worker) =>
      worker || options.all ? Effect.void : remark(`${ref} is left alone: it has no failed turn to go on from.`),
    ),
  )
  const retried = done.filter(Predicate.isNotNull)
  yield* show(options, Batch, { workers: retried, error }, () =>
    retried.length > 0 ? workerTable(retried) : "Nothing to retry.",
  )
})

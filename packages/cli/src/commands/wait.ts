import { fullName, WaitResult } from "@muster/contracts"
import { hasEnded } from "@muster/core"
import { EXIT, exitWith, type OutputOptions, remark, show } from "../output/run.ts"
import { howToResume, question, workerTable } from "../output/workers.ts"
import { replyText } from "./send.ts"
import { namedOrAll, timeoutOf, type TimeoutOptions, withWorkers, workers } from "./withWorkers.ts"

interface WaitOptions extends OutputOptions, TimeoutOptions {
  readonly all?: boolean
  readonly any?: boolean
}

const exitCodeOf = ({ workers, replies, timedOut }: WaitResult): number => {
  if (timedOut) return EXIT.timedOut
  if (workers.some(({ state }) => state === "waiting")) return EXIT.needsPerson
  const finishedWell = workers.every(
    ({ id, state, lastError }) => state === "idle" && !lastError && replies[id]?.outcome !== "interrupted",
  )
  return finishedWell ? 0 : EXIT.failed
}

/** The reply too, where there is no doubt whose it is. */
export const inWords = ({ workers, replies }: WaitResult): string => {
  const [first] = workers
  if (first === undefined) return "No worker is running."
  const reply = workers.length === 1 ? replyText({ reply: replies[first.id] }) : ""
  return [workerTable(workers), reply].filter(Boolean).join("\n\n")
}

export const wait = withWorkers(function* (refs: ReadonlyArray<string>, options: WaitOptions) {
  yield* namedOrAll(refs, options.all)
  const result = yield* workers.wait(options.all ? "all" : refs, { any: options.any, timeout: timeoutOf(options) })
  yield* show(options, WaitResult, result, inWords)
  for (const worker of result.workers) {
    if (worker.state === "waiting") yield* remark(question(worker))
    if (worker.state === "unknown") yield* remark(`${fullName(worker)} is unknown: ${worker.evidence.detail}`)
    if (worker.cutOff) yield* remark(`${fullName(worker)} did not finish. ${worker.lastError}`)
    if (hasEnded(worker)) yield* remark(howToResume(worker))
    if (result.replies[worker.id]?.outcome === "interrupted")
      yield* remark(`${fullName(worker)}'s last turn was interrupted.`)
  }
  if (result.timedOut) yield* remark(`Timed out after ${options.timeout} s.`)
  yield* exitWith(exitCodeOf(result))
})

import { workersToResume } from "@muster/core"
import { Effect } from "effect"
import { EXIT, exitWith, type OutputOptions, remark, show } from "../output/run.ts"
import { question, workerTable } from "../output/workers.ts"
import { Batch, eachWorker, namedOrAll, withWorkers } from "./withWorkers.ts"

export const resume = (
  named: ReadonlyArray<string>,
  options: OutputOptions & { readonly all?: boolean },
): Promise<void> =>
  withWorkers(options, (workers) =>
    Effect.gen(function* () {
      yield* namedOrAll(named, options.all)
      const refs = options.all ? yield* workersToResume : named
      let count = 0
      const { done, error } = yield* eachWorker(refs, (ref) =>
        Effect.tap(workers.resume(ref), (worker) =>
          remark(question(worker) || `Resumed ${worker.name} (${++count} of ${refs.length}).`),
        ),
      )
      yield* show(options, Batch, { workers: done, error }, () =>
        done.length > 0 ? workerTable(done) : "No worker is stopped.",
      )
      if (!error && done.some(({ state }) => state === "waiting")) yield* exitWith(EXIT.needsPerson)
    }),
  )

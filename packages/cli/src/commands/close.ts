import { CloseOptions, type CloseResult, commandOf, fullName, WorktreeRelease } from "@muster/contracts"
import { Schema } from "effect"
import { quote } from "shell-quote"
import { only } from "../only.ts"
import { type OutputOptions, show, warnOf } from "../output/run.ts"
import { plural, safe, shortPath } from "../output/text.ts"
import { Batch, eachWorker, withWorkers, workers } from "./withWorkers.ts"

const Closed = Schema.Struct({
  ...Batch.fields,
  worktrees: Schema.Array(WorktreeRelease),
  warnings: Schema.Array(Schema.String),
})

const inWords = ({ worker, worktree }: CloseResult): string => {
  if (worktree === null) return safe(`Closed ${fullName(worker)}.`)
  const { removed, wasGone, path, branch, repo, keptBecause, commitsAhead } = worktree
  // By id, since its name is free for another worker now.
  const discard = commandOf({ action: "close", worker: worker.id, options: { discard: true } })
  const fate = wasGone
    ? `${fullName(worker)} is closed. Its worktree was gone already.`
    : removed
      ? `Closed ${fullName(worker)} and removed its worktree.`
      : `Closed ${fullName(worker)}. Kept its worktree ${shortPath(path)}: ${keptBecause.join("; ")}.\n  To remove it anyway: \`${discard}\``
  if ((wasGone || !removed) && commitsAhead === 0) return safe(fate)
  const commits = commitsAhead === 0 ? "no new commits" : plural(commitsAhead, "new commit")
  // The log forgets a closed worker in time, and git's own command works for good.
  const byGit = quote(["git", "-C", repo, "merge", branch])
  const merge = commitsAhead
    ? ` To merge it: \`${commandOf({ action: "merge", worker: worker.id })}\`, or later \`${byGit}\`${worker.machine ? ` on ${worker.machine}` : ""}`
    : ""
  return safe(`${fate}\n  The branch ${branch} stays, with ${commits}.${merge}`)
}

export const close = withWorkers(function* (refs: ReadonlyArray<string>, options: OutputOptions & CloseOptions) {
  const { done, error } = yield* eachWorker(refs, (ref) => workers.close(ref, only(CloseOptions, options)))
  const closed = {
    workers: done.map(({ worker }) => worker),
    worktrees: done.flatMap(({ worktree }) => worktree ?? []),
    warnings: done.flatMap(({ warnings }) => warnings),
    error,
  }
  yield* warnOf(closed.warnings)
  yield* show(options, Closed, closed, () => done.map(inWords).join("\n"))
})

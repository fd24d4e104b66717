import type { Worker } from "@muster/contracts"
import { FileDiff, GitMerge, GitPullRequest, MessageSquare, RefreshCw, X } from "lucide-react"
import { type ReactNode, useMemo } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { plural } from "../lib/format.ts"
import { useKeys } from "../lib/useKeys.ts"
import { overlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { Problem } from "../ui/Problem.tsx"
import { Changes } from "./Changes.tsx"
import { useDraft } from "./draft.ts"
import { readDiff } from "./files.ts"
import { MergeDialog, type Way } from "./MergeDialog.tsx"
import { RunPanel } from "./RunPanel.tsx"
import { SendDialog } from "./SendDialog.tsx"
import { Hazards, Standing } from "./Standing.tsx"
import { useMerging } from "./useMerging.ts"

const NONE: ReadonlyArray<string> = []

/** A worker's changes, comments on them, and the ways to its target. */
export const ReviewTab = ({ worker }: { readonly worker: Worker }): ReactNode => {
  const { id, state, worktree } = worker
  const { run, hide, pullRequest, error, isBusy, start, again } = useMerging(id)
  const pace = {
    version: `${state} ${worker.stateSince} ${isBusy}`,
    every: state === "busy" ? "3 seconds" : "30 seconds",
  } as const
  const query = useQuery(id, () => api.workers.readableDiff({ path: { id } }), pace)
  const compared = useQuery(id, () => api.merging.changes(), { ...pace, every: "15 seconds" })
  const changes = compared.value?.changes[id]
  const diff = query.value?.diff ?? ""
  const files = useMemo(() => readDiff(diff), [diff])
  const draft = useDraft(id)
  const comments = draft.comments.filter(({ text }) => text.trim() !== "").length

  const isDone = state === "closed" && run?.action === "merge" && run.result?.status === "merged"
  const mayMerge = worktree !== null && !isDone
  const ask = (way: Way): void =>
    overlay.set(<MergeDialog way={way} worker={worker} changes={changes} onStart={(choices) => start(way, choices)} />)
  const review = (): void => overlay.set(<SendDialog worker={worker} />)
  useKeys({ r: isDone ? undefined : review, m: mayMerge && !isBusy ? () => ask("merge") : undefined })

  return (
    <>
      {isDone ? (
        <Empty icon={GitMerge} title="Merged" hint="Its work is in its target, and the worker is closed." />
      ) : (
        <>
          {changes && <Hazards changes={changes} />}
          <Loaded query={query} label="Comparing…">
            {() =>
              files.length === 0 ? (
                <Empty
                  icon={FileDiff}
                  title="No changes"
                  hint="What this worker changes shows here, committed or not."
                />
              ) : (
                <Changes files={files} conflicts={changes?.conflicts ?? NONE} draft={draft} />
              )
            }
          </Loaded>
        </>
      )}
      {run && (
        <RunPanel run={run}>
          {again && <Button label={again.label} onClick={again.run} />}
          {!isBusy && !isDone && <Button label="Hide" icon={X} iconOnly tone="quiet" onClick={hide} />}
        </RunPanel>
      )}
      {compared.error && !query.error && <Problem message={`Conflicts are not known. ${compared.error}`} />}
      {error && <Problem {...error} />}
      {pullRequest && (
        <p className="hazard" role="status">
          <GitPullRequest size={14} />
          <a className="text-link clip" href={pullRequest.url} target="_blank" rel="noreferrer">
            {pullRequest.url}
          </a>
        </p>
      )}
      {!isDone && (
        <footer className="action-bar">
          {query.value && <Standing files={files} changes={changes} />}
          <Button
            label={comments > 0 ? `Send ${plural(comments, "comment")}` : "Comment"}
            icon={MessageSquare}
            onClick={review}
          />
          {mayMerge && (
            <>
              <Button label="Sync" icon={RefreshCw} iconOnly="narrow" disabled={isBusy} onClick={() => ask("sync")} />
              <Button
                label="Pull request"
                icon={GitPullRequest}
                iconOnly="narrow"
                disabled={isBusy}
                onClick={() => ask("pullRequest")}
              />
              <Button label="Merge" icon={GitMerge} tone="primary" pending={isBusy} onClick={() => ask("merge")} />
            </>
          )}
        </footer>
      )}
    </>
  )
}

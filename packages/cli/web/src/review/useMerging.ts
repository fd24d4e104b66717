import type { MergeRun, Notice, PullRequest } from "@muster/contracts"
import { useEffect, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useQuery } from "../api/useQuery.ts"
import type { Remedy } from "../live/toasts.ts"
import type { Choices, Way } from "./MergeDialog.tsx"
import { isUnderWay } from "./RunPanel.tsx"

export interface MergingState {
  /** The server keeps it, so a reload or another device shows the same. */
  readonly run: MergeRun | undefined
  /** Until the next one. */
  readonly hide: () => void
  readonly pullRequest: PullRequest | undefined
  readonly error: Notice | undefined
  readonly isBusy: boolean
  readonly start: (way: Way, choices: Choices) => void
  /** Starts the last merge or sync again, if it went wrong. What failed in it goes to the agent. */
  readonly again: Remedy | undefined
}

export const useMerging = (id: string): MergingState => {
  const { pending, error, run: act } = useAction()
  const [pullRequest, setPullRequest] = useState<PullRequest>()
  const [goesOn, setGoesOn] = useState(false)
  const [wasSeen, setSeen] = useState(false)
  const [hidden, setHidden] = useState("")
  const isBusy = pending || goesOn
  const run = useQuery(id, () => api.merging.latest({ path: { id } }), {
    version: `${pending} ${goesOn}`,
    every: isBusy ? "300 millis" : "5 seconds",
  }).value?.run
  useEffect(() => {
    setGoesOn(isUnderWay(run))
    if (isUnderWay(run)) setSeen(true)
  }, [run])

  const start = (way: Way, payload: Choices): void => {
    setSeen(false)
    setHidden("")
    if (way === "pullRequest") act(api.merging.pullRequest({ path: { id }, payload }), setPullRequest)
    else act(api.merging[way]({ path: { id }, payload }))
  }
  const remedyFor = ({ action, request, result, error }: MergeRun): Remedy | undefined => {
    if (error !== null) return { label: "Try again", run: () => start(action, request) }
    if (result?.status !== "conflict" && result?.status !== "check-failed") return undefined
    return { label: "Have the agent fix it", run: () => start(action, { ...request, fix: true }) }
  }
  return {
    run: run && JSON.stringify(run) !== hidden ? run : undefined,
    hide: () => setHidden(JSON.stringify(run)),
    pullRequest,
    // A merge goes on when its request is cut off, and then tells its own end.
    error: error?.message === run?.error || wasSeen ? undefined : error,
    isBusy,
    start,
    again: run && !isBusy ? remedyFor(run) : undefined,
  }
}

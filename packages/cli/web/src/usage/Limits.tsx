import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { clockTime } from "../lib/format.ts"

/** How much of each usage window is spent, as its agent last said. */
export const Limits = (): ReactNode => {
  const limits = useQuery("limits", () => api.workers.limits(), { every: "1 minute" }).value?.limits ?? []
  if (limits.length === 0) return null
  return (
    <ul className="strip" aria-label="Usage limits">
      {limits.flatMap(({ agent, seenAt, windows }) =>
        windows.map(({ name, usedPercent, resetsAt }) => (
          <li key={`${agent} ${name}`} title={`As of ${clockTime(seenAt)}`}>
            <b>
              {agent} {name}
            </b>
            <meter aria-label="Used" max={100} high={90} value={usedPercent} />
            {Math.round(usedPercent)}%{resetsAt && <span className="muted">resets {clockTime(resetsAt)}</span>}
          </li>
        )),
      )}
    </ul>
  )
}

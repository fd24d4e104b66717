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
          <li key={`${agent} ${name}`}>
            <b>
              {agent} {name}
            </b>
            {resetsAt !== null && Date.parse(resetsAt) < Date.now() ? (
              <span className="muted">over since {clockTime(resetsAt)}</span>
            ) : (
              <>
                <meter aria-label="Used" max={100} high={90} value={usedPercent} />
                {Math.round(usedPercent)}%
                <span className="muted">
                  {resetsAt && `resets ${clockTime(resetsAt)}, `}as of {clockTime(seenAt)}
                </span>
              </>
            )}
          </li>
        )),
      )}
    </ul>
  )
}

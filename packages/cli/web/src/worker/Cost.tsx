import { dollars, type Worker } from "@muster/contracts"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"

/** What a worker has cost so far, beside its budget. Nothing where that isn't known. */
export const Cost = ({ worker: { id, createdAt, stateSince, budgetUsd } }: { readonly worker: Worker }): ReactNode => {
  const since = Date.parse(createdAt)
  const usage = useQuery(id, () => api.index.usage({ urlParams: { worker: id, since } }), { version: stateSince })
  const { costUsd, unpriced = [] } = usage.value?.totals ?? {}
  if (costUsd === undefined) return null
  return (
    <span className="chip" title={`At list prices${unpriced.length > 0 ? `, without ${unpriced.join(", ")}` : ""}`}>
      {unpriced.length > 0 && "over "}
      {dollars(costUsd)}
      {budgetUsd !== undefined && ` of ${dollars(budgetUsd)}`}
    </span>
  )
}

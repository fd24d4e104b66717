import type { UsageReport } from "@muster/contracts"
import { Effect } from "effect"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { compact, costOf, shortPath } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Link } from "../ui/Link.tsx"
import { More } from "../ui/More.tsx"
import { KINDS } from "./days.ts"

const FIRST_ROWS = 100

interface UsageTableProps {
  readonly report: UsageReport
  readonly home: string
  /** The start of its period, in epoch milliseconds. */
  readonly since: number | undefined
}

export const UsageTable = ({ report, home, since }: UsageTableProps): ReactNode => {
  const { by, rows, totals } = report
  const listed = useQuery(`${by} ${since}`, () =>
    by === "session"
      ? Effect.map(api.sessions.list({ urlParams: { since } }), ({ sessions }) => sessions)
      : Effect.succeed([]),
  )
  const titles = new Map<string, string | null>(listed.value?.map(({ id, title }) => [id, title]))
  const unpriced = totals.unpriced?.join(", ")
  const [limit, setLimit] = useState(FIRST_ROWS)
  const shown = (by === "day" ? rows.toReversed() : rows).slice(0, limit)
  return (
    <table className="usage-table">
      <caption>
        <More total={rows.length} shown={limit} noun="row" onShow={setLimit} />
        <p>
          Cost is at list prices, whatever your subscription.
          {unpriced && ` No price for ${unpriced}, so the true cost is higher. The setting prices.MODEL gives one.`}
        </p>
      </caption>
      <thead>
        <tr>
          <th>{by}</th>
          {KINDS.map(([kind, label]) => (
            <th key={kind} className="wide-only">
              {label}
            </th>
          ))}
          <th>Total</th>
          <th>Cost</th>
        </tr>
      </thead>
      <tbody>
        {shown.map((row) => (
          <tr key={row.key}>
            <td>
              {by === "session" || by === "project" ? (
                <Link to={by === "session" ? paths.session(row.key) : paths.projects(row.key)}>
                  {titles.get(row.key) ?? shortPath(row.key, home)}
                </Link>
              ) : (
                row.key
              )}
            </td>
            {KINDS.map(([kind]) => (
              <td key={kind} className="wide-only muted" title={row[kind].toLocaleString()}>
                {compact(row[kind])}
              </td>
            ))}
            <td title={row.total.toLocaleString()}>{compact(row.total)}</td>
            <td>{costOf(row)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  )
}

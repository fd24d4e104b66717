import type { UsageReport } from "@muster/contracts"
import { type ReactNode, useState } from "react"
import { compact, plural, shortPath } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Link } from "../ui/Link.tsx"
import { KINDS } from "./days.ts"

const FIRST_ROWS = 100

const dollars = (amount: number): string => (amount > 0 && amount < 0.01 ? "<$0.01" : `$${amount.toFixed(2)}`)

export const UsageTable = ({ report, home }: { readonly report: UsageReport; readonly home: string }): ReactNode => {
  const { by, rows, totals } = report
  const hasCost = totals.costUsd !== undefined
  const [limit, setLimit] = useState(FIRST_ROWS)
  const shown = (by === "day" ? rows.toReversed() : rows).slice(0, limit)
  return (
    <table className="usage-table">
      {rows.length > limit && (
        <caption>
          <button type="button" className="more" onClick={() => setLimit(limit * 4)}>
            {plural(rows.length - limit, "more row")}
          </button>
        </caption>
      )}
      <thead>
        <tr>
          <th>{by}</th>
          {KINDS.map(([kind, label]) => (
            <th key={kind} className="wide-only">
              {label}
            </th>
          ))}
          <th>Total</th>
          {hasCost && <th title="At list prices, whatever your subscription">Cost</th>}
        </tr>
      </thead>
      <tbody>
        {shown.map((row) => (
          <tr key={row.key}>
            <td>
              {by === "session" || by === "project" ? (
                <Link to={by === "session" ? paths.session(row.key) : paths.projects(row.key)}>
                  {shortPath(row.key, home)}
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
            {hasCost && <td>{row.costUsd !== undefined && dollars(row.costUsd)}</td>}
          </tr>
        ))}
      </tbody>
    </table>
  )
}

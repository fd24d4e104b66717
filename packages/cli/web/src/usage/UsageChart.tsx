import type { UsageRow } from "@muster/contracts"
import type { ReactNode } from "react"
import { compact } from "../lib/format.ts"
import { dayKey, KINDS } from "./days.ts"

const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" })

/** The least round number that is no smaller, and halves roundly. */
const roundUp = (count: number): number => {
  const magnitude = 10 ** Math.floor(Math.log10(count))
  return ([1, 2, 3, 4, 6, 8].find((step) => step * magnitude >= count) ?? 10) * magnitude
}

interface UsageChartProps {
  readonly days: ReadonlyArray<Date>
  readonly rows: ReadonlyArray<UsageRow>
}

/** A stacked bar for each day, those without usage too. */
export const UsageChart = ({ days, rows }: UsageChartProps): ReactNode => {
  const top = roundUp(Math.max(2, ...rows.map(({ total }) => total)))
  return (
    <figure className="chart" role="img" aria-label="Tokens by day">
      <div className="chart-scale">
        {[top, top / 2, 0].map((count) => (
          <span key={count}>{compact(count)}</span>
        ))}
      </div>
      <div className="chart-bars">
        {days.map((day) => {
          const row = rows.find(({ key }) => key === dayKey(day))
          const parts = KINDS.map(([kind, label]) => `${label}: ${(row?.[kind] ?? 0).toLocaleString()}`)
          return (
            <div key={dayKey(day)} title={[dayFormat.format(day), ...parts].join("\n")}>
              {row &&
                KINDS.map(([kind]) => (
                  <i key={kind} data-kind={kind} style={{ height: `${(row[kind] / top) * 100}%` }} />
                ))}
            </div>
          )
        })}
      </div>
      <div className="chart-days">
        {[days[0], days[Math.floor(days.length / 2)], days.at(-1)].map((day, at) => (
          <span key={at}>{dayFormat.format(day)}</span>
        ))}
      </div>
    </figure>
  )
}

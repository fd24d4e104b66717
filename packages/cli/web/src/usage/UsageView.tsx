import { type TokenTotals, UsageGrouping } from "@muster/contracts"
import { DateTime } from "effect"
import { ChartColumn } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { clockTime, compact, costOf } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { Page } from "../ui/Page.tsx"
import { Tabs } from "../ui/Tabs.tsx"
import { KINDS, lastDays } from "./days.ts"
import { UsageChart } from "./UsageChart.tsx"
import { UsageTable } from "./UsageTable.tsx"

/** How much of each usage window is spent, as its agent last said. */
const Limits = (): ReactNode => {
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

const PERIODS = ["7", "30", "90"]

/** The totals, which are also the chart's legend. */
const Totals = ({ totals }: { readonly totals: TokenTotals }): ReactNode => (
  <dl className="totals">
    {([["total", "Tokens"], ...KINDS] as const).map(([kind, label]) => (
      <div key={kind}>
        <dt>
          {kind !== "total" && <i data-kind={kind} />}
          {label}
        </dt>
        <dd title={totals[kind].toLocaleString()}>{compact(totals[kind])}</dd>
      </div>
    ))}
    <div className="cost">
      <dt>Cost</dt>
      <dd>{costOf(totals)}</dd>
    </div>
  </dl>
)

interface UsageViewProps {
  readonly by: string | null
  readonly days: string | null
  readonly home: string
}

export const UsageView = (props: UsageViewProps): ReactNode => {
  const by = UsageGrouping.literals.find((one) => one === props.by) ?? "project"
  const period = PERIODS.find((one) => one === props.days) ?? "30"
  const days = lastDays(Number(period))
  const since = days[0]?.getTime()
  const timeZone = DateTime.zoneMakeLocal()
  const daily = useQuery(period, () => api.index.usage({ urlParams: { by: "day", since, timeZone } }), {
    every: "1 minute",
  })
  const grouped = useQuery(`${period} ${by}`, () => api.index.usage({ urlParams: { by, since, timeZone } }), {
    every: "1 minute",
  })

  const periods = PERIODS.map((one) => ({ label: `${one} days`, to: paths.usage(by, one), current: one === period }))
  const groupings = UsageGrouping.literals.map((one) => ({
    label: one,
    to: paths.usage(one, period),
    current: one === by,
  }))
  return (
    <Page title="Usage" actions={<Tabs label="Period" tabs={periods} />}>
      <Limits />
      <Loaded query={daily} label="Counting tokens… The first count reads all of your history.">
        {({ rows, totals }) =>
          totals.total === 0 ? (
            <Empty
              icon={ChartColumn}
              title="No tokens in this period"
              hint="Choose a longer one. `muster usage` counts all time."
            />
          ) : (
            <div className="scroll padded usage">
              <Totals totals={totals} />
              <UsageChart days={days} rows={rows} />
              <Tabs label="Group by" tabs={groupings} />
              <Loaded query={grouped} label="Counting…">
                {(report) => <UsageTable key={by} report={report} home={props.home} since={since} />}
              </Loaded>
            </div>
          )
        }
      </Loaded>
    </Page>
  )
}

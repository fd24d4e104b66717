import { Backlog } from "@muster/contracts"
import { stoppedEarly } from "@muster/contracts/tasks/words"
import { ListTodo, Play, Plus, Square } from "lucide-react"
import { type ReactNode, use, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useQuery } from "../api/useQuery.ts"
import { navigate, paths } from "../lib/router.ts"
import { useKeys } from "../lib/useKeys.ts"
import { toast } from "../live/toasts.ts"
import { overlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { Page } from "../ui/Page.tsx"
import { Tabs } from "../ui/Tabs.tsx"
import { AddDialog } from "./AddDialog.tsx"
import { FollowedBacklog } from "./followed.ts"
import { isFinished } from "./looks.ts"
import { Night } from "./Night.tsx"
import { Order } from "./Order.tsx"
import { Report } from "./Report.tsx"

const TABS = [
  ["Report", undefined],
  ["Timeline", "timeline"],
  ["Order", "order"],
] as const

/** How far back the finished tasks reach, in days. */
const REACHES = [
  ["Latest", ""],
  ["7 days", "7"],
  ["30 days", "30"],
  ["A year", "365"],
] as const

/** The newest open tasks are the ones offered to start after. A list can name any. */
const OFFERED = 40
const DEFAULT_JOBS = 4

/** A run from here follows the backlog, so that a merge after review starts what waited for it. */
const RunBar = ({ running, onChange }: Pick<Backlog, "running"> & { readonly onChange: () => void }): ReactNode => {
  const [jobs, setJobs] = useState(DEFAULT_JOBS)
  const [budget, setBudget] = useState<number>()
  const { pending, run } = useAction(toast)
  return (
    <form
      className="action-bar"
      onSubmit={(event) => {
        event.preventDefault()
        if (running) run(api.tasks.stop(), onChange)
        else run(api.tasks.run({ payload: { jobs, budget, follow: true } }), onChange)
      }}
    >
      <p role="status" className="muted">
        {running ? "A run is at work. It goes on without this page." : "No run is at work, so no task starts."}
      </p>
      {!running && (
        <label className="check jobs">
          At once
          <input
            type="number"
            min={1}
            required
            defaultValue={jobs}
            onChange={({ target }) => setJobs(target.valueAsNumber)}
          />
        </label>
      )}
      {!running && (
        <label className="check jobs">
          Budget $
          <input
            type="number"
            min={0.01}
            step="any"
            defaultValue={budget}
            onChange={({ target }) => setBudget(target.value ? target.valueAsNumber : undefined)}
          />
        </label>
      )}
      <Button
        type="submit"
        label={running ? "Stop the run" : "Start the run"}
        icon={running ? Square : Play}
        tone={running ? "plain" : "primary"}
        pending={pending}
      />
    </form>
  )
}

interface BacklogViewProps {
  readonly tab: string | undefined
  readonly days: string | undefined
}

export const BacklogView = ({ tab, days }: BacklogViewProps): ReactNode => {
  const followed = use(FollowedBacklog)
  const since = (): number | undefined => (Number(days) > 0 ? Math.round(Date.now() - Number(days) * 864e5) : undefined)
  const query = useQuery(`report ${days}`, () => api.tasks.report({ urlParams: { since: since() } }), {
    version: followed.value,
  })
  const tasks = query.value?.tasks ?? []
  const open = tasks.filter((task) => !isFinished(task))
  // A shared backlog's project is an address.
  const dir = tasks.findLast(({ project, machine }) => machine === null && project.startsWith("/"))?.project
  const add = (): void => overlay.set(<AddDialog open={open.slice(-OFFERED).map(({ name }) => name)} dir={dir} />)
  useKeys({ n: add }, { first: true })

  return (
    <Page
      title="Backlog"
      aside={<span className="muted clip">{open.length > 0 && `${open.length.toLocaleString()} open`}</span>}
      actions={<Button label="Add tasks" icon={Plus} tone="primary" iconOnly="narrow" onClick={add} />}
    >
      <div className="backlog-bar">
        <Tabs
          label="Backlog"
          tabs={TABS.map(([label, name]) => ({ label, to: paths.backlog(name, days), current: name === tab }))}
        />
        <select
          aria-label="Finished tasks"
          value={days ?? ""}
          onChange={({ target }) => navigate(paths.backlog(tab, target.value), { replace: true })}
        >
          {REACHES.map(([label, value]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </div>
      <Loaded query={{ ...query, error: query.error ?? (query.value && followed.error) }} label="Reading the backlog…">
        {(report) => (
          <>
            {stoppedEarly(report) && <p className="hazard">{stoppedEarly(report)}</p>}
            {tasks.length === 0 ? (
              <Empty
                icon={ListTodo}
                title={days ? "No task is open, or finished that lately" : "The backlog is empty"}
                hint="Each task gets a worker and a branch of its own, and is done when its work is merged."
              />
            ) : tab === "timeline" ? (
              <Night tasks={tasks} />
            ) : tab === "order" ? (
              <Order report={report} />
            ) : (
              <Report {...report} />
            )}
            {(report.running || open.length > 0) && <RunBar running={report.running} onChange={query.reload} />}
          </>
        )}
      </Loaded>
    </Page>
  )
}

import { Backlog, type Fleet, type Task, type TaskState } from "@muster/contracts"
import { ListTodo, Play, Plus, Square } from "lucide-react"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useFollowed } from "../api/useFollowed.ts"
import { plural } from "../lib/format.ts"
import { useStore } from "../lib/store.ts"
import { useKeys } from "../lib/useKeys.ts"
import { connections } from "../live/state.ts"
import { toast } from "../live/toasts.ts"
import { overlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { Page } from "../ui/Page.tsx"
import { AddDialog } from "./AddDialog.tsx"
import { isFinished, TaskRow } from "./TaskRow.tsx"

/** What needs a person comes first. */
const GROUPS: ReadonlyArray<readonly [TaskState, string]> = [
  ["waiting", "Needs you"],
  ["review", "Ready for review"],
  ["failed", "Failed"],
  ["running", "Running"],
  ["limited", "Held by a usage limit"],
  ["queued", "Queued"],
  ["merged", "Merged"],
  ["cancelled", "Cancelled"],
]

const ROWS_AT_ONCE = 50
/** The newest open tasks are the ones offered to start after. A list can name any. */
const OFFERED = 40
const DEFAULT_JOBS = 4

interface GroupProps {
  readonly title: string
  readonly tasks: ReadonlyArray<Task>
  readonly row: (task: Task) => ReactNode
}

const Group = ({ title, tasks, row }: GroupProps): ReactNode => {
  const [shown, setShown] = useState(ROWS_AT_ONCE)
  if (tasks.length === 0) return null
  const ordered = tasks.some(isFinished) ? tasks.toSorted((a, b) => b.stateSince.localeCompare(a.stateSince)) : tasks
  return (
    <section aria-label={title}>
      <header className="group-bar">
        <h2>{title}</h2>
        <span className="muted">{tasks.length.toLocaleString()}</span>
      </header>
      <ul>{ordered.slice(0, shown).map(row)}</ul>
      {tasks.length > shown && (
        <button type="button" className="more" onClick={() => setShown(shown * 4)}>
          {plural(tasks.length - shown, "more task")}
        </button>
      )}
    </section>
  )
}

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

export const BacklogView = ({ fleet }: { readonly fleet: Fleet }): ReactNode => {
  const query = useFollowed("/api/backlog", Backlog, useStore(connections))
  const tasks = query.value?.tasks ?? []
  const open = tasks.filter((task) => !isFinished(task))
  const showsProject = new Set(tasks.map(({ project }) => project)).size > 1
  // A shared backlog's project is an address.
  const dir = tasks.findLast(({ project, machine }) => machine === null && project.startsWith("/"))?.project
  const add = (): void =>
    overlay.set(<AddDialog open={open.slice(-OFFERED).map(({ name }) => name)} dir={dir} onAdded={query.reload} />)
  useKeys({ n: add }, { first: true })

  const row = (task: Task): ReactNode => (
    <TaskRow
      key={task.id}
      task={task}
      hasWorker={fleet.workers.some(({ id }) => id === task.workerId)}
      showsProject={showsProject}
      onChange={query.reload}
    />
  )
  return (
    <Page
      title="Backlog"
      aside={<span className="muted clip">{open.length > 0 && `${open.length.toLocaleString()} open`}</span>}
      actions={<Button label="Add tasks" icon={Plus} tone="primary" iconOnly="narrow" onClick={add} />}
    >
      <Loaded query={query} label="Reading the backlog…">
        {({ running }) => (
          <>
            <div className="scroll">
              {GROUPS.map(([state, title]) => (
                <Group key={state} title={title} tasks={tasks.filter((task) => task.state === state)} row={row} />
              ))}
              {tasks.length === 0 && (
                <Empty
                  icon={ListTodo}
                  title="The backlog is empty"
                  hint="Each task gets a worker and a branch of its own, and is done when its work is merged."
                />
              )}
            </div>
            {(running || open.length > 0) && <RunBar running={running} onChange={query.reload} />}
          </>
        )}
      </Loaded>
    </Page>
  )
}

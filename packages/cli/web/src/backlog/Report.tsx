import type { BacklogReport } from "@muster/contracts"
import { type Section, sectionsOf, tallyOf } from "@muster/contracts/tasks/words"
import { Ban, Copy } from "lucide-react"
import { type ReactNode, useState } from "react"
import { toast } from "../live/toasts.ts"
import { overlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { More } from "../ui/More.tsx"
import { CancelDialog } from "./dialogs.tsx"
import { isFinished } from "./looks.ts"
import { TaskRow } from "./TaskRow.tsx"

const ROWS_AT_ONCE = 25

const Group = ({ heading, tasks, showsProject }: Section & { readonly showsProject: boolean }): ReactNode => {
  const [shown, setShown] = useState(ROWS_AT_ONCE)
  const ordered = tasks.some(isFinished) ? tasks.toSorted((a, b) => b.stateSince.localeCompare(a.stateSince)) : tasks
  return (
    <section aria-label={heading}>
      <header className="group-bar">
        <h2>{heading}</h2>
        <span className="muted">{tasks.length.toLocaleString()}</span>
      </header>
      <ul>
        {ordered.slice(0, shown).map((task) => (
          <TaskRow key={task.id} task={task} showsProject={showsProject} />
        ))}
      </ul>
      <More total={tasks.length} shown={shown} noun="task" onShow={setShown} />
    </section>
  )
}

export const Report = ({ tasks, markdown }: BacklogReport & { readonly markdown: string }): ReactNode => {
  const showsProject = new Set(tasks.map(({ project }) => project)).size > 1
  const copy = (): void =>
    void navigator.clipboard.writeText(markdown).then(
      () => toast("Copied the report."),
      () => toast("The browser refused. `muster task report --markdown` prints it."),
    )
  return (
    <div className="scroll">
      <div className="report-head">
        <p>{tallyOf(tasks)}</p>
        <Button label="Copy as Markdown" icon={Copy} iconOnly="narrow" tone="quiet" onClick={copy} />
        {!tasks.every(isFinished) && (
          <Button
            label="Cancel all"
            icon={Ban}
            iconOnly="narrow"
            tone="quiet"
            onClick={() => overlay.set(<CancelDialog />)}
          />
        )}
      </div>
      {sectionsOf(tasks).map((section) => (
        <Group key={section.heading} {...section} showsProject={showsProject} />
      ))}
    </div>
  )
}

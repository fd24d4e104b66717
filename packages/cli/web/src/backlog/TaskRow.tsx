import type { Task } from "@muster/contracts"
import { factsOf, remarkOn } from "@muster/contracts/tasks/words"
import type { ReactNode } from "react"
import { baseName, clockTime } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Age } from "../ui/Age.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Link } from "../ui/Link.tsx"
import { Remedies } from "../ui/Remedies.tsx"
import { Sentence } from "../ui/Sentence.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"
import { ForgeLink } from "./ForgeLink.tsx"
import { labelOf, lookOf } from "./looks.ts"
import { remediesFor } from "./TaskControls.tsx"

interface TaskRowProps {
  readonly task: Task
  readonly showsProject: boolean
}

export const TaskRow = ({ task, showsProject }: TaskRowProps): ReactNode => {
  const { id, name, state, machine, attempts, next, summary } = task
  const words = (state === "merged" && summary) || remarkOn(task, clockTime) || task.prompt
  const chips = [
    ...factsOf(task),
    attempts > 1 && `attempt ${attempts}`,
    machine,
    showsProject && baseName(task.project),
  ]
  return (
    <li className="row task-row" data-look={lookOf(task)} data-needs={next !== null}>
      <div className="who">
        <span aria-hidden>
          <StateIcon look={lookOf(task)} />
        </span>
        <Link to={paths.task(id)} className="row-link clip" title={name}>
          {name}
        </Link>
        <Agent name={task.agent} />
      </div>
      <div className="words">
        <span className={next ? "task-trouble" : "clip"}>
          {next && <b>{labelOf(task)}. </b>}
          <Sentence text={words.slice(0, 400)} />
        </span>
        {chips.filter(Boolean).map((chip, at) => (
          <span key={at} className="chip">
            {chip}
          </span>
        ))}
      </div>
      <div className="task-actions">
        {task.pullRequest && <ForgeLink {...task.pullRequest} />}
        {next && <Remedies advice={[next]} remedies={remediesFor(task)} />}
      </div>
      <div className="since">
        <Age since={task.stateSince} />
      </div>
    </li>
  )
}

import type { Task } from "@muster/contracts"
import { lengthInWords } from "@muster/contracts/tasks/words"
import { History } from "lucide-react"
import { type ReactNode, useState } from "react"
import { clockTime } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Empty } from "../ui/Empty.tsx"
import { Link } from "../ui/Link.tsx"
import { More } from "../ui/More.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"
import { labelOf, lookOf } from "./looks.ts"
import { PHASES, stretchesOf } from "./phases.ts"

const ROWS_AT_ONCE = 400
/** Room after the last event, so that a wait which began with it can be seen. */
const TAIL = 0.04

/** A row for each task that has begun, on one axis of time. */
export const Night = ({ tasks }: { readonly tasks: ReadonlyArray<Task> }): ReactNode => {
  const [shown, setShown] = useState(ROWS_AT_ONCE)
  const rows = tasks
    .map((task) => ({ task, stretches: stretchesOf(task) }))
    .flatMap((row) => (row.stretches[0] ? { ...row, began: row.stretches[0].from } : []))
    .sort((a, b) => a.began - b.began)
  const start = rows[0]?.began
  if (start === undefined)
    return <Empty icon={History} title="No task has begun" hint="Each one's work and waits show here, as they pass." />
  // A wait for a person may have lasted days by now, and would squeeze the night into a corner.
  const last = rows
    .flatMap(({ stretches }) => stretches)
    .reduce((most, { phase, from, to }) => Math.max(most, to ?? (phase === "waiting" ? from : Date.now())), start)
  const span = Math.max(1000, last - start) * (1 + TAIL)
  const percent = (ms: number): string => `${(100 * ms) / span}%`
  return (
    <div className="scroll">
      <header className="night-head">
        <ul className="night-legend">
          {Object.entries(PHASES).map(([phase, label]) => (
            <li key={phase}>
              <i data-phase={phase} />
              {label}
            </li>
          ))}
        </ul>
        <p className="night-axis">
          <span>{clockTime(new Date(start).toISOString())}</span>
          <span className="wide-only">{lengthInWords(span)}</span>
          <span>{clockTime(new Date(start + span).toISOString())}</span>
        </p>
      </header>
      <ol className="night" aria-label="Tasks, by their start">
        {rows.slice(0, shown).map(({ task, stretches }) => {
          const words = stretches.map(
            ({ phase, from, to }) => `${PHASES[phase]} ${lengthInWords(Math.max(0, (to ?? Date.now()) - from))}`,
          )
          return (
            <li key={task.id}>
              <Link to={paths.task(task.id)} title={`${task.name}: ${labelOf(task)}`}>
                <span aria-hidden>
                  <StateIcon look={lookOf(task)} />
                </span>
                <span className="clip">{task.name}</span>
              </Link>
              <div role="img" aria-label={words.join(", ")}>
                {stretches.map(({ phase, from, to = start + span }, at) => (
                  <i
                    key={at}
                    data-phase={phase}
                    title={words[at]}
                    style={{ left: percent(Math.max(0, from - start)), width: percent(Math.max(0, to - from)) }}
                  />
                ))}
              </div>
            </li>
          )
        })}
      </ol>
      <More total={rows.length} shown={shown} noun="task" onShow={setShown} />
    </div>
  )
}

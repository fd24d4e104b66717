import { type FleetWorker, fullName } from "@muster/contracts"
import { remarkOn } from "@muster/contracts/tasks/words"
import { Array } from "effect"
import type { ReactNode } from "react"
import type { WithTask } from "../backlog/followed.ts"
import { labelOf } from "../backlog/looks.ts"
import { clockTime } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Branch } from "../ui/Chips.tsx"
import { lookOf } from "./arrange.ts"
import { Row } from "./Row.tsx"
import { WorkerActions } from "./WorkerActions.tsx"

export const WorkerMarks = ({ worker }: { readonly worker: WithTask<FleetWorker> }): ReactNode => (
  <>
    {worker.task && <span className="chip alarm">task: {labelOf(worker.task).toLowerCase()}</span>}
    {worker.stuck && (
      <span className="chip alarm" title="Busy, but silent for a long time">
        stuck
      </span>
    )}
    {worker.limit && (
      <span className="chip alarm" title="Its last turn hit a usage limit">
        {worker.limit.resetsAt ? `limited until ${clockTime(worker.limit.resetsAt)}` : "limited"}
      </span>
    )}
    {Object.entries(Array.groupBy(worker.queued, ({ steered }) => (steered ? "steered" : "queued"))).map(
      ([kind, { length }]) => (
        <span key={kind} className="chip">
          {length} {kind}
        </span>
      ),
    )}
    {worker.worktree && <Branch name={worker.worktree.branch} />}
  </>
)

export const WorkerRow = ({
  worker,
  depth,
}: {
  readonly worker: WithTask<FleetWorker>
  readonly depth?: number
}): ReactNode => {
  const look = lookOf(worker)
  const trouble = worker.task
    ? remarkOn(worker.task, clockTime)
    : look === "failed" || look === "stopped"
      ? worker.lastError
      : null
  return (
    <Row
      look={look}
      name={worker.swarm?.instance ?? fullName(worker)}
      agent={worker.agent}
      to={worker.task ? paths.task(worker.task.id) : paths.worker(worker.id)}
      words={worker.waitingFor?.summary ?? trouble ?? worker.lastWords ?? worker.note}
      marks={<WorkerMarks worker={worker} />}
      evidence={worker.evidence}
      since={worker.stateSince}
      depth={depth}
    >
      <WorkerActions worker={worker} inRow />
    </Row>
  )
}

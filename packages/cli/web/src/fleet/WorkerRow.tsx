import { type FleetWorker, fullName } from "@muster/contracts"
import { Array } from "effect"
import type { ReactNode } from "react"
import { clockTime } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Branch } from "../ui/Chips.tsx"
import { lookOf } from "./arrange.ts"
import { Row } from "./Row.tsx"
import { WorkerActions } from "./WorkerActions.tsx"

export const WorkerMarks = ({ worker }: { readonly worker: FleetWorker }): ReactNode => (
  <>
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

export const WorkerRow = ({ worker, depth }: { readonly worker: FleetWorker; readonly depth?: number }): ReactNode => {
  const look = lookOf(worker)
  const trouble = look === "failed" || look === "stopped" ? worker.lastError : null
  return (
    <Row
      look={look}
      name={worker.swarm?.instance ?? fullName(worker)}
      agent={worker.agent}
      to={paths.worker(worker.id)}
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

import type { Adoptable, Fleet, FleetWorker, OutsideSession, Session, Worker } from "@muster/contracts"
import { Array as Arr, Order } from "effect"
import type { WithTask } from "../backlog/followed.ts"
import type { Look } from "../ui/StateIcon.tsx"

export const lookOf = ({ state, lastError, task }: WithTask<Worker>): Look =>
  task ? (task.state === "failed" ? "failed" : "waiting") : state === "idle" && lastError ? "failed" : state

export const lookOfSession = ({ state }: Session): Look => state ?? "ended"

export const lookOfPane = ({ waitingFor }: Adoptable): Look => (waitingFor ? "waiting" : "unknown")

/** Those that have no conversation to show. */
export const barePanes = ({ panes, sessions }: Fleet): ReadonlyArray<Adoptable> =>
  panes.filter((pane) => !sessions.some(({ id }) => id === pane.sessionId))

export const countWaiting = (fleet: Fleet): number =>
  fleet.workers.filter(({ state, task }: WithTask<Worker>) => state === "waiting" || task).length +
  fleet.sessions.filter(({ state }) => state === "waiting").length +
  barePanes(fleet).filter(({ waitingFor }) => waitingFor).length

/** A worker with the swarm instances that it called. */
export interface Branch {
  readonly worker: FleetWorker
  readonly called: ReadonlyArray<Branch>
}

export type Entry = { readonly key: string; readonly project: string; readonly urgency: number } & (
  | { readonly kind: "worker"; readonly worker: FleetWorker }
  | { readonly kind: "swarm"; readonly name: string; readonly roots: ReadonlyArray<Branch> }
  | { readonly kind: "session"; readonly session: OutsideSession; readonly pane: Adoptable | undefined }
  | { readonly kind: "pane"; readonly pane: Adoptable }
)

export interface Group {
  readonly project: string
  readonly current: ReadonlyArray<Entry>
  /** Closed workers, and sessions that aren't running, newest first. */
  readonly past: ReadonlyArray<Entry>
}

const [NEEDS_PERSON, IN_TROUBLE, RUNNING, PAST] = [0, 1, 2, 3]

/** Working and idle rank alike, so that rows stay put while turns come and go. */
const URGENCY: Readonly<Record<Look, number>> = {
  waiting: NEEDS_PERSON,
  failed: IN_TROUBLE,
  stopped: IN_TROUBLE,
  starting: RUNNING,
  busy: RUNNING,
  idle: RUNNING,
  unknown: RUNNING,
  closed: PAST,
  ended: PAST,
}

const urgencyOf = (worker: Worker): number => (worker.stuck ? IN_TROUBLE : URGENCY[lookOf(worker)])

const swarmEntry = (key: string, members: Arr.NonEmptyReadonlyArray<FleetWorker>): Entry => {
  const branch = (worker: FleetWorker): Branch => ({
    worker,
    called: members.filter(({ swarm }) => swarm?.caller === worker.swarm?.instanceId).map(branch),
  })
  const present = new Set(members.map(({ swarm }) => swarm?.instanceId))
  const roots = members.filter(({ swarm }) => !present.has(swarm?.caller ?? "")).map(branch)
  const [{ project, swarm }] = members
  return { kind: "swarm", key, project, name: swarm?.name ?? key, roots, urgency: Math.min(...members.map(urgencyOf)) }
}

const entriesOf = (fleet: Fleet): ReadonlyArray<Entry> => {
  const { workers, sessions, panes } = fleet
  const byBirth = workers.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))
  const swarms = Arr.groupBy(
    byBirth.filter(({ swarm }) => swarm !== null),
    ({ swarm }) => swarm?.id ?? "",
  )
  return [
    ...byBirth
      .filter(({ swarm }) => swarm === null)
      .map((worker): Entry => ({
        kind: "worker",
        key: worker.id,
        project: worker.project,
        urgency: urgencyOf(worker),
        worker,
      })),
    ...Object.entries(swarms).map(([id, members]) => swarmEntry(id, members)),
    ...sessions.map((session): Entry => {
      const pane = panes.find(({ sessionId }) => sessionId === session.id)
      const urgency = Math.min(URGENCY[lookOfSession(session)], pane ? RUNNING : PAST)
      return { kind: "session", key: session.id, project: session.project ?? "", urgency, session, pane }
    }),
    ...barePanes(fleet).map((pane): Entry => ({
      kind: "pane",
      key: pane.terminalId,
      project: pane.cwd,
      urgency: URGENCY[lookOfPane(pane)],
      pane,
    })),
  ]
}

const byUrgency = Order.mapInput(Order.number, ({ urgency }: Entry) => urgency)

const endsOf = ({ worker, called }: Branch): ReadonlyArray<string> => [worker.stateSince, ...called.flatMap(endsOf)]

const endOf = (entry: Entry): string => {
  if (entry.kind === "swarm") return entry.roots.flatMap(endsOf).sort().at(-1) ?? ""
  return entry.kind === "worker" ? entry.worker.stateSince : entry.kind === "session" ? entry.session.lastActiveAt : ""
}

/** The fleet by project. Projects, and the rows in each, that need a person come first. */
export const arrange = (fleet: Fleet): ReadonlyArray<Group> =>
  Object.entries(Arr.groupBy(Arr.sort(entriesOf(fleet), byUrgency), ({ project }) => project))
    .sort(([a, [firstOfA]], [b, [firstOfB]]) => byUrgency(firstOfA, firstOfB) || a.localeCompare(b))
    .map(([project, entries]) => ({
      project,
      current: entries.filter(({ urgency }) => urgency !== PAST),
      past: entries.filter(({ urgency }) => urgency === PAST).sort(Order.mapInput(Order.reverse(Order.string), endOf)),
    }))

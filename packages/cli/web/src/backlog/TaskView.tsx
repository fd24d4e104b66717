import { type Fleet, type FleetWorker, type Task } from "@muster/contracts"
import { factsOf, remarkOn } from "@muster/contracts/tasks/words"
import { FileDiff } from "lucide-react"
import { type ReactNode, use, useMemo, useState } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { Code, inWrittenOrder } from "../conversation/Code.tsx"
import { Diff, DiffStat } from "../conversation/Diff.tsx"
import { Markdown } from "../conversation/Markdown.tsx"
import { clockTime, shortPath } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { readDiff } from "../review/files.ts"
import { Age } from "../ui/Age.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Fold } from "../ui/Fold.tsx"
import { Link } from "../ui/Link.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { More } from "../ui/More.tsx"
import { Page } from "../ui/Page.tsx"
import { Remedies } from "../ui/Remedies.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"
import { Tabs } from "../ui/Tabs.tsx"
import { RequestCard } from "../worker/RequestCard.tsx"
import { ForgeLink } from "./ForgeLink.tsx"
import { FollowedBacklog } from "./followed.ts"
import { labelOf, lookOf } from "./looks.ts"
import { Refused, remediesFor, TaskControls } from "./TaskControls.tsx"

const FILES = { open: 10, atOnce: 200 }
/** The bar below has a button for each of these. */
const IN_THE_BAR = ["diff", "merge", "task retry", "task cancel", "task edit", "task show"]

const Part = ({ title, children }: { readonly title: string; readonly children: ReactNode }): ReactNode =>
  children && (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  )

const Terms = ({ task, home }: { readonly task: Task; readonly home: string }): ReactNode => {
  const rows: ReadonlyArray<readonly [string, ReactNode]> = [
    [
      "Merges",
      `into ${task.into} of ${shortPath(task.project, home)}, ${task.autoMerge ? "by itself" : "after review"}`,
    ],
    ["Issue", task.issue && <ForgeLink {...task.issue} />],
    ["Pull request", task.pullRequest && <ForgeLink {...task.pullRequest} />],
    ["Check", task.check && <code>{task.check}</code>],
    [task.stack ? "On top of" : "After", task.after.join(", ")],
    ["Sandbox", task.sandbox ? "on" : "off"],
    ["Priority", task.priority],
    ["Machine", task.machine],
    ["Attempts", task.attempts > 1 && task.attempts],
  ]
  return (
    <dl className="task-terms">
      {rows.flatMap(([term, value]) => (value ? [<dt key={term}>{term}</dt>, <dd key={`${term}:`}>{value}</dd>] : []))}
    </dl>
  )
}

interface OverviewProps {
  readonly task: Task
  readonly worker: FleetWorker | undefined
  readonly home: string
}

const Overview = ({ task, worker, home }: OverviewProps): ReactNode => {
  const { summary, review, output, held, criteria, timeline, next } = task
  const remark = remarkOn(task, clockTime)
  const advice = task.advice?.filter(
    ({ action = "", task: other = task.name, options }) =>
      other !== task.name || !(action === "send" ? !options : IN_THE_BAR.includes(action)),
  )
  return (
    <div className="scroll" role="region" aria-label="Task" tabIndex={0}>
      <div className="column task-page">
        {worker?.waitingFor ? (
          <RequestCard key={worker.waitingFor.requestId} worker={worker} request={worker.waitingFor} />
        ) : (
          remark && (
            <p className="task-remark verbatim" data-needs={next !== null}>
              {held.length > 0 ? remark.split("\n", 1) : remark}
              <Remedies advice={advice} remedies={remediesFor(task)} />
            </p>
          )
        )}
        <Part title="The gate">
          {held.length > 0 && (
            <ul>
              {held.map(({ reason, paths: files, detail }, at) => (
                <li key={at} className="verbatim">
                  <span className="chip alarm">{reason}</span> {detail} <code>{inWrittenOrder(files.join(", "))}</code>
                </li>
              ))}
            </ul>
          )}
        </Part>
        <Part title="The sandbox refused">
          {task.refused.length > 0 && (
            <ul className="task-refusals">
              {task.refused.map((refusal) => (
                <Refused key={refusal.what} task={task} refusal={refusal} />
              ))}
            </ul>
          )}
        </Part>
        <Part title="Summary">{summary && <Markdown text={summary} />}</Part>
        <Part title="The reviewer">{review && <Markdown text={review} />}</Part>
        <Part title="Its last failed check">{output && <Code text={output} />}</Part>
        <Part title="Prompt">
          <p className="verbatim">{task.prompt}</p>
          {criteria && <p className="verbatim">{criteria.map((one) => `✓ ${one}`).join("\n")}</p>}
          <Terms task={task} home={home} />
        </Part>
        <Part title="Timeline">
          <ol className="task-events">
            {[{ at: task.createdAt, what: "added", detail: "" }, ...timeline].map(({ at, what, detail }, place) => (
              <li key={place}>
                <time dateTime={at}>{clockTime(at)}</time>
                <b>{what}</b>
                <span className="verbatim">{detail}</span>
              </li>
            ))}
          </ol>
        </Part>
      </div>
    </div>
  )
}

const Changes = ({ task }: { readonly task: Task }): ReactNode => {
  const query = useQuery(task.id, () => api.tasks.diff({ path: { id: task.id } }), {
    version: `${task.state} ${task.timeline.at(-1)?.at}`,
    every: task.state === "running" ? "5 seconds" : undefined,
  })
  const diff = query.value?.diff ?? ""
  const files = useMemo(() => readDiff(diff), [diff])
  const [shown, setShown] = useState(FILES.atOnce)
  return (
    <Loaded query={query} label="Comparing…">
      {() =>
        files.length === 0 ? (
          <Empty icon={FileDiff} title="No changes" hint="What it changes shows here, before and after its merge." />
        ) : (
          <div className="scroll padded task-files">
            {query.value?.isPartial && (
              <p className="muted">Where its work began was not recorded, so this is only its last commit.</p>
            )}
            {files.slice(0, shown).map(({ path, notes, lines }, at) => (
              <Fold
                key={path}
                className="file"
                startOpen={at < FILES.open}
                summary={
                  <>
                    <span className="clip">{inWrittenOrder([path, ...notes].join(" · "))}</span>
                    <DiffStat lines={lines} />
                  </>
                }
              >
                <Diff lines={lines} />
              </Fold>
            ))}
            <More total={files.length} shown={shown} noun="file" onShow={setShown} />
          </div>
        )
      }
    </Loaded>
  )
}

interface TaskViewProps {
  readonly fleet: Fleet
  readonly id: string
  readonly tab: string | undefined
}

export const TaskView = ({ fleet, id, tab }: TaskViewProps): ReactNode => {
  const backlog = use(FollowedBacklog).value
  // An old task isn't among those that are followed, and joins them with its next change.
  const version = JSON.stringify(backlog?.tasks.find((one) => one.id === id || one.name === id))
  const query = useQuery(id, () => api.tasks.get({ path: { id } }), { version })
  const task = query.value?.tasks[0]
  const worker = fleet.workers.find((one) => one.id === task?.workerId && one.state !== "closed")
  const conversation = worker ? paths.worker(worker.id) : task?.sessionId && paths.session(task.sessionId)
  const tabs = [
    { label: "Overview", to: paths.task(id), current: tab !== "changes" },
    { label: "Changes", to: paths.task(id, "changes"), current: tab === "changes" },
    ...(conversation ? [{ label: "Conversation", to: conversation, current: false }] : []),
  ]
  return (
    <Page
      title={task?.name ?? "Task"}
      parent={{ label: "Backlog", to: paths.backlog() }}
      aside={task && <Agent name={task.agent} />}
    >
      <Loaded query={query} label="Reading the task…">
        {() =>
          task && (
            <>
              <div className="facts">
                <span className="fact">
                  <span aria-hidden className="fact">
                    <StateIcon look={lookOf(task)} />
                  </span>
                  {labelOf(task)}
                  <Age since={task.stateSince} />
                </span>
                <span className="clip">{factsOf(task).join(" · ")}</span>
              </div>
              <Tabs label="Task" tabs={tabs} />
              {task.state === "queued" && backlog?.running === false && (
                <p className="hazard">
                  <span>
                    No run is at work.{" "}
                    <Link to={paths.backlog()} className="text-link">
                      Start one in the backlog.
                    </Link>
                  </span>
                </p>
              )}
              {tab === "changes" ? <Changes task={task} /> : <Overview task={task} worker={worker} home={fleet.home} />}
              <TaskControls task={task} hasWorker={worker !== undefined} isAsking={!!worker?.waitingFor} />
            </>
          )
        }
      </Loaded>
    </Page>
  )
}

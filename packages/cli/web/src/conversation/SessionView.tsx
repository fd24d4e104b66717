import type { Fleet } from "@muster/contracts"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { lookOfSession } from "../fleet/arrange.ts"
import { Adopt, Resume } from "../fleet/SessionActions.tsx"
import { shortPath } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Agent } from "../ui/Chips.tsx"
import { Link } from "../ui/Link.tsx"
import { Page } from "../ui/Page.tsx"
import { LABELS, StateIcon } from "../ui/StateIcon.tsx"
import { OutsideRequest } from "./OutsideRequest.tsx"
import { Transcript } from "./Transcript.tsx"

interface SessionViewProps {
  readonly fleet: Fleet
  readonly id: string
  readonly message: string | undefined
  /** The words to show in that message. */
  readonly match: string | undefined
}

/** Any conversation, to read. */
export const SessionView = ({ fleet, id, message, match }: SessionViewProps): ReactNode => {
  const listed = fleet.sessions.find((one) => one.id === id)
  const found = useQuery(id, () => api.sessions.get({ path: { id } }), { version: listed === undefined })
  const session = listed ?? found.value?.session
  const worker = fleet.workers.find(({ sessionId, state }) => sessionId === id && state !== "closed")
  const pane = fleet.panes.find(({ sessionId }) => sessionId === id)
  const actions = worker ? (
    <Link to={paths.worker(worker.id)} className="button plain">
      Open {worker.name}
    </Link>
  ) : pane ? (
    <Adopt pane={pane} />
  ) : (
    session && <Resume session={session} />
  )
  return (
    <Page title={session?.title ?? "Conversation"} parent={{ label: "Fleet", to: paths.fleet }} actions={actions}>
      {session && (
        <div className="facts">
          <span className="fact">
            <StateIcon look={lookOfSession(session)} />
            {LABELS[lookOfSession(session)]}
          </span>
          <Agent name={session.agent} />
          {session.subagent && <span className="chip">subagent</span>}
          <span className="clip">{shortPath(session.cwd ?? "", fleet.home)}</span>
        </div>
      )}
      <Transcript key={message} id={id} at={message === undefined ? undefined : { message, match }} />
      {session?.state === "waiting" && !worker && <OutsideRequest session={session} pane={pane} />}
    </Page>
  )
}

import type { Fleet, SessionActivity } from "@muster/contracts"
import { MessageSquare, Plus } from "lucide-react"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { lookOfSession } from "../fleet/arrange.ts"
import { Resume } from "../fleet/SessionActions.tsx"
import { showSpawn } from "../fleet/SpawnDialog.tsx"
import { baseName, shortPath } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Age } from "../ui/Age.tsx"
import { Button } from "../ui/Button.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Link } from "../ui/Link.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { keptLimit, LongList } from "../ui/LongList.tsx"
import { Page } from "../ui/Page.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"

const PAGE = 100

const SessionRow = ({ session, fleet }: { readonly session: SessionActivity; readonly fleet: Fleet }): ReactNode => {
  const worker = fleet.workers.find(({ sessionId, state }) => sessionId === session.id && state !== "closed")
  return (
    <div className="row session-row">
      <StateIcon look={worker?.state ?? lookOfSession(session)} />
      <Link to={worker ? paths.worker(worker.id) : paths.session(session.id)} className="row-link clip">
        {session.title ?? session.id}
      </Link>
      {worker && <span className="chip">{worker.name}</span>}
      <Agent name={session.agent} />
      <div className="since">
        <Age since={session.lastActiveAt} />
      </div>
      <div className="row-actions">{!worker && <Resume session={session} inRow />}</div>
    </div>
  )
}

/** A project's sessions, newest first. */
export const ProjectView = ({ fleet, path }: { readonly fleet: Fleet; readonly path: string }): ReactNode => {
  const [limit, setLimit] = useState(keptLimit() ?? PAGE)
  const query = useQuery(path, () => api.sessions.list({ urlParams: { project: path, limit } }), { version: limit })
  return (
    <Page
      title={baseName(path)}
      parent={{ label: "Projects", to: paths.projects() }}
      aside={<span className="muted clip wide-only">{shortPath(path, fleet.home)}</span>}
      actions={
        <Button label="New worker" icon={Plus} tone="primary" iconOnly="narrow" onClick={() => showSpawn(path)} />
      }
    >
      <Loaded query={query} label="Listing sessions…">
        {({ sessions }) => (
          <LongList limit={limit}>
            {sessions.length === 0 && (
              <Empty icon={MessageSquare} title="No sessions yet" hint="Start a worker in this project." />
            )}
            {sessions.map((session) => (
              <SessionRow key={session.transcriptPath} session={session} fleet={fleet} />
            ))}
            {sessions.length === limit && (
              <button type="button" className="more" onClick={() => setLimit(limit * 2)}>
                Show older sessions
              </button>
            )}
          </LongList>
        )}
      </Loaded>
    </Page>
  )
}

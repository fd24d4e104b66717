import type { ProjectCandidate } from "@muster/contracts"
import { Effect } from "effect"
import { Folder, FolderSearch, X } from "lucide-react"
import { type ReactNode, useState } from "react"
import { api, type Request } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useQuery } from "../api/useQuery.ts"
import { baseName, plural, shortPath } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { toast } from "../live/toasts.ts"
import { Age } from "../ui/Age.tsx"
import { Button } from "../ui/Button.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Link } from "../ui/Link.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { Page } from "../ui/Page.tsx"

interface ProjectRowProps {
  readonly path: string
  readonly home: string
  /** Absent if no session has run there. */
  readonly found: ProjectCandidate | undefined
  readonly isMissing?: boolean
  readonly ticked?: boolean
  readonly onTick?: (ticked: boolean) => void
  /** Its actions. */
  readonly children?: ReactNode
}

const ProjectRow = ({ path, home, found, isMissing, ticked, onTick, children }: ProjectRowProps): ReactNode => (
  <div className="row agent-row">
    <div className="who">
      {onTick ? (
        <input
          type="checkbox"
          aria-label={`Import ${baseName(path)}`}
          checked={ticked}
          onChange={({ target }) => onTick(target.checked)}
        />
      ) : (
        <Folder size={14} className="muted" />
      )}
      <Link to={paths.projects(path)} className="row-link clip">
        {baseName(path)}
      </Link>
    </div>
    <div className="words">
      <span className="clip">{shortPath(path, home)}</span>
      {isMissing && <span className="chip alarm">folder missing</span>}
      {found?.sources.map((agent) => (
        <Agent key={agent} name={agent} />
      ))}
    </div>
    <div className="state">{plural(found?.threadCount ?? 0, "session")}</div>
    <div className="since">{found && <Age since={found.lastActiveAt} />}</div>
    <div className="row-actions">{children}</div>
  </div>
)

interface ListsProps {
  readonly candidates: ReadonlyArray<ProjectCandidate>
  readonly imported: ReadonlyArray<string>
  readonly missing: ReadonlyArray<string>
  readonly home: string
  readonly onChange: () => void
}

const Lists = ({ candidates, imported, missing, home, onChange }: ListsProps): ReactNode => {
  const [ticks, setTicks] = useState<ReadonlyArray<string>>([])
  const { pending, run } = useAction(toast)
  const found = candidates.filter(({ alreadyImported }) => !alreadyImported)
  const ticked = found.map(({ path }) => path).filter((path) => ticks.includes(path))
  const change = (request: Request<unknown>): void => run(request, onChange)

  if (imported.length + found.length === 0) {
    const hint = "Folders show here once an agent has run in them. `muster doctor` says where it looks."
    return <Empty icon={FolderSearch} title="No projects found" hint={hint} />
  }
  return (
    <div className="scroll">
      {imported.length === 0 && (
        <p className="intro">Your agents have worked in these folders. Tick the ones to keep as projects.</p>
      )}
      {imported.length > 0 && (
        <section aria-label="Imported">
          <header className="group-bar">
            <h2>Imported</h2>
            <span className="muted">{imported.length}</span>
          </header>
          {imported.map((path) => (
            <ProjectRow
              key={path}
              path={path}
              home={home}
              found={candidates.find((one) => one.path === path)}
              isMissing={missing.includes(path)}
            >
              <Button
                label="Remove from projects"
                icon={X}
                iconOnly
                tone="quiet"
                onClick={() => change(api.projects.remove({ payload: { paths: [path] } }))}
              />
            </ProjectRow>
          ))}
        </section>
      )}
      {found.length > 0 && (
        <section aria-label="Found on this machine">
          <header className="group-bar">
            <input
              type="checkbox"
              aria-label="Tick all"
              checked={ticked.length === found.length}
              onChange={({ target }) => setTicks(target.checked ? found.map(({ path }) => path) : [])}
            />
            <h2>Found on this machine</h2>
            <span className="muted">{found.length}</span>
            <Button
              label={ticked.length === 0 ? "Import" : `Import ${plural(ticked.length, "project")}`}
              tone="primary"
              disabled={ticked.length === 0}
              pending={pending}
              onClick={() => change(api.projects.add({ payload: { paths: ticked } }))}
            />
          </header>
          {found.map((one) => (
            <ProjectRow
              key={one.path}
              path={one.path}
              home={home}
              found={one}
              ticked={ticked.includes(one.path)}
              onTick={(on) => setTicks(on ? [...ticked, one.path] : ticked.filter((path) => path !== one.path))}
            />
          ))}
        </section>
      )}
    </div>
  )
}

export const ProjectsView = ({ home }: { readonly home: string }): ReactNode => {
  const query = useQuery("projects", () => Effect.all([api.projects.found(), api.projects.list()]))
  return (
    <Page
      title="Projects"
      aside={query.value?.[0].truncated && <span className="muted">From the newest sessions only</span>}
    >
      <Loaded query={query} label="Scanning for projects…">
        {([{ candidates, missing = [] }, { projects }]) => (
          <Lists candidates={candidates} imported={projects} missing={missing} home={home} onChange={query.reload} />
        )}
      </Loaded>
    </Page>
  )
}

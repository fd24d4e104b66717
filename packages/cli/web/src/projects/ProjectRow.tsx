import type { ProjectCandidate } from "@muster/contracts"
import { Folder } from "lucide-react"
import type { ReactNode } from "react"
import { baseName, plural, shortPath } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Age } from "../ui/Age.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Link } from "../ui/Link.tsx"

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

export const ProjectRow = ({ path, home, found, isMissing, ticked, onTick, children }: ProjectRowProps): ReactNode => (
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

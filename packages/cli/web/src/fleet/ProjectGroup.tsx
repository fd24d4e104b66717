import { Network, Plus } from "lucide-react"
import { type ReactNode, useState } from "react"
import { baseName, shortPath } from "../lib/format.ts"
import { Button } from "../ui/Button.tsx"
import type { Branch, Entry, Group } from "./arrange.ts"
import { OutsideRow, PaneRow } from "./OutsideRows.tsx"
import { showSpawn } from "./SpawnDialog.tsx"
import { WorkerRow } from "./WorkerRow.tsx"

/** How many of a project's finished rows show unasked. */
const PAST_SHOWN = 2

const Tree = ({ branches, depth }: { readonly branches: ReadonlyArray<Branch>; readonly depth: number }): ReactNode => (
  <ul>
    {branches.map(({ worker, called }) => (
      <li key={worker.id}>
        <WorkerRow worker={worker} depth={depth} />
        {called.length > 0 && <Tree branches={called} depth={depth + 1} />}
      </li>
    ))}
  </ul>
)

const EntryRows = ({ entry }: { readonly entry: Entry }): ReactNode => {
  switch (entry.kind) {
    case "worker":
      return <WorkerRow worker={entry.worker} />
    case "session":
      return <OutsideRow session={entry.session} pane={entry.pane} />
    case "pane":
      return <PaneRow pane={entry.pane} />
    case "swarm":
      return (
        <>
          <h3 className="swarm-title">
            <Network size={14} />
            {entry.name} <span className="agent">swarm</span>
          </h3>
          <Tree branches={entry.roots} depth={1} />
        </>
      )
  }
}

export const ProjectGroup = ({ group, home }: { readonly group: Group; readonly home: string }): ReactNode => {
  const [all, setAll] = useState(false)
  const { project, current, past } = group
  const name = baseName(project) || "No project"
  const hidden = all ? 0 : past.length - PAST_SHOWN
  return (
    <section aria-label={name}>
      <header className="group-bar">
        <h2 className="clip">{name}</h2>
        <span className="muted clip">{shortPath(project, home)}</span>
        <Button label={`New worker in ${name}`} icon={Plus} iconOnly tone="quiet" onClick={() => showSpawn(project)} />
      </header>
      <ul>
        {[...current, ...(all ? past : past.slice(0, PAST_SHOWN))].map((entry) => (
          <li key={entry.key}>
            <EntryRows entry={entry} />
          </li>
        ))}
      </ul>
      {hidden > 0 && (
        <button type="button" className="more" onClick={() => setAll(true)}>
          Show {hidden} more finished
        </button>
      )}
    </section>
  )
}

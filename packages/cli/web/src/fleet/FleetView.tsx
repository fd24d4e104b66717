import type { Fleet } from "@muster/contracts"
import { LayoutList, Plus } from "lucide-react"
import type { ReactNode } from "react"
import { paths } from "../lib/router.ts"
import { Button } from "../ui/Button.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Link } from "../ui/Link.tsx"
import { Loading } from "../ui/Loaded.tsx"
import { Page } from "../ui/Page.tsx"
import { arrange, barePanes, lookOf, lookOfSession } from "./arrange.ts"
import { Machines } from "./Machines.tsx"
import { ProjectGroup } from "./ProjectGroup.tsx"
import { showSpawn } from "./SpawnDialog.tsx"

const summaryOf = (fleet: Fleet): string => {
  const count = (wanted: string): number =>
    [...fleet.workers.map(lookOf), ...fleet.sessions.map(lookOfSession)].filter((look) => look === wanted).length
  const counts = {
    waiting: count("waiting") + barePanes(fleet).filter(({ waitingFor }) => waitingFor).length,
    working: count("busy"),
    idle: count("idle"),
    failed: count("failed"),
    stopped: count("stopped"),
  }
  return Object.entries(counts)
    .flatMap(([label, number]) => (number > 0 ? `${number} ${label}` : []))
    .join(" · ")
}

export const FleetView = ({ fleet }: { readonly fleet: Fleet }): ReactNode => {
  const groups = arrange(fleet)
  return (
    <Page
      title="Fleet"
      aside={<span className="muted clip">{summaryOf(fleet)}</span>}
      actions={<Button label="New worker" icon={Plus} tone="primary" iconOnly="narrow" onClick={() => showSpawn()} />}
    >
      <Machines />
      <div className="scroll">
        {groups.map((group) => (
          <ProjectGroup key={group.project} group={group} home={fleet.home} />
        ))}
        {groups.length === 0 && fleet.scanning && <Loading label="Looking for sessions…" />}
        {groups.length === 0 && !fleet.scanning && fleet.problems.length === 0 && (
          <Empty
            icon={LayoutList}
            title="No agents are running"
            hint="Start a worker here or with `muster spawn`. Sessions that you start anywhere else show up too."
          >
            <Link to={paths.projects()} className="button plain">
              Find past sessions
            </Link>
          </Empty>
        )}
      </div>
    </Page>
  )
}

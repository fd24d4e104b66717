import type { Fleet } from "@muster/contracts"
import { Compass } from "lucide-react"
import type { ReactNode } from "react"
import { BacklogView } from "../backlog/BacklogView.tsx"
import { TaskView } from "../backlog/TaskView.tsx"
import { SessionView } from "../conversation/SessionView.tsx"
import { DevicesView } from "../devices/DevicesView.tsx"
import { FleetView } from "../fleet/FleetView.tsx"
import { PaneView } from "../fleet/PaneView.tsx"
import { useRoute } from "../lib/router.ts"
import { ProjectsView } from "../projects/ProjectsView.tsx"
import { ProjectView } from "../projects/ProjectView.tsx"
import { SearchView } from "../search/SearchView.tsx"
import { Empty } from "../ui/Empty.tsx"
import { UsageView } from "../usage/UsageView.tsx"
import { WorkerView } from "../worker/WorkerView.tsx"

/** The view that the address names. */
export const View = ({ fleet }: { readonly fleet: Fleet }): ReactNode => {
  const { segments, query } = useRoute()
  const [section, id, tab] = segments
  const project = query.get("path")

  if (section === undefined) return <FleetView fleet={fleet} />
  if (section === "backlog") return <BacklogView tab={id} days={query.get("days") ?? undefined} />
  if (section === "tasks" && id) return <TaskView key={id} fleet={fleet} id={id} tab={tab} />
  if (section === "devices") return <DevicesView />
  if (section === "workers" && id) return <WorkerView key={id} fleet={fleet} id={id} tab={tab} />
  if (section === "panes" && id) return <PaneView fleet={fleet} id={id} />
  if (section === "sessions" && id) {
    return (
      <SessionView
        key={id}
        fleet={fleet}
        id={id}
        message={query.get("message") ?? undefined}
        match={query.get("match") ?? undefined}
      />
    )
  }
  if (section === "projects" && project) return <ProjectView key={project} fleet={fleet} path={project} />
  if (section === "projects") return <ProjectsView home={fleet.home} />
  if (section === "search") return <SearchView words={query.get("q") ?? ""} />
  if (section === "usage") return <UsageView by={query.get("by")} days={query.get("days")} home={fleet.home} />
  return <Empty icon={Compass} title="No such page" hint="Choose a view from the menu." />
}

import type { Fleet } from "@muster/contracts"
import { MessageSquare, SearchX } from "lucide-react"
import type { ReactNode } from "react"
import { OutsideRequest } from "../conversation/OutsideRequest.tsx"
import { shortPath } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Agent } from "../ui/Chips.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Loading } from "../ui/Loaded.tsx"
import { Page } from "../ui/Page.tsx"
import { Adopt } from "./SessionActions.tsx"

/** An agent in somebody's own pane that has no conversation to show. */
export const PaneView = ({ fleet, id }: { readonly fleet: Fleet; readonly id: string }): ReactNode => {
  const pane = fleet.panes.find(({ terminalId }) => terminalId === id)
  if (pane === undefined && fleet.scanning) return <Loading label="Looking for the pane…" />
  if (pane === undefined)
    return <Empty icon={SearchX} title="No such pane" hint="Its agent has ended, or is a worker now." />
  return (
    <Page
      title={`Pane ${id}`}
      parent={{ label: "Fleet", to: paths.fleet }}
      aside={<Agent name={pane.agent} />}
      actions={<Adopt pane={pane} />}
    >
      <Empty
        icon={MessageSquare}
        title={pane.waitingFor?.summary ?? "It asks nothing"}
        hint={`It runs in \`${shortPath(pane.cwd, fleet.home)}\`. ${pane.obstacle ?? ""}`}
      />
      {pane.waitingFor && <OutsideRequest session={pane} pane={pane} />}
    </Page>
  )
}

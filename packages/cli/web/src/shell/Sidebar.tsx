import { type Fleet, fullName } from "@muster/contracts"
import {
  Bell,
  BellOff,
  ChartColumn,
  Folder,
  Keyboard,
  LayoutList,
  ListTodo,
  Monitor,
  Moon,
  Search,
  Smartphone,
  Sun,
} from "lucide-react"
import type { ReactNode } from "react"
import { countWaiting, lookOf } from "../fleet/arrange.ts"
import { navigate, paths, useRoute } from "../lib/router.ts"
import { useStore } from "../lib/store.ts"
import { notifications, toggleNotifications } from "../live/notifications.ts"
import { Button } from "../ui/Button.tsx"
import { Link } from "../ui/Link.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"
import { showShortcuts } from "./Shortcuts.tsx"
import { cycleTheme, theme } from "./theme.ts"

const SECTIONS = [
  { name: undefined, label: "Fleet", to: paths.fleet, Icon: LayoutList },
  { name: "backlog", label: "Backlog", to: paths.backlog(), Icon: ListTodo },
  { name: "projects", label: "Projects", to: paths.projects(), Icon: Folder },
  { name: "search", label: "Search", to: paths.search(), Icon: Search },
  { name: "usage", label: "Usage", to: paths.usage(), Icon: ChartColumn },
]

const Preferences = (): ReactNode => {
  const notifying = useStore(notifications) !== null
  const scheme = useStore(theme)
  return (
    <footer>
      <Button
        label={notifying ? "Turn notifications off" : "Turn notifications on"}
        icon={notifying ? Bell : BellOff}
        iconOnly
        tone="quiet"
        onClick={toggleNotifications}
      />
      <Button
        label={`Theme: ${scheme ?? "system"}`}
        icon={scheme === null ? Monitor : scheme === "light" ? Sun : Moon}
        iconOnly
        tone="quiet"
        onClick={cycleTheme}
      />
      <span className="wide-only">
        <Button label="Devices" icon={Smartphone} iconOnly tone="quiet" onClick={() => navigate(paths.devices)} />
        <Button label="Keyboard shortcuts" icon={Keyboard} iconOnly tone="quiet" onClick={showShortcuts} />
      </span>
    </footer>
  )
}

export const Sidebar = ({ fleet }: { readonly fleet: Fleet }): ReactNode => {
  const [first, id] = useRoute().segments
  const section = first === "tasks" ? "backlog" : first
  const waiting = countWaiting(fleet)
  // In the order of their birth, so that a name stays under the pointer while states change.
  const workers = fleet.workers
    .filter(({ state }) => state !== "closed")
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt))
  return (
    <aside className="sidebar">
      <div className="brand">
        <img src="/icon.svg" alt="" width={20} height={20} />
        muster
      </div>
      <nav className="sections" aria-label="Views">
        {SECTIONS.map(({ name, label, to, Icon }) => (
          <Link key={to} to={to} aria-current={section === name ? "page" : undefined}>
            <Icon size={15} />
            {label}
            {name === undefined && waiting > 0 && (
              <span className="count" title={`${waiting} waiting for you`}>
                {waiting}
              </span>
            )}
          </Link>
        ))}
      </nav>
      <nav className="roster" aria-label="Workers">
        {workers.length > 0 && <h2>Workers</h2>}
        {workers.map((worker) => (
          <Link key={worker.id} to={paths.worker(worker.id)} aria-current={id === worker.id ? "page" : undefined}>
            <StateIcon look={lookOf(worker)} />
            <span className="clip">{worker.swarm?.instance ?? fullName(worker)}</span>
            {worker.swarm && <span className="agent">swarm</span>}
          </Link>
        ))}
      </nav>
      <Preferences />
    </aside>
  )
}

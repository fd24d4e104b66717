import type { ReactNode } from "react"
import { Link } from "./Link.tsx"

export interface Tab {
  readonly label: string
  readonly to: string
  readonly current: boolean
}

export const Tabs = ({ label, tabs }: { readonly label: string; readonly tabs: ReadonlyArray<Tab> }): ReactNode => (
  <nav className="tabs" aria-label={label}>
    {tabs.map((tab) => (
      <Link key={tab.to} to={tab.to} aria-current={tab.current ? "page" : undefined}>
        {tab.label}
      </Link>
    ))}
  </nav>
)

import { ChevronRight } from "lucide-react"
import type { ReactNode } from "react"
import { Link } from "./Link.tsx"

interface PageProps {
  readonly title: string
  readonly parent?: { readonly label: string; readonly to: string }
  /** Follows the title. */
  readonly aside?: ReactNode
  readonly actions?: ReactNode
  readonly children: ReactNode
}

/** A view's frame: one bar, then its content. */
export const Page = ({ title, parent, aside, actions, children }: PageProps): ReactNode => (
  <>
    <header className="page-bar">
      {parent && (
        <Link to={parent.to} className="crumb">
          {parent.label}
          <ChevronRight size={14} />
        </Link>
      )}
      <h1 className="clip">{title}</h1>
      {aside}
      <div className="page-actions">{actions}</div>
    </header>
    {children}
  </>
)

import type { LucideIcon } from "lucide-react"
import type { ReactNode } from "react"
import { Sentence } from "./Sentence.tsx"

interface EmptyProps {
  readonly icon: LucideIcon
  readonly title: string
  /** What to do about it. */
  readonly hint: string
  readonly children?: ReactNode
}

export const Empty = ({ icon: Icon, title, hint, children }: EmptyProps): ReactNode => (
  <div className="empty">
    <Icon size={28} strokeWidth={1.5} />
    <h2>{title}</h2>
    <p>
      <Sentence text={hint} />
    </p>
    {children}
  </div>
)

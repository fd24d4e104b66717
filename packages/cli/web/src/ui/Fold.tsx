import { ChevronRight } from "lucide-react"
import { type ReactNode, useState } from "react"

interface FoldProps {
  readonly className: string
  readonly summary: ReactNode
  readonly startOpen?: boolean
  readonly children: ReactNode
}

/** A disclosure whose content costs nothing until it is opened. */
export const Fold = ({ className, summary, startOpen = false, children }: FoldProps): ReactNode => {
  const [open, setOpen] = useState(startOpen)
  return (
    <details className={`fold ${className}`} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight size={12} className="chevron" />
        {summary}
      </summary>
      {open && <div className="fold-body">{children}</div>}
    </details>
  )
}

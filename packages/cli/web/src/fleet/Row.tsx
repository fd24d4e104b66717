import type { AgentName } from "@muster/contracts"
import type { ReactNode } from "react"
import { Age } from "../ui/Age.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Link } from "../ui/Link.tsx"
import { LABELS, type Look, StateIcon } from "../ui/StateIcon.tsx"

interface RowProps {
  readonly look: Look
  readonly name: string
  readonly agent: AgentName
  readonly to: string
  readonly words: string | null
  readonly marks?: ReactNode
  /** Why muster believes the state: a word, and the whole reason. */
  readonly evidence?: { readonly source: string; readonly detail: string }
  readonly since?: string
  /** Its level in a swarm's tree. */
  readonly depth?: number
  readonly children: ReactNode
}

const INDENT_PX = 18

/** One agent in a list. Its children are its actions. */
export const Row = ({
  look,
  name,
  agent,
  to,
  words,
  marks,
  evidence,
  since,
  depth = 0,
  children,
}: RowProps): ReactNode => (
  <div className="row agent-row" data-look={look}>
    <div className="who" data-nested={depth > 0} style={{ paddingLeft: depth * INDENT_PX }}>
      <StateIcon look={look} />

      <Link to={to} className="row-link clip" title={name}>
        {name}
      </Link>
      <Agent name={agent} />
    </div>
    <div className="words">
      <span className="clip" title={words ?? undefined}>
        {words}
      </span>
      {marks}
    </div>
    <div className="state clip" title={evidence?.detail}>
      {LABELS[look]}
      {evidence && <span className="evidence"> · {evidence.source.replace("-", " ")}</span>}
    </div>
    <div className="since">{since && <Age since={since} />}</div>
    <div className="row-actions">{children}</div>
  </div>
)

import type { AgentName } from "@muster/contracts"
import { GitBranch } from "lucide-react"
import type { ReactNode } from "react"

export const Agent = ({ name }: { readonly name: AgentName }): ReactNode => <span className="agent">{name}</span>

export const Branch = ({ name }: { readonly name: string }): ReactNode => (
  <span className="chip branch" title={`Branch ${name}`}>
    <GitBranch size={12} />
    <span className="clip">{name}</span>
  </span>
)

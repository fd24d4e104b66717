import type { Notice } from "@muster/contracts"
import { CircleAlert } from "lucide-react"
import type { ReactNode } from "react"
import type { Remedy } from "../live/toasts.ts"
import { Remedies } from "./Remedies.tsx"
import { Sentence } from "./Sentence.tsx"

interface ProblemProps extends Notice {
  readonly remedies?: ReadonlyArray<Remedy>
}

export const Problem = ({ message, advice, remedies }: ProblemProps): ReactNode => (
  <p className="problem" role="alert">
    <CircleAlert size={14} />
    <span>
      <Sentence text={message} />
      <Remedies advice={advice} remedies={remedies} />
    </span>
  </p>
)

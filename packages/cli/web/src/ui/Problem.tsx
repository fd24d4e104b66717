import { CircleAlert } from "lucide-react"
import type { ReactNode } from "react"
import { Remedies, type Remedy } from "./Remedies.tsx"

/** A sentence of muster's, with its `commands` set as code. */
export const Sentence = ({ text }: { readonly text: string }): ReactNode =>
  text.split("`").map((part, at) => (at % 2 === 1 ? <code key={at}>{part}</code> : part))

interface ProblemProps {
  readonly message: string
  readonly remedies?: ReadonlyArray<Remedy>
}

export const Problem = ({ message, remedies = [] }: ProblemProps): ReactNode => (
  <p className="problem" role="alert">
    <CircleAlert size={14} />
    <span>
      <Sentence text={message} />
      <Remedies message={message} remedies={remedies} />
    </span>
  </p>
)

import { CircleAlert } from "lucide-react"
import type { ReactNode } from "react"

/** A sentence of muster's, with its `commands` set as code. */
export const Sentence = ({ text }: { readonly text: string }): ReactNode =>
  text.split("`").map((part, at) => (at % 2 === 1 ? <code key={at}>{part}</code> : part))

export const Problem = ({ message }: { readonly message: string }): ReactNode => (
  <p className="problem" role="alert">
    <CircleAlert size={14} />
    <span>
      <Sentence text={message} />
    </span>
  </p>
)

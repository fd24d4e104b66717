import type { ReactNode } from "react"

/** A sentence of muster's, with its `commands` set as code. */
export const Sentence = ({ text }: { readonly text: string }): ReactNode =>
  text.split("`").map((part, at) => (at % 2 === 1 ? <code key={at}>{part}</code> : part))

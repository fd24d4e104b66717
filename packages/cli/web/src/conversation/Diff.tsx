import { type ReactNode, use, useState } from "react"
import type { ChangeLine } from "./changes.ts"
import { inWrittenOrder } from "./Code.tsx"
import { Unabridged } from "./match.ts"
import { More } from "../ui/More.tsx"

const LINES_AT_ONCE = 500

export const DiffStat = ({ lines }: { readonly lines: ReadonlyArray<ChangeLine> }): ReactNode => (
  <span className="diff-stat">
    <span data-kind="added">+{lines.filter(({ kind }) => kind === "added").length}</span>
    <span data-kind="removed">−{lines.filter(({ kind }) => kind === "removed").length}</span>
  </span>
)

export const Diff = ({ lines }: { readonly lines: ReadonlyArray<ChangeLine> }): ReactNode => {
  const [shown, setShown] = useState(use(Unabridged) ? Infinity : LINES_AT_ONCE)
  return (
    <div className="diff">
      {lines.slice(0, shown).map(({ kind, text }, at) => (
        <div key={at} data-kind={kind}>
          {inWrittenOrder(text)}
        </div>
      ))}
      <More total={lines.length} shown={shown} noun="line" onShow={setShown} />
    </div>
  )
}

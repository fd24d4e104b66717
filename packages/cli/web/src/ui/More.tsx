import type { ReactNode } from "react"
import { plural } from "../lib/format.ts"

interface MoreProps {
  readonly total: number
  readonly shown: number
  readonly noun: string
  readonly onShow: (count: number) => void
}

/** Ends a list that is cut short. Each press shows four times as much. */
export const More = ({ total, shown, noun, onShow }: MoreProps): ReactNode =>
  total > shown && (
    <button type="button" className="more" onClick={() => onShow(shown * 4)}>
      {plural(total - shown, `more ${noun}`)}
    </button>
  )

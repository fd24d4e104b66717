import { toJsxRuntime } from "hast-util-to-jsx-runtime"
import { common, createLowlight } from "lowlight"
import { memo, type ReactNode, use, useState } from "react"
import { Fragment, jsx, jsxs } from "react/jsx-runtime"
import { Unabridged } from "./match.ts"

const lowlight = createLowlight(common)

/** What is shown unasked, and the most that is highlighted. */
const MAX_SHOWN = 20_000

/** Spells out the marks that reorder text, so that a command reads as it would run. */
export const inWrittenOrder = (text: string): string =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`)

const highlight = (text: string, language: string | undefined): ReactNode =>
  language !== undefined && lowlight.registered(language) && text.length <= MAX_SHOWN
    ? toJsxRuntime(lowlight.highlight(language, text), { Fragment, jsx, jsxs })
    : text

interface CodeProps {
  readonly text: string
  readonly language?: string
  /** Its lines don't wrap, so the keyboard has to be able to scroll it. */
  readonly scrolls?: boolean
}

export const Code = memo(({ text, language, scrolls }: CodeProps): ReactNode => {
  const [whole, setWhole] = useState(use(Unabridged))
  const cut = !whole && text.length > MAX_SHOWN
  return (
    <pre className="code" tabIndex={scrolls ? 0 : undefined}>
      <code>{highlight(inWrittenOrder(cut ? text.slice(0, MAX_SHOWN) : text), language)}</code>
      {cut && (
        <button type="button" className="more" onClick={() => setWhole(true)}>
          Show the other {(text.length - MAX_SHOWN).toLocaleString()} characters
        </button>
      )}
    </pre>
  )
})

import type { TerminalScreen } from "@muster/contracts"
import Anser from "anser"
import { type CSSProperties, memo, type ReactNode } from "react"

/** The basic colours that are too dark to read on black, as the parser gives them, and lighter ones. */
const LIGHTER: Readonly<Record<string, string>> = {
  "187, 0, 0": "244, 123, 127",
  "0, 187, 0": "84, 196, 134",
  "0, 0, 187": "125, 160, 247",
  "187, 0, 187": "199, 155, 242",
  "85, 85, 85": "139, 143, 155",
  "85, 85, 255": "149, 155, 255",
}

const styleOf = ({ fg, bg, decorations }: Anser.AnserJsonEntry): CSSProperties => ({
  color: fg ? `rgb(${LIGHTER[fg] ?? fg})` : undefined,
  backgroundColor: bg ? `rgb(${bg})` : undefined,
  fontWeight: decorations.includes("bold") ? 700 : undefined,
  fontStyle: decorations.includes("italic") ? "italic" : undefined,
  opacity: decorations.includes("dim") ? 0.65 : undefined,
  textDecoration: decorations.includes("underline")
    ? "underline"
    : decorations.includes("strikethrough")
      ? "line-through"
      : undefined,
})

/** A pane as text, at the pane's own size. It can be selected, and read aloud. */
export const Screen = memo(({ screen: { text, cursor } }: { readonly screen: TerminalScreen }): ReactNode => (
  <>
    <pre style={{ minHeight: `${(cursor?.row ?? 0) + 1}lh` }}>
      {Anser.ansiToJson(text.trimEnd(), { remove_empty: true }).map((run, at) => (
        <span key={at} style={styleOf(run)}>
          {run.content}
        </span>
      ))}
    </pre>
    {cursor && <span className="cursor" style={{ left: `${cursor.column}ch`, top: `${cursor.row}lh` }} />}
  </>
))

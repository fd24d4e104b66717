import { X } from "lucide-react"
import { memo, type ReactNode, useState } from "react"
import { inWrittenOrder } from "../conversation/Code.tsx"
import { DiffStat } from "../conversation/Diff.tsx"
import { plural } from "../lib/format.ts"
import { Button } from "../ui/Button.tsx"
import { type Draft, isSamePlace, type Place } from "./draft.ts"
import type { NumberedLine, Piece } from "./files.ts"

/** A minified file's one line would take seconds to lay out. */
const SHOWN_CHARACTERS = 2000

const LineText = ({ text }: { readonly text: string }): ReactNode => {
  const [whole, setWhole] = useState(false)
  const hidden = whole ? 0 : text.length - SHOWN_CHARACTERS
  return (
    <span>
      {inWrittenOrder(hidden > 0 ? text.slice(0, SHOWN_CHARACTERS) : text)}
      {hidden > 0 && (
        <button type="button" className="more" onClick={() => setWhole(true)}>
          {plural(hidden, "more character")}
        </button>
      )}
    </span>
  )
}

interface LineProps {
  readonly path: string
  readonly line: NumberedLine
  readonly draft: Draft
}

const Line = ({ path, line: { kind, text, number }, draft }: LineProps): ReactNode => {
  const [opened, setOpened] = useState(0)
  if (number === undefined) return <div data-kind={kind}>{text}</div>
  const place: Place = { path, line: number, isRemoved: kind === "removed", quote: text.slice(0, SHOWN_CHARACTERS) }
  const comment = draft.comments.find((one) => isSamePlace(one, place))
  const where = `${place.isRemoved ? "removed " : ""}line ${number}`
  const leave = (from: HTMLElement, keep: boolean): void => {
    from.closest(".comment")?.previousElementSibling?.querySelector("button")?.focus()
    if (!keep) draft.write(place, null)
  }
  return (
    <>
      <div data-kind={kind}>
        <button
          type="button"
          className="line-number"
          tabIndex={-1}
          aria-label={`Comment on ${where}`}
          onClick={() => {
            if (comment === undefined) draft.write(place, "")
            setOpened(opened + 1)
          }}
        >
          {number}
        </button>
        <LineText text={text} />
      </div>
      {comment && (
        <div className="comment">
          <textarea
            key={opened}
            rows={1}
            aria-label={`Your comment on ${where}`}
            placeholder="What should change here?"
            autoFocus={opened > 0}
            value={comment.text}
            onChange={({ target }) => draft.write(place, target.value)}
            onKeyDown={({ key, currentTarget }) => key === "Escape" && leave(currentTarget, comment.text !== "")}
          />
          <Button
            label="Remove comment"
            icon={X}
            iconOnly
            tone="quiet"
            onClick={({ currentTarget }) => leave(currentTarget, false)}
          />
        </div>
      )}
    </>
  )
}

interface DiffPieceProps {
  readonly piece: Piece
  readonly conflicts: boolean
  readonly draft: Draft
}

export const DiffPiece = memo(({ piece: { file, start, lines }, conflicts, draft }: DiffPieceProps): ReactNode => (
  <>
    {start === 0 && (
      <header>
        <h2>{inWrittenOrder(file.path)}</h2>
        {conflicts && <span className="chip alarm">conflict</span>}
        <span className="muted">{inWrittenOrder(file.notes.join(" · "))}</span>
        <DiffStat lines={file.lines} />
      </header>
    )}
    {lines.map((line, at) => (
      <Line key={at} path={file.path} line={line} draft={draft} />
    ))}
  </>
))

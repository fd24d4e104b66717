import { useVirtualizer } from "@tanstack/react-virtual"
import { ChevronDown } from "lucide-react"
import { type ReactNode, useCallback, useMemo, useRef, useState } from "react"
import { flushSync } from "react-dom"
import { inWrittenOrder } from "../conversation/Code.tsx"
import { plural } from "../lib/format.ts"
import { useKeys } from "../lib/useKeys.ts"
import { DiffPiece } from "./DiffPiece.tsx"
import type { Draft } from "./draft.ts"
import { FileList } from "./FileList.tsx"
import { type ChangedFile, piecesOf } from "./files.ts"

/** As the style sheet has them, for what has not been drawn yet. */
const [HEADER_PX, LINE_PX] = [34, 20]

/** From the line that has the keyboard if that is in view, and otherwise to the first that is. */
const moveFocus = (diff: HTMLElement | null, step: number): void => {
  if (diff === null) return
  const { top, bottom } = diff.getBoundingClientRect()
  const lines = [...diff.querySelectorAll<HTMLElement>(".line-number")]
  const isInView = (line: HTMLElement): boolean => {
    const box = line.getBoundingClientRect()
    return box.bottom > top && box.top < bottom
  }
  const at = lines.findIndex((line) => line === document.activeElement && isInView(line))
  const next = at === -1 ? lines.find(isInView) : lines[at + step]
  next?.focus({ preventScroll: true })
  next?.scrollIntoView({ block: "nearest" })
}

interface ChangesProps {
  readonly files: ReadonlyArray<ChangedFile>
  readonly conflicts: ReadonlyArray<string>
  readonly draft: Draft
}

/** The list of files beside their diff. Only what is in view is drawn. On a phone the two take turns. */
export const Changes = ({ files, conflicts, draft }: ChangesProps): ReactNode => {
  const scroller = useRef<HTMLDivElement>(null)
  const [isListing, setListing] = useState(false)
  const [chosen, setChosen] = useState<ChangedFile>()
  const pieces = useMemo(() => piecesOf(files), [files])
  const diff = useVirtualizer({
    count: pieces.length,
    getScrollElement: () => scroller.current,
    estimateSize: (at) => (pieces[at]?.start === 0 ? HEADER_PX : 0) + (pieces[at]?.lines.length ?? 0) * LINE_PX,
    overscan: 2,
  })
  const { startIndex = 0, endIndex = 0 } = diff.range ?? {}
  const inView = pieces.slice(startIndex, endIndex + 1).map(({ file }) => file)
  // The last files can't be scrolled to the top.
  const current = inView.find((file) => file === chosen) ?? inView[0]

  const show = useCallback(
    (file: ChangedFile | undefined): void => {
      if (file === undefined) return
      // On a phone the diff is hidden behind the list, and can't take the focus until it is shown.
      flushSync(() => setListing(false))
      setChosen(file)
      diff.scrollToIndex(
        pieces.findIndex((piece) => piece.file === file),
        { align: "start" },
      )
      scroller.current?.focus()
    },
    [diff, pieces],
  )
  const position = current ? files.indexOf(current) : 0
  useKeys(
    {
      j: () => moveFocus(scroller.current, 1),
      k: () => moveFocus(scroller.current, -1),
      "]": () => show(files[position + 1]),
      "[": () => show(files[position - 1]),
    },
    { first: true },
  )

  const items = diff.getVirtualItems()
  return (
    <div className="changes" data-listing={isListing}>
      <button type="button" className="file-switch" aria-expanded={isListing} onClick={() => setListing(!isListing)}>
        <span className="clip">{inWrittenOrder(current?.path ?? "")}</span>
        <span className="muted">
          {(position + 1).toLocaleString()} of {plural(files.length, "file")}
        </span>
        <ChevronDown size={14} />
      </button>
      <FileList files={files} current={current} conflicts={conflicts} draft={draft} onChoose={show} />
      <div ref={scroller} className="review-diff" role="region" aria-label="Diff" tabIndex={0}>
        <div style={{ height: diff.getTotalSize(), paddingTop: items[0]?.start }}>
          {items.map(({ index }) => {
            const piece = pieces[index]
            return (
              piece && (
                <div key={index} ref={diff.measureElement} data-index={index} className="piece">
                  <DiffPiece piece={piece} conflicts={conflicts.includes(piece.file.path)} draft={draft} />
                </div>
              )
            )
          })}
        </div>
      </div>
    </div>
  )
}

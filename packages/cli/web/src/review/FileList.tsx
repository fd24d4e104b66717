import { defaultRangeExtractor, useVirtualizer } from "@tanstack/react-virtual"
import { CircleAlert, MessageSquare } from "lucide-react"
import { type KeyboardEvent, memo, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react"
import { inWrittenOrder } from "../conversation/Code.tsx"
import { DiffStat } from "../conversation/Diff.tsx"
import { baseName } from "../lib/format.ts"
import type { Draft } from "./draft.ts"
import type { ChangedFile } from "./files.ts"

const ROW_PX = 36

interface FileListProps {
  readonly files: ReadonlyArray<ChangedFile>
  readonly current: ChangedFile | undefined
  readonly conflicts: ReadonlyArray<string>
  readonly draft: Draft
  readonly onChoose: (file: ChangedFile) => void
}

/** One stop of Tab's, however many files there are. The arrows, Home and End move within it. */
export const FileList = memo(({ files, current, conflicts, draft, onChoose }: FileListProps): ReactNode => {
  const scroller = useRef<HTMLElement>(null)
  const [movedTo, setMovedTo] = useState<number>()
  const stop = movedTo ?? (current ? files.indexOf(current) : 0)
  const list = useVirtualizer({
    count: files.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    overscan: 4,
    rangeExtractor: (range) =>
      [...new Set([...defaultRangeExtractor(range), Math.min(stop, range.count - 1)])].sort((a, b) => a - b),
  })
  useEffect(() => void (current && list.scrollToIndex(files.indexOf(current))), [current])
  useLayoutEffect(() => {
    if (movedTo !== undefined) scroller.current?.querySelector<HTMLElement>("[tabindex='0']")?.focus()
  }, [movedTo])
  const move = (event: KeyboardEvent): void => {
    const to = { ArrowDown: stop + 1, ArrowUp: stop - 1, Home: 0, End: files.length - 1 }[event.key]
    if (to === undefined) return
    event.preventDefault()
    if (files[to] !== undefined) setMovedTo(to)
  }
  return (
    <nav
      ref={scroller}
      className="file-list"
      aria-label="Changed files"
      onKeyDown={move}
      onBlur={({ currentTarget, relatedTarget }) => currentTarget.contains(relatedTarget) || setMovedTo(undefined)}
    >
      <div style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const file = files[index]
          if (file === undefined) return null
          const [path, name] = [inWrittenOrder(file.path), inWrittenOrder(baseName(file.path))]
          return (
            <button
              key={index}
              type="button"
              title={path}
              tabIndex={index === stop ? 0 : -1}
              aria-current={file === current}
              style={{ top: start, height: ROW_PX }}
              onClick={() => onChoose(file)}
            >
              <span className="clip">
                {name} <span className="muted">{path.slice(0, -name.length - 1)}</span>
              </span>
              {conflicts.includes(file.path) && <CircleAlert size={13} role="img" aria-label="Conflict" />}
              {draft.comments.some((comment) => comment.path === file.path) && (
                <MessageSquare size={13} role="img" aria-label="Has comments" />
              )}
              <DiffStat lines={file.lines} />
            </button>
          )
        })}
      </div>
    </nav>
  )
})

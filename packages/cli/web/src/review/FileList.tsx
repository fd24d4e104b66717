import { useVirtualizer } from "@tanstack/react-virtual"
import { CircleAlert, MessageSquare } from "lucide-react"
import { memo, type ReactNode, useEffect, useRef } from "react"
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

export const FileList = memo(({ files, current, conflicts, draft, onChoose }: FileListProps): ReactNode => {
  const scroller = useRef<HTMLElement>(null)
  const list = useVirtualizer({
    count: files.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    overscan: 4,
  })
  useEffect(() => void (current && list.scrollToIndex(files.indexOf(current))), [current])
  return (
    <nav ref={scroller} className="file-list" aria-label="Changed files">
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

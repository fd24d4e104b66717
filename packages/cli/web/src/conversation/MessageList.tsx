import { ArrowDown, ArrowUpToLine } from "lucide-react"
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react"
import { plural } from "../lib/format.ts"
import { useKeys } from "../lib/useKeys.ts"
import { Button } from "../ui/Button.tsx"
import type { Excerpt } from "./excerpt.ts"
import { MessageItem } from "./MessageItem.tsx"
import type { Reader } from "./reader.ts"
import { keepScroll, type ScrollKeeper } from "./scrollKeeper.ts"
import { find, noteLeaving, type Sought } from "./sought.ts"

/** Asks for more as it nears the view, so that a reader seldom sees it. Tab would never get past it. */
const More = ({ label, onNear }: { readonly label: string; readonly onNear: () => void }): ReactNode => {
  const button = useRef<HTMLButtonElement>(null)
  useEffect(() => {
    const observer = new IntersectionObserver(([entry]) => entry?.isIntersecting && onNear(), {
      root: button.current?.closest(".scroll"),
      rootMargin: "100% 0px",
    })
    if (button.current) observer.observe(button.current)
    return () => observer.disconnect()
  }, [onNear])
  return (
    <button ref={button} type="button" className="more" tabIndex={-1} onClick={onNear}>
      {label}
    </button>
  )
}

interface MessageListProps {
  readonly excerpt: Excerpt
  readonly reader: Reader
  readonly sought: Sought | undefined
  readonly isSending: boolean
  readonly children: ReactNode
}

export const MessageList = ({ excerpt, reader, sought, isSending, children }: MessageListProps): ReactNode => {
  const { messages, earlier, cursor, skippedLines } = excerpt
  const viewport = useRef<HTMLDivElement>(null)
  const keeper = useRef<ScrollKeeper>(null)
  const [atEnd, setAtEnd] = useState(sought === undefined)
  const [atTop, setAtTop] = useState(true)

  useLayoutEffect(() => {
    const onMove = (end: boolean, top: boolean): void => {
      setAtEnd(end)
      setAtTop(top)
    }
    keeper.current = viewport.current && keepScroll(viewport.current, sought && find(viewport.current, sought), onMove)
    return keeper.current?.stop
  }, [reader])
  useLayoutEffect(() => keeper.current?.restore(), [excerpt, children])
  useEffect(() => reader.setAtEnd(atEnd), [reader, atEnd])

  const jumpToEnd = (): void => {
    if (cursor === null) reader.showEnd()
    keeper.current?.toEdge("end")
  }
  const jumpToStart = (): void => {
    if (earlier > 0) reader.showStart()
    keeper.current?.toEdge("start")
  }
  /** The button goes when its edge is reached, and would take the focus with it. */
  const byButton = (jump: () => void) => (): void => {
    viewport.current?.focus({ preventScroll: true })
    jump()
  }
  useEffect(() => void (isSending && jumpToEnd()), [isSending])
  useKeys({ g: jumpToStart, G: jumpToEnd })
  return (
    <div className="transcript">
      <div
        ref={viewport}
        className="scroll"
        data-complete={cursor !== null}
        role="log"
        aria-label="Conversation"
        tabIndex={0}
        onClickCapture={({ currentTarget, target }) => noteLeaving(currentTarget, target)}
      >
        <div className="column">
          {earlier > 0 && (
            <More key={`before ${earlier}`} label={plural(earlier, "earlier message")} onNear={reader.showEarlier} />
          )}
          {earlier === 0 && skippedLines > 0 && (
            <p className="notice">{plural(skippedLines, "line")} of this transcript couldn't be read.</p>
          )}
          {messages.length === 0 && <p className="notice">Nothing has been said yet.</p>}
          {messages.map((message) => (
            <MessageItem key={message.id} message={message} isTarget={message.id === sought?.message} />
          ))}
          {cursor === null ? (
            <More key={`after ${messages.at(-1)?.id}`} label="Later messages" onNear={reader.showLater} />
          ) : (
            children
          )}
        </div>
      </div>
      {(!atTop || earlier > 0) && (
        <Button label="Start" icon={ArrowUpToLine} iconOnly onClick={byButton(jumpToStart)} />
      )}
      {!atEnd && <Button label="Latest" icon={ArrowDown} onClick={byButton(jumpToEnd)} />}
    </div>
  )
}

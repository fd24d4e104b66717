import { ArrowDown } from "lucide-react"
import { type ReactNode, useLayoutEffect, useRef, useState } from "react"
import { Button } from "./Button.tsx"

interface ClippedProps {
  /** Gives it a greatest height. */
  readonly className: string
  readonly label: string
  readonly children: ReactNode
}

const goesOn = (box: HTMLElement | null): boolean =>
  box !== null && box.scrollHeight - box.scrollTop - box.clientHeight > 2

/** A box that scrolls, and says so while there is more below: a phone draws no scroll bar. */
export const Clipped = ({ className, label, children }: ClippedProps): ReactNode => {
  const box = useRef<HTMLDivElement>(null)
  const [hasMore, setHasMore] = useState(false)
  const [scrolls, setScrolls] = useState(false)
  const measure = (): void => {
    const { scrollHeight = 0, clientHeight = 0 } = box.current ?? {}
    setScrolls(scrollHeight - clientHeight > 2)
    setHasMore(goesOn(box.current))
  }
  const showMore = (): void => {
    box.current?.scrollBy({ top: box.current.clientHeight * 0.7 })
    // At the end the button goes, and would take the focus with it.
    if (!goesOn(box.current)) box.current?.focus({ preventScroll: true })
  }
  useLayoutEffect(() => {
    const sizes = new ResizeObserver(measure)
    for (const element of box.current ? [box.current, ...box.current.children] : []) sizes.observe(element)
    return () => sizes.disconnect()
  }, [])
  return (
    <div className="clipped" data-more={hasMore}>
      <div
        ref={box}
        className={className}
        role="group"
        aria-label={label}
        tabIndex={scrolls ? 0 : undefined}
        onScroll={measure}
      >
        <div>{children}</div>
      </div>
      {hasMore && <Button label="More below" icon={ArrowDown} onClick={showMore} />}
    </div>
  )
}

import { messagesIn } from "./sought.ts"

/** Closer to the end than this, the reader is following it. */
const END_SLACK_PX = 24

export type Edge = "start" | "end"

export interface ScrollKeeper {
  /** Puts the reader's place back after the content has changed. */
  readonly restore: () => void
  /** Holds that edge from now on. */
  readonly toEdge: (edge: Edge) => void
  readonly stop: () => void
}

interface Place {
  readonly anchor: Element | Range
  readonly top: number
}

/**
 * Holds the reader's place while messages come, go and change size: the end if they are there, or else the first
 * message in view. Browsers' own anchoring does neither at the very top, and Safari has none.
 * What was `sought` is the place until they move, however the rest grows around it.
 */
export const keepScroll = (
  viewport: HTMLElement,
  sought: Element | Range | undefined,
  onMove: (atEnd: boolean, atTop: boolean) => void,
): ScrollKeeper => {
  const topOf = (anchor: Place["anchor"]): number =>
    anchor.getBoundingClientRect().top - viewport.getBoundingClientRect().top
  let place: Place | Edge = sought ? { anchor: sought, top: viewport.clientHeight / 4 } : "end"
  let [settled, height] = [viewport.scrollTop, viewport.clientHeight]

  const firstInView = (): Place | "end" => {
    const anchor = messagesIn(viewport).find((one) => topOf(one) + one.clientHeight > 0)
    return anchor ? { anchor, top: topOf(anchor) } : "end"
  }

  const isAtEnd = (): boolean =>
    viewport.dataset.complete === "true" && viewport.scrollHeight - viewport.clientHeight - settled < END_SLACK_PX

  const restore = (): void => {
    // The browser tells of a scroll only at the next frame, so one may have happened unseen.
    const furthest = viewport.scrollHeight - viewport.clientHeight
    // A view that grows is scrolled back by the browser, and not by the reader.
    const isOwn = viewport.scrollTop < furthest - 1 && viewport.clientHeight === height
    const unseen = isOwn ? viewport.scrollTop - settled : 0
    height = viewport.clientHeight
    if (place === "end" && unseen < -END_SLACK_PX) return moved()
    if (place === "start" && unseen > 0) return moved()
    if (place === "start" || place === "end") viewport.scrollTop = place === "end" ? furthest : 0
    else if (place.anchor.getClientRects().length > 0) {
      place = { anchor: place.anchor, top: place.top - unseen }
      const shift = topOf(place.anchor) - place.top
      if (Math.abs(shift) >= 1) viewport.scrollTop += shift
    }
    settled = viewport.scrollTop
    const isSought = typeof place === "object" && place.anchor === sought
    if (isAtEnd() && !isSought) place = "end"
    onMove(place === "end" || isAtEnd(), settled === 0)
  }

  const moved = (): void => {
    if (viewport.scrollTop === settled) return
    if (viewport.clientHeight !== height) return restore()
    settled = viewport.scrollTop
    place = isAtEnd() ? "end" : firstInView()
    onMove(place === "end", settled === 0)
  }

  /** What a reader unfolds opens downwards, and stays where they clicked. */
  const unfolding = ({ target: clicked }: Event): void => {
    if (clicked instanceof Element && clicked.closest("summary")) place = firstInView()
  }

  const listeners = new AbortController()
  viewport.addEventListener("scroll", moved, { passive: true, signal: listeners.signal })
  viewport.addEventListener("click", unfolding, { signal: listeners.signal })
  const sizes = new ResizeObserver(restore)
  for (const element of [viewport, ...viewport.children]) sizes.observe(element)

  return {
    restore,
    toEdge: (edge) => {
      place = edge
      settled = viewport.scrollTop
      restore()
    },
    stop: () => {
      listeners.abort()
      sizes.disconnect()
    },
  }
}

import { Option, Schema } from "effect"
import { type ReactNode, useLayoutEffect, useRef } from "react"

/** Kept in the browser's history, so that Back finds it. `row` is the one that was opened. */
const Place = Schema.Struct({ limit: Schema.Number, top: Schema.Number, row: Schema.Number })
const keptPlace = (): typeof Place.Type | undefined =>
  Option.getOrUndefined(Schema.decodeUnknownOption(Place)(history.state))

/** How many rows the list had when the reader left it. */
export const keptLimit = (): number | undefined => keptPlace()?.limit

/** A list of rows to which Back returns as it was left: as long, scrolled as far, and with the keyboard on the same row. */
export const LongList = ({ limit, children }: { readonly limit: number; readonly children: ReactNode }): ReactNode => {
  const list = useRef<HTMLDivElement>(null)
  const links = (): Array<HTMLElement> => [...(list.current?.querySelectorAll<HTMLElement>(".row-link") ?? [])]
  useLayoutEffect(() => {
    const { top = 0, row = -1 } = keptPlace() ?? {}
    list.current?.scrollTo({ top })
    links()[row]?.focus({ preventScroll: true })
  }, [])
  const keep = (chosen: EventTarget | null): void =>
    history.replaceState(
      {
        limit,
        top: list.current?.scrollTop,
        row: links().findIndex((link) => chosen instanceof Node && link.contains(chosen)),
      },
      "",
    )
  return (
    <div
      ref={list}
      className="scroll"
      onClickCapture={({ target }) => keep(target)}
      onScrollEnd={() => keep(document.activeElement)}
    >
      {children}
    </div>
  )
}

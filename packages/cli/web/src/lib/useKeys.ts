import { useEffect, useEffectEvent } from "react"

const isTyping = ({ target }: KeyboardEvent): boolean =>
  target instanceof HTMLElement && target.matches("input:not([type=checkbox]), textarea, select")

/** Single-key shortcuts, which rest while a field or a dialog has the keyboard. `first` overrides the page's own. */
export const useKeys = (actions: Readonly<Record<string, (() => void) | undefined>>, { first = false } = {}): void => {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return
    if (isTyping(event) || document.querySelector("dialog[open]") !== null) return
    const action = actions[event.key]
    if (action === undefined) return
    event.preventDefault()
    action()
  })
  useEffect(() => {
    addEventListener("keydown", onKey, first)
    return () => removeEventListener("keydown", onKey, first)
  }, [first])
}

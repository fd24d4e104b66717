/** A click on a row's button can take the row away. The second half of a double click would land on the next one. */
export const ignoreDoubleClicks = (): void =>
  addEventListener(
    "click",
    (event) => {
      const { detail, target } = event
      if (detail < 2 || !(target instanceof Element) || !target.closest(":is(.row, li, .toast) :is(a, button)")) return
      event.preventDefault()
      event.stopPropagation()
    },
    true,
  )

import type { Locator, Page } from "playwright-core"
import { eventually } from "../support/index.ts"

/** For the way round through the browser's own bar, and for boxes that it stops at because they scroll. */
const SPARE_STOPS = 4

interface TabWalk {
  /** How many controls have yet to pass. */
  readonly left: () => number
  /** Puts the focus and the scrolling back, and gives the faults. */
  readonly end: () => Array<string>
}

/** Runs in the page. The page is live, so only controls that stay are judged, and a missed one gets a second lap. */
function startTabWalk(): TabWalk {
  // Their tests reach these by other keys: a diff's lines, its files, and the messages that scrolling loads.
  const byOtherKeys = ".line-number, .file-list [aria-current=false], [role=log] > * > .more"
  const root = document.querySelector("dialog[open]") ?? document.body
  const all = [...root.querySelectorAll<HTMLElement>("*")]
  const looksClickable = (one: Element | null): boolean => one !== null && getComputedStyle(one).cursor === "pointer"
  const isControl = (one: HTMLElement): boolean =>
    (one.matches("a[href], button, input, select, textarea, summary, [tabindex='0']") ||
      (looksClickable(one) && !looksClickable(one.parentElement))) &&
    one.checkVisibility({ visibilityProperty: true }) &&
    getComputedStyle(one).pointerEvents !== "none" &&
    !one.matches(`:disabled, ${byOtherKeys}`)

  const faultOf = (one: HTMLElement): string | undefined => {
    const isTyped = one.matches("textarea, input:not([type=checkbox])")
    const row = one.matches(".row-link") ? one.closest(".row") : null
    const isMarked = row ? getComputedStyle(row).boxShadow !== "none" : getComputedStyle(one).outlineStyle !== "none"
    if (!isTyped && !isMarked) return "nothing marks its focus"
    const { left, top, width, height } = one.getClientRects()[0] ?? new DOMRect()
    // A notice passes, and can be hidden.
    const isSeenAt = (x: number, y: number): boolean =>
      one.contains(
        document
          .elementsFromPoint(left + width * x, top + height * y)
          .find((above) => one.closest(".toasts") !== null || above.closest(".toasts") === null) ?? null,
      )
    const parts = [0.5, 0.1, 0.9]
    return parts.some((x) => parts.some((y) => isSeenAt(x, y))) ? undefined : "it is out of sight when it has the focus"
  }

  const faults = new Map(all.filter(isControl).map((one) => [one, "Tab doesn't reach it"]))
  const scrolled = all.filter((one) => one.scrollHeight > one.clientHeight).map((one) => [one, one.scrollTop] as const)
  const focused = document.activeElement
  const judge = (): void => {
    const one = document.activeElement
    if (!(one instanceof HTMLElement) || !faults.has(one)) return
    const fault = faultOf(one)
    if (fault === undefined) faults.delete(one)
    else faults.set(one, fault)
  }
  addEventListener("keydown", judge, true)
  return {
    left: () => faults.size,
    end: () => {
      removeEventListener("keydown", judge, true)
      const left = [...faults].filter(([one]) => isControl(one))
      if (document.activeElement instanceof HTMLElement) document.activeElement.blur()
      if (focused instanceof HTMLElement) focused.focus({ preventScroll: true })
      for (const [one, top] of scrolled) one.scrollTop = top
      return left.map(([one, fault]) => `${fault}: ${one.outerHTML.slice(0, 160)}`)
    },
  }
}

/** Presses Tab round the view or its open dialog. Gives each control that this doesn't reach, show and mark. */
export async function tabFaults(page: Page): Promise<Array<string>> {
  const walk = await page.evaluateHandle(startTabWalk)
  const left = () => walk.evaluate(({ left }) => left())
  const stops = (await left()) + SPARE_STOPS
  for (let lap = 0; lap < 2 && (await left()) > 0; lap++) {
    await Promise.all(Array.from({ length: stops }, () => page.keyboard.down("Tab")))
    await page.keyboard.up("Tab")
  }
  return walk.evaluate(({ end }) => end())
}

export const hasFocus = (control: Locator): Promise<boolean> => control.evaluate((one) => one.matches(":focus"))

/** Works a control by keyboard alone, once it is enabled and a stop of Tab's. */
export async function press(control: Locator, key = "Enter"): Promise<void> {
  await eventually(() => control.evaluate((one) => one.tabIndex === 0 && !one.matches(":disabled")))
  await control.press(key)
}

import { makeSavedStore } from "../lib/store.ts"

/** `light`, `dark`, or null for the system's choice. */
export const theme = makeSavedStore("muster.theme")

export const cycleTheme = (): void =>
  theme.set(theme.get() === null ? "light" : theme.get() === "light" ? "dark" : null)

export const followTheme = (): void => {
  const apply = (): void => void (document.documentElement.style.colorScheme = theme.get() ?? "")
  apply()
  theme.subscribe(apply)
}

import type { ReactNode } from "react"
import { makeStore } from "../lib/store.ts"

/** The open dialog. It lives above the views, so it stays when the row that opened it moves or goes. */
export const overlay = makeStore<ReactNode>(null)

export const closeOverlay = (): void => overlay.set(null)

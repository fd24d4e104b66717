import type { Notice } from "@muster/contracts"
import { makeStore } from "../lib/store.ts"

/** A way on, as a button. */
export interface Remedy {
  readonly label: string
  /** The option that it stands for. It is then offered only in place of advice that has that option. */
  readonly option?: string
  readonly run: () => void
}

interface Toast extends Notice {
  readonly remedies: ReadonlyArray<Remedy>
}

const SHOWN_MS = 10_000
/** Time to read, decide, and get there by keyboard. */
const OFFERED_MS = 30_000

export const toasts = makeStore<ReadonlyArray<Toast>>([])

export const hide = (one: Toast): void => toasts.set(toasts.get().filter((other) => other !== one))

/** Says something that belongs to no place on the page, with what can be done about it. */
export const offer = (said: string | Notice, ...remedies: ReadonlyArray<Remedy>): void => {
  const { message, advice = [] } = typeof said === "string" ? { message: said } : said
  const added = { message, advice, remedies }
  toasts.set([...toasts.get().filter((other) => other.message !== message), added])
  setTimeout(hide, remedies.length + advice.length > 0 ? OFFERED_MS : SHOWN_MS, added)
}

export const toast = (said: string | Notice): void => offer(said)

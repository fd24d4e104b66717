import type { ReactNode } from "react"
import { clockTime, duration } from "../lib/format.ts"
import { makeStore, useStore } from "../lib/store.ts"

const TICK_MS = 15_000
const now = makeStore(Date.now())
setInterval(() => now.set(Date.now()), TICK_MS)

/** How long ago, kept current. */
export const Age = ({ since }: { readonly since: string }): ReactNode => (
  <time className="age" dateTime={since} title={clockTime(since)}>
    {duration(useStore(now) - Date.parse(since))}
  </time>
)

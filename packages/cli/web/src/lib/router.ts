import { useMemo } from "react"
import { makeStore, useStore } from "./store.ts"

const here = (): string => location.pathname + location.search
const address = makeStore(here())
addEventListener("popstate", () => address.set(here()))

export const navigate = (to: string, { replace = false } = {}): void => {
  if (replace || to === here()) history.replaceState(null, "", to)
  else history.pushState(null, "", to)
  address.set(here())
}

export interface Route {
  readonly segments: ReadonlyArray<string>
  readonly query: URLSearchParams
}

/** Unlike `decodeURIComponent`, this takes an address that was cut short or mistyped. */
const decode = (segment: string): string => new URLSearchParams(`=${segment}`).get("") ?? segment

export const useRoute = (): Route => {
  const current = useStore(address)
  return useMemo(() => {
    const url = new URL(location.origin + current)
    return { segments: url.pathname.split("/").filter(Boolean).map(decode), query: url.searchParams }
  }, [current])
}

const withQuery = (path: string, query: Record<string, string | undefined>): string => {
  const search = new URLSearchParams(Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : [])))
  return search.size === 0 ? path : `${path}?${search}`
}

/** The address of each view. */
export const paths = {
  fleet: "/",
  backlog: (tab?: string, days?: string): string => withQuery(`/backlog${tab ? `/${tab}` : ""}`, { days }),
  task: (id: string, tab?: string): string => `/tasks/${encodeURIComponent(id)}${tab ? `/${tab}` : ""}`,
  devices: "/devices",
  worker: (id: string, tab?: string): string => `/workers/${encodeURIComponent(id)}${tab ? `/${tab}` : ""}`,
  session: (id: string, message?: string, match?: string): string =>
    withQuery(`/sessions/${encodeURIComponent(id)}`, { message, match }),
  pane: (terminalId: string): string => `/panes/${encodeURIComponent(terminalId)}`,
  projects: (path?: string): string => withQuery("/projects", { path }),
  search: (q?: string): string => withQuery("/search", { q }),
  usage: (by?: string, days?: string): string => withQuery("/usage", { by, days }),
}

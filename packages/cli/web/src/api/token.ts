import { makeSavedStore } from "../lib/store.ts"
import { toast } from "../live/toasts.ts"

/** In local storage, which belongs to this port alone. A cookie would go to every server on localhost. */
export const token = makeSavedStore("muster.token")

/** A token that the page has already gives way only to one that the server takes. */
const tryToken = async (offered: string): Promise<void> => {
  if (token.get() === null || token.get() === offered) return token.set(offered)
  try {
    const { status } = await fetch("/api/agents", { headers: { authorization: `Bearer ${offered}` } })
    if (status === 401) toast("The key in that link is wrong, so this page keeps its own.")
    else token.set(offered)
  } catch {
    toast("The key in that link can't be checked without the server. Open the link again once that runs.")
  }
}

/** Moves the token from the link's fragment, which no request carries, out of the address bar. */
export const takeTokenFromLink = (): void => {
  const take = (): void => {
    const [, offered] = /^#token=([\w-]+)$/.exec(location.hash) ?? []
    if (offered === undefined) return
    void tryToken(offered)
    history.replaceState(null, "", location.pathname + location.search)
  }
  take()
  addEventListener("hashchange", take)
}

export const authorization = (): string => `Bearer ${token.get() ?? ""}`

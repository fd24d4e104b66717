import { makeSavedStore } from "../lib/store.ts"

/** In local storage, which belongs to this port alone. A cookie would go to every server on localhost. */
export const token = makeSavedStore("muster.token")

/** Moves the token from the link's fragment, which no request carries, out of the address bar. */
export const takeTokenFromLink = (): void => {
  const take = (): void => {
    const [, offered] = /^#token=([\w-]+)$/.exec(location.hash) ?? []
    if (offered === undefined) return
    token.set(offered)
    history.replaceState(null, "", location.pathname + location.search)
  }
  take()
  addEventListener("hashchange", take)
}

export const authorization = (): string => `Bearer ${token.get() ?? ""}`

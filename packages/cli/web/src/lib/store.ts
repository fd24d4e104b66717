import { useSyncExternalStore } from "react"

/** A value outside React that components can follow. */
export interface Store<A> {
  readonly get: () => A
  readonly set: (value: A) => void
  readonly subscribe: (listener: () => void) => () => void
}

export const makeStore = <A>(initial: A): Store<A> => {
  let current = initial
  const listeners = new Set<() => void>()
  return {
    get: () => current,
    set: (value) => {
      current = value
      listeners.forEach((listener) => listener())
    },
    subscribe: (listener) => {
      listeners.add(listener)
      return () => void listeners.delete(listener)
    },
  }
}

/** A store that outlasts a reload, and is the same in every tab. */
export const makeSavedStore = (key: string): Store<string | null> => {
  const store = makeStore(localStorage.getItem(key))
  addEventListener("storage", (event) => event.key === key && store.set(event.newValue))
  return {
    ...store,
    set: (value) => {
      store.set(value)
      try {
        if (value === null) localStorage.removeItem(key)
        else localStorage.setItem(key, value)
      } catch (error) {
        console.warn(`${key} lasts only until a reload.`, error)
      }
    },
  }
}

export const useStore = <A>(store: Store<A>): A => useSyncExternalStore(store.subscribe, store.get)

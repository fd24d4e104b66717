import { makeStore, useStore } from "../lib/store.ts"

/** What is typed into a dialog, by a key of the dialog's. It outlasts Esc, until it has been sent. */
export const makeKept = <A>(): ((key: string) => readonly [A | undefined, (value: A | undefined) => void]) => {
  const all = makeStore<ReadonlyMap<string, A | undefined>>(new Map())
  return (key) => [useStore(all).get(key), (value) => all.set(new Map(all.get()).set(key, value))]
}

import { LineComment } from "@muster/contracts"
import { Option, Schema } from "effect"
import { useMemo } from "react"
import { makeSavedStore, type Store, useStore } from "../lib/store.ts"

/** `key` is new after each change, so that sending the same review twice delivers it once. */
const Saved = Schema.Struct({ key: Schema.String, summary: Schema.String, comments: Schema.Array(LineComment) })
type Saved = typeof Saved.Type

const NOTHING: Saved = { key: "", summary: "", comments: [] }
const decode = Schema.decodeUnknownOption(Schema.parseJson(Saved))
const read = (text: string | null): Saved => Option.getOrElse(decode(text), () => NOTHING)

const stores = new Map<string, Store<string | null>>()
const storeOf = (workerId: string): Store<string | null> => {
  const store = stores.get(workerId) ?? makeSavedStore(`muster.review.${workerId}`)
  stores.set(workerId, store)
  return store
}

export type Place = Omit<LineComment, "text">

/** A comment stays on its line only while that reads the same. It is sent in either case. */
export const isSamePlace = (a: Place, b: Place): boolean =>
  a.line === b.line && a.path === b.path && a.isRemoved === b.isRemoved && a.quote === b.quote

/** A review that is not sent yet. It outlasts a reload. */
export interface Draft extends Saved {
  /** Null removes the comment. */
  readonly write: (place: Place, text: string | null) => void
  readonly summarize: (summary: string) => void
  /** Forgets what this draft holds, and keeps whatever was written since. */
  readonly wasSent: () => void
}

export const useDraft = (workerId: string): Draft => {
  const store = storeOf(workerId)
  const text = useStore(store)
  return useMemo(() => {
    const saved = read(text)
    const change = (edit: (last: Saved) => Partial<Saved>): void => {
      const last = read(store.get())
      const next = { ...last, ...edit(last), key: crypto.randomUUID() }
      store.set(next.comments.length === 0 && next.summary === "" ? null : JSON.stringify(next))
    }
    const isSent = (comment: LineComment): boolean =>
      saved.comments.some((sent) => isSamePlace(sent, comment) && sent.text === comment.text)
    return {
      ...saved,
      write: (place, text) =>
        change(({ comments }) => ({
          comments: comments
            .filter((other) => !isSamePlace(other, place))
            .concat(text === null ? [] : { ...place, text }),
        })),
      summarize: (summary) => change(() => ({ summary })),
      wasSent: () =>
        change(({ comments, summary }) => ({
          comments: comments.filter((comment) => !isSent(comment)),
          summary: summary === saved.summary ? "" : summary,
        })),
    }
  }, [store, text])
}

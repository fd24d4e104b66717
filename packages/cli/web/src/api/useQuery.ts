import { type Duration, Effect, Either, Schedule } from "effect"
import { useEffect, useEffectEvent, useState } from "react"
import { useStore } from "../lib/store.ts"
import { connections } from "../live/state.ts"
import { outcomeOf, type Request } from "./client.ts"

export interface Query<A> {
  readonly value: A | undefined
  readonly error: string | undefined
  readonly reload: () => void
}

interface QueryOptions {
  /** Ask again when this changes. The last answer stays meanwhile. */
  readonly version?: unknown
  /** Ask again this often, while the tab can be seen. */
  readonly every?: Duration.DurationInput
}

interface Answer<A> {
  readonly key: string
  readonly value?: A
  readonly error?: string
}

/** Asks for what `key` names, and again after each reconnection. An answer for another key is never shown. */
export const useQuery = <A>(key: string, request: () => Request<A>, options: QueryOptions = {}): Query<A> => {
  const [answer, setAnswer] = useState<Answer<A>>({ key })
  const [reloads, setReloads] = useState(0)
  const connection = useStore(connections)

  const start = useEffectEvent(() => {
    const ask = Effect.map(
      outcomeOf(request()),
      Either.match({
        onRight: (value) => setAnswer({ key, value }),
        onLeft: ({ message: error }) => setAnswer((last) => (last.key === key ? { ...last, error } : { key, error })),
      }),
    )
    const whileVisible = Effect.when(ask, () => !document.hidden)
    const { every } = options
    return Effect.runCallback(every ? Effect.zipRight(ask, Effect.schedule(whileVisible, Schedule.spaced(every))) : ask)
  })
  useEffect(() => {
    const cancel = start()
    return () => cancel()
  }, [key, options.version, reloads, connection])

  const current = answer.key === key ? answer : undefined
  return { value: current?.value, error: current?.error, reload: () => setReloads((count) => count + 1) }
}

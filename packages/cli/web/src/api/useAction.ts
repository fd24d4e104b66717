import { Either } from "effect"
import { useState } from "react"
import { call, type Request } from "./client.ts"

export interface Action {
  readonly pending: boolean
  /** Why the last try failed. */
  readonly error: string | undefined
  readonly run: <A>(request: Request<A>, onDone?: (value: A) => void) => void
}

/** Something that a person asks for. It runs to its end even if they leave the view. */
export const useAction = (onError?: (message: string) => void): Action => {
  const [state, setState] = useState<{ pending: boolean; error?: string }>({ pending: false })
  return {
    pending: state.pending,
    error: state.error,
    run: async (request, onDone) => {
      setState({ pending: true })
      const outcome = await call(request)
      setState({ pending: false, error: Either.isLeft(outcome) ? outcome.left : undefined })
      if (Either.isRight(outcome)) onDone?.(outcome.right)
      else onError?.(outcome.left)
    },
  }
}

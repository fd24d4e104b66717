import type { Notice } from "@muster/contracts"
import { Either } from "effect"
import { useEffect, useRef, useState } from "react"
import { toast } from "../live/toasts.ts"
import { call, type Request } from "./client.ts"

export interface Action {
  readonly pending: boolean
  /** Why the last try failed. */
  readonly error: Notice | undefined
  /** `isShown`: what asked for it is still on the page. */
  readonly run: <A>(request: Request<A>, onDone?: (value: A, isShown: boolean) => void) => void
}

/** Something that a person asks for. It runs to its end even if they leave the view, and a failure still reaches them. */
export const useAction = (onError?: (error: Notice) => void): Action => {
  const [state, setState] = useState<{ pending: boolean; error?: Notice }>({ pending: false })
  const isShown = useRef(false)
  useEffect(() => {
    isShown.current = true
    return () => void (isShown.current = false)
  }, [])
  return {
    pending: state.pending,
    error: state.error,
    run: async (request, onDone) => {
      setState({ pending: true })
      const outcome = await call(request)
      setState({ pending: false, error: Either.isLeft(outcome) ? outcome.left : undefined })
      if (Either.isRight(outcome)) onDone?.(outcome.right, isShown.current)
      else if (onError) onError(outcome.left)
      else if (!isShown.current) toast(outcome.left)
    },
  }
}

import { type ReactNode, useEffect, useRef, useState } from "react"
import type { Action } from "../api/useAction.ts"
import type { Remedy } from "../live/toasts.ts"
import { closeOverlay } from "../shell/overlay.ts"
import { Button, type ButtonProps } from "./Button.tsx"
import { Problem } from "./Problem.tsx"

interface DialogProps {
  readonly title: string
  /** The button that submits it. */
  readonly submit?: ButtonProps
  readonly onSubmit?: () => void
  /** Its request. Nothing can take that back once it is under way. */
  readonly action?: Action
  readonly remedies?: ReadonlyArray<Remedy>
  readonly children: ReactNode
}

/** A modal form. Its `data-autofocus` field, or else its button, gets the keyboard, and what opened it gets it back. */
export const Dialog = ({ title, submit, onSubmit, action, remedies, children }: DialogProps): ReactNode => {
  const { pending, error } = action ?? {}
  const dialog = useRef<HTMLDialogElement>(null)
  const [opener] = useState(document.activeElement)
  useEffect(() => {
    dialog.current?.showModal()
    dialog.current?.querySelector<HTMLElement>("[data-autofocus], [type=submit]")?.focus()
    // A browser does this for a dialog that is closed, but not for one that is removed.
    return () => {
      if (document.activeElement === document.body && opener instanceof HTMLElement)
        opener.focus({ preventScroll: true })
    }
  }, [])
  useEffect(() => void dialog.current?.querySelector(".problem")?.scrollIntoView({ block: "nearest" }), [error])
  return (
    <dialog ref={dialog} className="dialog" aria-label={title} onClose={closeOverlay}>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          if (!pending && !submit?.disabled) onSubmit?.()
        }}
        onKeyDown={(event) => {
          if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) event.currentTarget.requestSubmit()
        }}
      >
        <h2>{title}</h2>
        {children}
        {error && <Problem {...error} remedies={remedies} />}
        <footer>
          <Button
            label={pending ? "Continue in the background" : submit ? "Cancel" : "Done"}
            onClick={() => dialog.current?.close()}
          />
          {submit && <Button type="submit" tone="primary" pending={pending} {...submit} />}
        </footer>
      </form>
    </dialog>
  )
}

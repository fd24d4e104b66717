import type { Notice } from "@muster/contracts"
import { type ReactNode, useEffect, useRef, useState } from "react"
import { Button } from "./Button.tsx"
import { Problem } from "./Problem.tsx"
import type { Remedy } from "./Remedies.tsx"

interface DialogProps {
  readonly title: string
  readonly onClose: () => void
  readonly onSubmit?: () => void
  /** The button that submits it. */
  readonly action?: ReactNode
  /** Its request is under way, which nothing can take back. */
  readonly pending?: boolean
  readonly error?: Notice
  readonly remedies?: ReadonlyArray<Remedy>
  readonly children: ReactNode
}

/** A modal form. The field marked `data-autofocus` gets the keyboard, and what opened it gets it back. */
export const Dialog = ({
  title,
  onClose,
  onSubmit,
  action,
  pending,
  error,
  remedies,
  children,
}: DialogProps): ReactNode => {
  const dialog = useRef<HTMLDialogElement>(null)
  const [opener] = useState(document.activeElement)
  useEffect(() => {
    dialog.current?.showModal()
    dialog.current?.querySelector<HTMLElement>("[data-autofocus]")?.focus()
    // A browser does this for a dialog that is closed, but not for one that is removed.
    return () => {
      if (document.activeElement === document.body && opener instanceof HTMLElement)
        opener.focus({ preventScroll: true })
    }
  }, [])
  useEffect(() => void dialog.current?.querySelector(".problem")?.scrollIntoView({ block: "nearest" }), [error])
  return (
    <dialog ref={dialog} className="dialog" aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          if (!pending) onSubmit?.()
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
            label={pending ? "Continue in the background" : action ? "Cancel" : "Done"}
            onClick={() => dialog.current?.close()}
          />
          {action}
        </footer>
      </form>
    </dialog>
  )
}

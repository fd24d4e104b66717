import { X } from "lucide-react"
import type { ReactNode } from "react"
import { makeStore, useStore } from "../lib/store.ts"
import { Button } from "./Button.tsx"
import { Sentence } from "./Problem.tsx"
import { Remedies, type Remedy } from "./Remedies.tsx"

interface Toast {
  readonly text: string
  readonly remedies: ReadonlyArray<Remedy>
}

const SHOWN_MS = 10_000
/** Time to read, decide, and get there by keyboard. */
const OFFERED_MS = 30_000
const shown = makeStore<ReadonlyArray<Toast>>([])

const remove = (one: Toast): void => shown.set(shown.get().filter((other) => other !== one))

/** Says something that belongs to no place on the page, with what can be done about it. */
export const offer = (text: string, ...remedies: ReadonlyArray<Remedy>): void => {
  const added = { text, remedies }
  shown.set([...shown.get().filter((other) => other.text !== text), added])
  setTimeout(remove, remedies.length > 0 ? OFFERED_MS : SHOWN_MS, added)
}

export const toast = (text: string): void => offer(text)

export const Toasts = (): ReactNode => (
  <div className="toasts" aria-live="polite">
    {useStore(shown).map((one) => (
      <div key={one.text} className="toast">
        <p>
          <Sentence text={one.text} />
          <Remedies message={one.text} remedies={one.remedies} onChosen={() => remove(one)} />
        </p>
        <Button label="Hide" icon={X} iconOnly tone="quiet" onClick={() => remove(one)} />
      </div>
    ))}
  </div>
)

import { X } from "lucide-react"
import type { ReactNode } from "react"
import { makeStore, useStore } from "../lib/store.ts"
import { Button } from "./Button.tsx"
import { Sentence } from "./Problem.tsx"

const SHOWN_MS = 10_000
const shown = makeStore<ReadonlyArray<string>>([])

const remove = (text: string): void => shown.set(shown.get().filter((other) => other !== text))

/** Says something that belongs to no place on the page. */
export const toast = (text: string): void => {
  if (shown.get().includes(text)) return
  shown.set([...shown.get(), text])
  setTimeout(remove, SHOWN_MS, text)
}

export const Toasts = (): ReactNode => (
  <div className="toasts" aria-live="polite">
    {useStore(shown).map((text) => (
      <div key={text} className="toast">
        <p>
          <Sentence text={text} />
        </p>
        <Button label="Hide" icon={X} iconOnly tone="quiet" onClick={() => remove(text)} />
      </div>
    ))}
  </div>
)

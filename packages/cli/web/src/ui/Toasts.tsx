import { X } from "lucide-react"
import type { ReactNode } from "react"
import { useStore } from "../lib/store.ts"
import { hide, toasts } from "../live/toasts.ts"
import { Button } from "./Button.tsx"
import { Remedies } from "./Remedies.tsx"
import { Sentence } from "./Sentence.tsx"

export const Toasts = (): ReactNode => (
  <div className="toasts" aria-live="polite">
    {useStore(toasts).map((one) => (
      <div key={one.message} className="toast">
        <p>
          <Sentence text={one.message} />
          <Remedies advice={one.advice} remedies={one.remedies} onChosen={() => hide(one)} />
        </p>
        <Button label="Hide" icon={X} iconOnly tone="quiet" onClick={() => hide(one)} />
      </div>
    ))}
  </div>
)

import type { ReactNode } from "react"
import { Button } from "./Button.tsx"

/** A way on from what a message says. */
export interface Remedy {
  readonly label: string
  /** The flag that it stands in for. It is then offered only with a message that advises that flag. */
  readonly flag?: string
  readonly run: () => void
}

interface RemediesProps {
  readonly message: string
  readonly remedies: ReadonlyArray<Remedy>
  readonly onChosen?: () => void
}

export const Remedies = ({ message, remedies, onChosen }: RemediesProps): ReactNode => {
  const advised = new Set(message.match(/(?<= )--[a-z-]+/g))
  const offered = remedies.filter(({ flag }) => flag === undefined || advised.has(flag))
  if (offered.length === 0) return null
  return (
    <span className="remedies">
      {offered.map(({ label, run }) => (
        <Button
          key={label}
          label={label}
          onClick={() => {
            onChosen?.()
            run()
          }}
        />
      ))}
    </span>
  )
}

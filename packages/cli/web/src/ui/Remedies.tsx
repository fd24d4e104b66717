import { type Advice, adviceInWords } from "@muster/contracts"
import type { ReactNode } from "react"
import type { Remedy } from "../live/toasts.ts"
import { remedyFor } from "../shell/advice.ts"
import { Button } from "./Button.tsx"
import { Sentence } from "./Sentence.tsx"

interface RemediesProps {
  readonly advice: ReadonlyArray<Advice> | undefined
  /** Those that only this view can offer. */
  readonly remedies?: ReadonlyArray<Remedy>
  readonly onChosen?: () => void
}

/** Advice as buttons. What the page can't do is given as a command. */
export const Remedies = ({ advice = [], remedies = [], onChosen }: RemediesProps): ReactNode => {
  const ways = advice.map(
    (one) => remedies.find(({ option }) => option !== undefined && option in (one.options ?? {})) ?? remedyFor(one),
  )
  const commands = advice.filter(({ action }, at) => action !== undefined && ways[at] === undefined)
  const all = [...ways.flatMap((way) => way ?? []), ...remedies.filter(({ option }) => option === undefined)]
  const offered = [...new Map(all.map(({ label, run }) => [label, run]))]
  return (
    <>
      {commands.length > 0 && <Sentence text={` ${adviceInWords(commands)}`} />}
      {offered.length > 0 && (
        <span className="remedies">
          {offered.map(([label, run]) => (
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
      )}
    </>
  )
}

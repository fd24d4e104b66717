import type { AnswerAs, WaitingFor } from "@muster/contracts"
import { type FormEvent, type ReactNode, useState } from "react"
import { Button } from "../ui/Button.tsx"
import { Check } from "../ui/fields.tsx"

export interface Answer {
  readonly text: string
  readonly as: AnswerAs
  readonly and?: string
}

interface AnswersProps {
  readonly request: WaitingFor
  readonly onAnswer: (answer: Answer) => void
}

/** A question's controls. An option goes by its number and typed words as words, whatever either says. */
export const Answers = ({ request: { options = [], multiple, takesWords }, onAnswer }: AnswersProps): ReactNode => {
  const [words, setWords] = useState("")
  const [ticked, setTicked] = useState<ReadonlyArray<number>>([])
  const typed = words.trim() === "" ? undefined : words
  const choose = (indexes: ReadonlyArray<number>, and?: string): void =>
    onAnswer({ text: indexes.map((at) => at + 1).join(), as: "number", and })
  const submit = (event: FormEvent): void => {
    event.preventDefault()
    if (ticked.length > 0) choose(ticked, typed)
    else if (typed !== undefined) onAnswer({ text: typed, as: "words" })
  }
  return (
    <form className="answers" onSubmit={submit}>
      {options.map((option, at) =>
        multiple ? (
          <Check
            key={at}
            label={option}
            checked={ticked.includes(at)}
            onChange={(on) => setTicked(on ? [...ticked, at] : ticked.filter((other) => other !== at))}
          />
        ) : (
          <Button key={at} label={option} onClick={() => choose([at])} />
        ),
      )}
      {takesWords && (
        <input
          aria-label="Your own answer"
          placeholder={multiple ? "Your own words" : "Or your own words"}
          value={words}
          onChange={({ target }) => setWords(target.value)}
        />
      )}
      {(multiple || takesWords) && (
        <Button type="submit" label="Answer" disabled={ticked.length === 0 && typed === undefined} />
      )}
    </form>
  )
}

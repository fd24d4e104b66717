import type { AnswerAs, WaitingFor } from "@muster/contracts"
import { type FormEvent, type ReactNode, useState } from "react"
import { Button } from "../ui/Button.tsx"
import { Check } from "../ui/fields.tsx"

interface AnswersProps {
  readonly request: WaitingFor
  readonly onAnswer: (text: string, as: AnswerAs) => void
}

/** A question's controls. An option goes by its number and typed words as words, whatever either says. */
export const Answers = ({ request: { options = [], multiple, takesWords }, onAnswer }: AnswersProps): ReactNode => {
  const [words, setWords] = useState("")
  const [ticked, setTicked] = useState<ReadonlyArray<number>>([])
  const choose = (...indexes: ReadonlyArray<number>): void => onAnswer(indexes.map((at) => at + 1).join(), "number")
  const submit = (event: FormEvent): void => {
    event.preventDefault()
    if (takesWords) onAnswer(words, "words")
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
          <Button key={at} label={option} onClick={() => choose(at)} />
        ),
      )}
      {multiple && <Button label="Choose these" disabled={ticked.length === 0} onClick={() => choose(...ticked)} />}
      {takesWords && (
        <>
          <input
            aria-label="Your own answer"
            placeholder="Or your own words"
            required
            value={words}
            onChange={({ target }) => setWords(target.value)}
          />
          <Button type="submit" label="Answer" />
        </>
      )}
    </form>
  )
}

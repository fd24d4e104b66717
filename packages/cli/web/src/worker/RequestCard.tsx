import type { WaitingFor, Worker } from "@muster/contracts"
import { type ReactNode, useEffect, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { ToolInput } from "../conversation/ToolInput.tsx"
import { Button } from "../ui/Button.tsx"
import { Problem, Sentence } from "../ui/Problem.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"

/** A click that was meant for the request before this one, such as half of a double click, lands within this time. */
const ARMING_MS = 500

const TITLES: Readonly<Record<WaitingFor["kind"], string>> = {
  permission: "Permission request",
  question: "Question",
  trust: "Trust this folder?",
  setup: "The agent shows a dialog",
}

/** One dialog of the agent's. Each answer names it, so none can reach a later one. Key this by `requestId`. */
export const RequestCard = ({
  worker,
  request,
}: {
  readonly worker: Worker
  readonly request: WaitingFor
}): ReactNode => {
  const { kind, summary, question, tool, input, options = [], answers } = request
  const { pending, error, run } = useAction()
  const [words, setWords] = useState("")
  const [armed, setArmed] = useState(false)
  useEffect(() => {
    const timer = setTimeout(setArmed, ARMING_MS, true)
    return () => clearTimeout(timer)
  }, [])

  const shown = { path: { id: worker.id }, payload: { request: request.requestId } }
  const answer = (text: string): void => run(api.workers.answer({ ...shown, payload: { ...shown.payload, text } }))
  return (
    <section className="request" aria-label={TITLES[kind]}>
      <h2>
        <StateIcon look="waiting" />
        {TITLES[kind]}
        {kind === "permission" && tool && <span className="chip">{tool}</span>}
      </h2>
      <div className="request-body">
        {kind === "permission" && input !== undefined ? (
          <ToolInput input={input} />
        ) : (
          <p className="verbatim">{question ?? summary}</p>
        )}
      </div>
      {error && <Problem message={error} />}
      <fieldset disabled={!armed || pending}>
        {answers.includes("answer") && (
          <form
            className="answers"
            onSubmit={(event) => {
              event.preventDefault()
              answer(words)
            }}
          >
            {options.map((option, at) => (
              <Button key={at} label={option} onClick={() => answer(option)} />
            ))}
            {kind === "question" && (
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
        )}
        {answers.includes("approve") && (
          <Button
            label={kind === "trust" ? "Trust" : "Approve once"}
            tone="primary"
            onClick={() => run(api.workers.approve(shown))}
          />
        )}
        {answers.includes("deny") && <Button label="Deny" onClick={() => run(api.workers.deny(shown))} />}
        {answers.length === 0 && (
          <p className="muted">
            <Sentence text={`This has to be answered in its terminal: \`muster attach ${worker.name}\``} />
          </p>
        )}
      </fieldset>
    </section>
  )
}

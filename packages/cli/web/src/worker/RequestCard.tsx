import type { AnswerAs, WaitingFor, Worker } from "@muster/contracts"
import { type ReactNode, useEffect, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { Code } from "../conversation/Code.tsx"
import { ToolInput } from "../conversation/ToolInput.tsx"
import { Button } from "../ui/Button.tsx"
import { Problem, Sentence } from "../ui/Problem.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"
import { Answers } from "./Answers.tsx"

/** A click that was meant for the request before this one, such as half of a double click, lands within this time. */
const ARMING_MS = 500

const TITLES: Readonly<Record<WaitingFor["kind"], string>> = {
  permission: "Permission request",
  question: "Question",
  trust: "Trust this folder?",
  setup: "The agent shows a dialog",
}

const APPROVALS: Readonly<Partial<Record<WaitingFor["kind"], string>>> = { trust: "Trust", setup: "Enable all" }

const Asked = ({ request }: { readonly request: WaitingFor }): ReactNode => {
  const { summary, question, input, options = [], descriptions = [], screen } = request
  const described = descriptions.flatMap((text, at) => (text === "" ? [] : `${options[at]}: ${text}`))
  return (
    <div className="request-body">
      {screen !== undefined && <p className="verbatim">{summary}</p>}
      {input !== undefined && <ToolInput input={input} />}
      {input === undefined && screen === undefined && <p className="verbatim">{question ?? summary}</p>}
      {described.length > 0 && <p className="muted verbatim">{described.join("\n")}</p>}
      {screen !== undefined && <Code text={screen} />}
    </div>
  )
}

/** One dialog of the agent's. Each answer names it, so none can reach a later one. Key this by `requestId`. */
export const RequestCard = ({
  worker,
  request,
}: {
  readonly worker: Worker
  readonly request: WaitingFor
}): ReactNode => {
  const { kind, tool, answers } = request
  const { pending, error, run } = useAction()
  const [armed, setArmed] = useState(false)
  const [reason, setReason] = useState("")
  useEffect(() => {
    const timer = setTimeout(setArmed, ARMING_MS, true)
    return () => clearTimeout(timer)
  }, [])

  const shown = { path: { id: worker.id }, payload: { request: request.requestId } }
  const answer = (text: string, as: AnswerAs): void =>
    run(api.workers.answer({ ...shown, payload: { ...shown.payload, text, as } }))
  return (
    <section className="request" aria-label={TITLES[kind]}>
      <h2>
        <StateIcon look="waiting" />
        {TITLES[kind]}
        {kind === "permission" && tool && <span className="chip">{tool}</span>}
      </h2>
      <Asked request={request} />
      {error && <Problem message={error} />}
      <fieldset disabled={!armed || pending}>
        {answers.includes("answer") && <Answers request={request} onAnswer={answer} />}
        {answers.includes("approve") && (
          <Button
            label={APPROVALS[kind] ?? "Approve once"}
            tone="primary"
            onClick={() => run(api.workers.approve(shown))}
          />
        )}
        {answers.includes("deny") && (
          <Button
            label="Deny"
            onClick={() => run(api.workers.deny({ ...shown, payload: { ...shown.payload, reason } }))}
          />
        )}
        {answers.includes("deny") && kind === "permission" && (
          <input
            aria-label="Reason for denying"
            placeholder="Why not? (optional)"
            value={reason}
            onChange={({ target }) => setReason(target.value)}
          />
        )}
        {answers.length === 0 && (
          <p className="muted">
            <Sentence text={`This has to be answered in its terminal: \`muster attach ${worker.name}\``} />
          </p>
        )}
      </fieldset>
    </section>
  )
}

import type { ReplacedFile, WaitingFor, Worker } from "@muster/contracts"
import { Effect } from "effect"
import { type ReactNode, useEffect, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useQuery } from "../api/useQuery.ts"
import { changesOf } from "../conversation/changes.ts"
import { Code } from "../conversation/Code.tsx"
import { ToolInput } from "../conversation/ToolInput.tsx"
import { paths } from "../lib/router.ts"
import { Button } from "../ui/Button.tsx"
import { Clipped } from "../ui/Clipped.tsx"
import { Link } from "../ui/Link.tsx"
import { Problem } from "../ui/Problem.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"
import { type Answer, Answers } from "./Answers.tsx"

/** A click that was meant for the request before this one, such as half of a double click, lands within this time. */
const ARMING_MS = 500

const TITLES: Readonly<Record<WaitingFor["kind"], string>> = {
  permission: "Permission request",
  question: "Question",
  trust: "Request for trust",
  setup: "The agent shows a dialog",
}

const APPROVALS: Readonly<Partial<Record<WaitingFor["kind"], string>>> = { trust: "Trust", setup: "Enable all" }

interface AskedProps {
  readonly request: WaitingFor
  readonly replaced: ReadonlyArray<ReplacedFile> | undefined
}

const Asked = ({ request, replaced }: AskedProps): ReactNode => {
  const { summary, question, input, options = [], descriptions = [], screen } = request
  const described = descriptions.flatMap((text, at) => (text === "" ? [] : `${options[at]}: ${text}`))
  return (
    <Clipped className="request-body" label="What it asks">
      {screen !== undefined && <p className="verbatim">{summary}</p>}
      {input !== undefined && <ToolInput input={input} replaced={replaced} />}
      {input === undefined && screen === undefined && <p className="verbatim">{question ?? summary}</p>}
      {described.length > 0 && <p className="muted verbatim">{described.join("\n")}</p>}
      {screen !== undefined && <Code text={screen} />}
    </Clipped>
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
  const { value: replaced, error: unread } = useQuery(request.requestId, () =>
    changesOf(request.input).length === 0
      ? Effect.succeed({ files: [] })
      : api.workers.replaced({ path: shown.path, urlParams: shown.payload }),
  )
  const answer = (given: Answer): void => run(api.workers.answer({ ...shown, payload: { ...shown.payload, ...given } }))
  const deny = (): void => run(api.workers.deny({ ...shown, payload: { ...shown.payload, reason } }))
  return (
    <section className="request" aria-label={TITLES[kind]}>
      <h2>
        <StateIcon look="waiting" />
        {TITLES[kind]}
        {kind === "permission" && tool && <span className="chip">{tool}</span>}
      </h2>
      <Asked request={request} replaced={replaced?.files} />
      {unread && <Problem message={`What this would replace can't be shown. ${unread}`} />}
      {error && <Problem {...error} />}
      <fieldset disabled={!armed || pending}>
        {answers.includes("answer") && <Answers request={request} onAnswer={answer} />}
        {answers.includes("approve") && (
          <Button
            label={APPROVALS[kind] ?? "Approve once"}
            tone="primary"
            disabled={replaced === undefined && unread === undefined}
            onClick={() => run(api.workers.approve(shown))}
          />
        )}
        {answers.includes("deny") && <Button label="Deny" onClick={deny} />}
        {answers.includes("deny") && kind === "permission" && (
          <input
            aria-label="Reason for denying"
            placeholder="Why not? (optional)"
            value={reason}
            onChange={({ target }) => setReason(target.value)}
            onKeyDown={({ key, nativeEvent }) => key === "Enter" && !nativeEvent.isComposing && deny()}
          />
        )}
        {answers.length === 0 && (
          <p className="muted">
            This has to be answered in{" "}
            {worker.mode === "terminal" ? (
              <Link to={paths.worker(worker.id, "terminal")} className="text-link">
                its terminal
              </Link>
            ) : (
              "its own terminal"
            )}
            .
          </p>
        )}
      </fieldset>
    </section>
  )
}

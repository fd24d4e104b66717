import type { ToolCall } from "@muster/contracts"
import { subjectOf } from "@muster/contracts"
import { Predicate } from "effect"
import type { ReactNode } from "react"
import { baseName } from "../lib/format.ts"
import { Clipped } from "../ui/Clipped.tsx"
import { Fold } from "../ui/Fold.tsx"
import { changesOf } from "./changes.ts"
import { Code } from "./Code.tsx"
import { DiffStat } from "./Diff.tsx"
import { Subagent } from "./Subagent.tsx"
import { ToolInput } from "./ToolInput.tsx"

const brief = (input: unknown): string | undefined =>
  Predicate.isRecord(input) && Predicate.isString(input.file_path) ? baseName(input.file_path) : subjectOf(input)

export const ToolCallItem = ({
  call,
  startOpen,
}: {
  readonly call: ToolCall
  readonly startOpen: boolean
}): ReactNode => {
  const { name, input, result, isError, denied, subagent } = call
  const changes = changesOf(input)
  const summary = (
    <>
      <b>{name}</b>
      <span className="subject clip">{changes.map(({ path }) => baseName(path)).join(", ") || brief(input)}</span>
      {changes.length > 0 && <DiffStat lines={changes.flatMap(({ lines }) => lines)} />}
      {subagent && <span className="chip">subagent</span>}
      {denied ? <span className="chip">denied</span> : isError && <span className="chip alarm">failed</span>}
    </>
  )
  return (
    <Fold className="tool" summary={summary} startOpen={startOpen}>
      {subagent ? <Subagent id={subagent} /> : <ToolInput input={input} />}
      {result && (
        <Clipped className="result" label="Result">
          <Code text={result} />
        </Clipped>
      )}
    </Fold>
  )
}

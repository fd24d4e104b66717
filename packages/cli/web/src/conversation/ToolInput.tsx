import type { ReplacedFile } from "@muster/contracts"
import { Predicate } from "effect"
import type { ReactNode } from "react"
import { againstNow, editsOf } from "./changes.ts"
import { Code, inWrittenOrder } from "./Code.tsx"
import { Diff } from "./Diff.tsx"

const asText = (value: unknown): string => (Predicate.isString(value) ? value : JSON.stringify(value, null, 2))

/** The keys whose text is the point of a call. */
const TEXT_KEYS = ["command", "cmd", "plan"]

interface ToolInputProps {
  readonly input: unknown
  /** For a call that is yet to run. */
  readonly replaced?: ReadonlyArray<ReplacedFile>
}

/** All of a tool's input, since a person may approve it by this: edits as diffs, a command or plan as code, or else JSON. */
export const ToolInput = ({ input, replaced = [] }: ToolInputProps): ReactNode => {
  const fields = Predicate.isRecord(input) ? input : {}
  const edits = editsOf(input)
  const changes = edits.changes.flatMap((change) => againstNow(change, replaced))
  const commandKey = TEXT_KEYS.find((key) => key in fields) ?? ""
  const command = fields[commandKey]
  if (changes.length === 0 && !Predicate.isString(command)) {
    return input === undefined ? null : (
      <Code text={asText(input)} language={Predicate.isString(input) ? undefined : "json"} />
    )
  }
  const shown = [...edits.keys, ...(Predicate.isString(command) ? [commandKey] : [])]
  const rest = Object.entries(fields).filter(([key]) => !shown.includes(key))
  return (
    <>
      {Predicate.isString(command) && <Code text={command} language={commandKey === "plan" ? "markdown" : "bash"} />}
      {changes.map(({ path, lines }, at) => (
        <div key={at} className="file">
          <header>{inWrittenOrder(path)}</header>
          <Diff lines={lines} />
        </div>
      ))}
      {rest.length > 0 && (
        <p className="tool-options verbatim">{rest.map(([key, value]) => `${key}: ${asText(value)}`).join("\n")}</p>
      )}
    </>
  )
}

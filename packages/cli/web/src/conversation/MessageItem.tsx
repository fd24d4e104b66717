import { type Message, subjectOf, type ToolCall } from "@muster/contracts"
import { Predicate } from "effect"
import { memo, type ReactNode, useEffect, useMemo } from "react"
import { baseName, clockTime } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { useStore } from "../lib/store.ts"
import { Clipped } from "../ui/Clipped.tsx"
import { Fold } from "../ui/Fold.tsx"
import { Link } from "../ui/Link.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { changesOf } from "./changes.ts"
import { Code } from "./Code.tsx"
import { DiffStat } from "./Diff.tsx"
import { Markdown } from "./Markdown.tsx"
import { Unabridged } from "./match.ts"
import { makeReader } from "./reader.ts"
import { ToolInput } from "./ToolInput.tsx"

/** Longer than this, a notice (a compaction's summary, a command's output) is folded. */
const SHORT_NOTICE = 200

/** The end of a subagent's conversation, inside the call that started it. */
const Subagent = ({ id }: { readonly id: string }): ReactNode => {
  const reader = useMemo(() => makeReader(id, undefined), [id])
  const { value, error } = useStore(reader.state)
  useEffect(() => reader.follow(), [reader])
  return (
    <div className="subagent">
      <Loaded query={{ value, error, reload: reader.showEnd }} label="Reading the subagent's conversation…">
        {({ messages }) => messages.map((message) => <MessageItem key={message.id} message={message} />)}
      </Loaded>
      <Link to={paths.session(id)} className="text-link">
        Open the whole conversation
      </Link>
    </div>
  )
}

const brief = (input: unknown): string | undefined =>
  Predicate.isRecord(input) && Predicate.isString(input.file_path) ? baseName(input.file_path) : subjectOf(input)

const ToolCallItem = ({ call, startOpen }: { readonly call: ToolCall; readonly startOpen: boolean }): ReactNode => {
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
      {/* A subagent's conversation repeats its input, but comes too late for a search's match to be found in it. */}
      {(!subagent || startOpen) && <ToolInput input={input} />}
      {subagent && <Subagent id={subagent} />}
      {result && (
        <Clipped className="result" label="Result">
          <Code text={result} />
        </Clipped>
      )}
    </Fold>
  )
}

const Body = ({ message, open }: { readonly message: Message; readonly open: boolean }): ReactNode => {
  const { role, content, timestamp, thinking, toolCalls, callsFirst } = message
  switch (role) {
    case "user":
      return (
        <div className="prompt">
          <header>Prompt {timestamp && <time dateTime={timestamp}>{clockTime(timestamp)}</time>}</header>
          <Clipped className="prompt-text" label="Prompt">
            <p className="verbatim">{content}</p>
          </Clipped>
        </div>
      )
    case "notice":
      if (content.length <= SHORT_NOTICE) return <p className="notice verbatim">{content}</p>
      return (
        <Fold
          className="aside"
          startOpen={open}
          summary={<span className="clip">{content.slice(0, SHORT_NOTICE)}</span>}
        >
          <p className="verbatim">{content}</p>
        </Fold>
      )
    case "assistant":
      return (
        <>
          {thinking && (
            <Fold className="aside" summary="Thinking">
              <Markdown text={thinking} />
            </Fold>
          )}
          {content && !callsFirst && <Markdown text={content} />}
          {toolCalls?.map((call) => (
            <ToolCallItem key={call.id} call={call} startOpen={open} />
          ))}
          {content && callsFirst && <Markdown text={content} />}
        </>
      )
  }
}

export const MessageItem = memo(
  ({ message, isTarget = false }: { readonly message: Message; readonly isTarget?: boolean }): ReactNode => (
    <article className="message" data-id={message.id} data-role={message.role} data-target={isTarget || undefined}>
      <Unabridged value={isTarget}>
        {message.withdrawn ? (
          <Fold
            className="aside"
            startOpen={isTarget}
            summary={<span className="clip">Rewound or taken back: {message.content.slice(0, SHORT_NOTICE)}</span>}
          >
            <Body message={message} open={isTarget} />
          </Fold>
        ) : (
          <Body message={message} open={isTarget} />
        )}
      </Unabridged>
    </article>
  ),
)

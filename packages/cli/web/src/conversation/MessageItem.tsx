import type { Message } from "@muster/contracts"
import { memo, type ReactNode } from "react"
import { clockTime } from "../lib/format.ts"
import { Clipped } from "../ui/Clipped.tsx"
import { Fold } from "../ui/Fold.tsx"
import { Markdown } from "./Markdown.tsx"
import { Unabridged } from "./match.ts"
import { ToolCallItem } from "./ToolCallItem.tsx"

/** Longer than this, a notice (a compaction's summary, a command's output) is folded. */
const SHORT_NOTICE = 200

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
    <article className="message" data-role={message.role} data-target={isTarget || undefined}>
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

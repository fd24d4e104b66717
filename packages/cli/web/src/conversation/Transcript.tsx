import { type ReactNode, useEffect, useMemo } from "react"
import { useStore } from "../lib/store.ts"
import { Loaded } from "../ui/Loaded.tsx"
import { MessageList } from "./MessageList.tsx"
import { makeReader } from "./reader.ts"

interface TranscriptProps {
  readonly id: string
  /** The id of a message to open at. Default: the end. */
  readonly target?: string
  /** The words to show in that message. */
  readonly match?: string
  /** Stands after the last message. */
  readonly children?: ReactNode
}

/** A session's conversation, live. */
export const Transcript = ({ id, target, match = "", children }: TranscriptProps): ReactNode => {
  const reader = useMemo(() => makeReader(id, target), [id, target])
  const { value, error } = useStore(reader.state)
  useEffect(() => reader.follow(), [reader])
  return (
    <Loaded query={{ value, error, reload: reader.showEnd }} label="Reading the conversation…">
      {(excerpt) => (
        <MessageList excerpt={excerpt} reader={reader} target={target} match={match}>
          {children}
        </MessageList>
      )}
    </Loaded>
  )
}

import { type ReactNode, useEffect, useMemo, useState } from "react"
import { useStore } from "../lib/store.ts"
import { Loaded } from "../ui/Loaded.tsx"
import { MessageList } from "./MessageList.tsx"
import { makeReader } from "./reader.ts"
import { leftAt, type Sought } from "./sought.ts"

interface TranscriptProps {
  readonly id: string
  /** Default: the end. */
  readonly at?: Sought
  /** The view goes to the end when this turns true. */
  readonly isSending?: boolean
  /** Stands after the last message. */
  readonly children?: ReactNode
}

/** A session's conversation, live. */
export const Transcript = ({ id, at, isSending = false, children }: TranscriptProps): ReactNode => {
  const [sought] = useState(() => leftAt() ?? at)
  const reader = useMemo(() => makeReader(id, sought?.message), [id, sought])
  const { value, error } = useStore(reader.state)
  useEffect(() => reader.follow(), [reader])
  return (
    <Loaded query={{ value, error, reload: reader.showEnd }} label="Reading the conversation…">
      {(excerpt) => (
        <MessageList excerpt={excerpt} reader={reader} sought={sought} isSending={isSending}>
          {children}
        </MessageList>
      )}
    </Loaded>
  )
}

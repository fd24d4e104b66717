import { type ReactNode, useEffect, useMemo } from "react"
import { paths } from "../lib/router.ts"
import { useStore } from "../lib/store.ts"
import { Link } from "../ui/Link.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { MessageItem } from "./MessageItem.tsx"
import { makeReader } from "./reader.ts"

/** The end of a subagent's conversation, inside the call that started it. */
export const Subagent = ({ id }: { readonly id: string }): ReactNode => {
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

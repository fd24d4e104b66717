import { CircleAlert, LoaderCircle } from "lucide-react"
import type { ReactNode } from "react"
import type { Query } from "../api/useQuery.ts"
import { Button } from "./Button.tsx"
import { Empty } from "./Empty.tsx"
import { Problem } from "./Problem.tsx"

export const Loading = ({ label }: { readonly label: string }): ReactNode => (
  <div className="empty loading" role="status">
    <LoaderCircle size={18} className="spin" />
    <p>{label}</p>
  </div>
)

interface LoadedProps<A> {
  readonly query: Query<A>
  /** What is being waited for. */
  readonly label: string
  readonly children: (value: A) => ReactNode
}

/** A query's answer, or else that it is on its way, or why it failed. */
export const Loaded = <A,>({ query: { value, error, reload }, label, children }: LoadedProps<A>): ReactNode => {
  if (value !== undefined) {
    return (
      <>
        {error && <Problem message={error} />}
        {children(value)}
      </>
    )
  }
  if (error === undefined) return <Loading label={label} />
  return (
    <Empty icon={CircleAlert} title="This couldn't be loaded" hint={error}>
      <Button label="Try again" onClick={reload} />
    </Empty>
  )
}

import { Bug, KeyRound, Unplug, X } from "lucide-react"
import { type ReactNode, useEffect } from "react"
import { FollowedBacklog, useBacklog } from "../backlog/followed.ts"
import { signInHint } from "../devices/pairing.ts"
import { countWaiting } from "../fleet/arrange.ts"
import { useRoute } from "../lib/router.ts"
import { useStore } from "../lib/store.ts"
import { fleet, status } from "../live/state.ts"
import { hide, toasts } from "../live/toasts.ts"
import { Boundary } from "../ui/Boundary.tsx"
import { Button } from "../ui/Button.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Loading } from "../ui/Loaded.tsx"
import { Problem } from "../ui/Problem.tsx"
import { Remedies } from "../ui/Remedies.tsx"
import { Sentence } from "../ui/Sentence.tsx"
import { overlay } from "./overlay.ts"
import { useShortcuts } from "./Shortcuts.tsx"
import { Sidebar } from "./Sidebar.tsx"
import { View } from "./View.tsx"

const Toasts = (): ReactNode => (
  <div className="toasts" aria-live="polite">
    {useStore(toasts).map((one) => (
      <div key={one.message} className="toast">
        <p>
          <Sentence text={one.message} />
          <Remedies advice={one.advice} remedies={one.remedies} onChosen={() => hide(one)} />
        </p>
        <Button label="Hide" icon={X} iconOnly tone="quiet" onClick={() => hide(one)} />
      </div>
    ))}
  </div>
)

const DISCONNECTED = "Disconnected. Your agents keep running. Start `muster serve`, and this page catches up by itself."

const BEHIND =
  "This page is behind: the server has stopped answering. Your agents keep running, and the page keeps trying."

const BROKEN = "That is a bug in muster, and the browser's console shows where. Reload the page to try again."

export const App = (): ReactNode => {
  const [backlog, current] = useBacklog(useStore(fleet))
  const connection = useStore(status)
  const hint = useStore(signInHint)
  const route = useRoute()
  const dialog = useStore(overlay)
  const waiting = current === undefined ? 0 : countWaiting(current)
  useShortcuts()
  useEffect(() => void (document.title = waiting === 0 ? "muster" : `(${waiting}) muster`), [waiting])

  if (connection === "unauthorized") {
    return <Empty icon={KeyRound} title="This page needs its link" hint={hint} />
  }
  if (current === undefined) {
    if (connection === "disconnected") return <Empty icon={Unplug} title="No server" hint={DISCONNECTED} />
    if (connection === "behind") return <Empty icon={Unplug} title="No answer" hint={BEHIND} />
    return <Loading label="Looking for agents…" />
  }
  return (
    <div className="app">
      <Sidebar fleet={current} />
      <main>
        {(connection === "disconnected" || connection === "behind") && (
          <p className="banner" role="alert">
            <Sentence text={connection === "behind" ? BEHIND : DISCONNECTED} />
          </p>
        )}
        {current.problems.map((problem) => (
          <Problem key={problem} message={problem} />
        ))}
        <Boundary key={route.segments.join("/")} fallback={<Empty icon={Bug} title="This view broke" hint={BROKEN} />}>
          <FollowedBacklog value={backlog}>
            <View fleet={current} />
          </FollowedBacklog>
        </Boundary>
      </main>
      {dialog}
      <Toasts />
    </div>
  )
}

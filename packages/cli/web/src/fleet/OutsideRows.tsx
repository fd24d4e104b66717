import type { Adoptable, OutsideSession } from "@muster/contracts"
import type { ReactNode } from "react"
import { paths } from "../lib/router.ts"
import { Branch } from "../ui/Chips.tsx"
import { lookOfPane, lookOfSession } from "./arrange.ts"
import { Row } from "./Row.tsx"
import { Adopt, Dismiss, Resume } from "./SessionActions.tsx"

const outside = (
  <span className="chip" title="Not started by muster">
    outside
  </span>
)

interface OutsideRowProps {
  readonly session: OutsideSession
  readonly pane: Adoptable | undefined
}

export const OutsideRow = ({ session, pane }: OutsideRowProps): ReactNode => (
  <Row
    look={lookOfSession(session)}
    name={session.title ?? session.id}
    agent={session.agent}
    to={paths.session(session.id)}
    words={pane?.waitingFor?.summary ?? session.lastWords}
    marks={
      <>
        {outside}
        {session.branch && <Branch name={session.branch} />}
      </>
    }
    since={session.lastActiveAt}
  >
    {pane ? <Adopt pane={pane} inRow /> : <Resume session={session} inRow />}
    <Dismiss session={session} />
  </Row>
)

/** An agent in a terminal pane, with no conversation to show. */
export const PaneRow = ({ pane }: { readonly pane: Adoptable }): ReactNode => (
  <Row
    look={lookOfPane(pane)}
    name={`Pane ${pane.terminalId}`}
    agent={pane.agent}
    to={paths.pane(pane.terminalId)}
    words={[pane.waitingFor?.summary, pane.obstacle].filter(Boolean).join(" ")}
    marks={outside}
  >
    <Adopt pane={pane} inRow />
  </Row>
)

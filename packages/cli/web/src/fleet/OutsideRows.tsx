import type { Adoptable, OutsideSession } from "@muster/contracts"
import type { ReactNode } from "react"
import { paths } from "../lib/router.ts"
import { Branch } from "../ui/Chips.tsx"
import { lookOfSession } from "./arrange.ts"
import { Row } from "./Row.tsx"
import { Adopt, Dismiss, ResumeAsWorker } from "./SessionActions.tsx"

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
    words={session.lastWords}
    marks={
      <>
        {outside}
        {session.branch && <Branch name={session.branch} />}
      </>
    }
    since={session.lastActiveAt}
  >
    {pane ? <Adopt pane={pane} inRow /> : session.state === null && <ResumeAsWorker id={session.id} inRow />}
    <Dismiss id={session.id} />
  </Row>
)

/** An agent in a terminal pane, with no conversation to show. */
export const PaneRow = ({ pane }: { readonly pane: Adoptable }): ReactNode => (
  <Row look="unknown" name={`Pane ${pane.terminalId}`} agent={pane.agent} words={pane.obstacle} marks={outside}>
    <Adopt pane={pane} inRow />
  </Row>
)

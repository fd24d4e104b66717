import type { Adoptable, Session } from "@muster/contracts"
import type { ReactNode } from "react"
import { Clipped } from "../ui/Clipped.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"
import { Code } from "./Code.tsx"

interface OutsideRequestProps {
  readonly session: Pick<Session, "agent" | "cwd">
  readonly pane: Adoptable | undefined
}

/** What a session that is no worker's asks, as far as muster can see that, and where to answer it. */
export const OutsideRequest = ({ session: { agent, cwd }, pane }: OutsideRequestProps): ReactNode => (
  <div className="dock column">
    <section className="request" aria-label="Needs you">
      <h2>
        <StateIcon look="waiting" />
        Needs you
      </h2>
      {pane?.waitingFor && (
        <Clipped className="request-body" label="What it asks">
          <Code text={pane.waitingFor.screen} />
        </Clipped>
      )}
      <p className="verbatim">
        {pane
          ? `Answer it in the pane ${pane.terminalId}${pane.obstacle === null ? ", or adopt it and answer here" : ""}.`
          : `muster can't see its terminal. Answer it where ${agent} was started${cwd === null ? "" : `, in ${cwd}`}.`}
      </p>
    </section>
  </div>
)

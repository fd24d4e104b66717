import type { MergeResult, MergeRun } from "@muster/contracts"
import { LoaderCircle } from "lucide-react"
import type { ReactNode } from "react"
import { inWrittenOrder } from "../conversation/Code.tsx"
import { Remedies } from "../ui/Remedies.tsx"
import { Sentence } from "../ui/Sentence.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"

export const isUnderWay = (run: MergeRun | null | undefined): boolean => run?.result === null && run.error === null

const headline = (action: MergeRun["action"], { status, into, commit }: MergeResult): string =>
  ({
    merged: action === "merge" ? `Merged into ${into} as ${commit?.slice(0, 8)}.` : `It now has all of ${into}.`,
    nothing: action === "merge" ? "Nothing to merge." : `It has all of ${into} already.`,
    conflict: "Conflict.",
    "check-failed": `The check failed, so ${into} is as it was.`,
    blocked: "Blocked.",
  })[status]

/** A check that thinks it writes to a terminal colours its text, and redraws lines. */
const plainText = (output: string): string =>
  // eslint-disable-next-line no-control-regex -- these are what it removes
  output.replace(/\x1b\[[\d;?]*[a-z]/gi, "").replace(/^[^\n]*\r(?=[^\n])/gm, "")

/** How far a merge or sync has got. Its children are the ways on from there. */
export const RunPanel = ({ run, children }: { readonly run: MergeRun; readonly children: ReactNode }): ReactNode => {
  const { action, step, result, error } = run
  const output = result?.output ?? run.output
  const wentWell = result?.status === "merged" || result?.status === "nothing"
  return (
    <section className="merge-run" aria-label={action === "merge" ? "Merge" : "Sync"}>
      <header>
        {isUnderWay(run) ? (
          <LoaderCircle size={14} className="spin" />
        ) : (
          <StateIcon look={wentWell ? "idle" : "failed"} />
        )}
        <p role="status">
          {result && <b>{headline(action, result)} </b>}
          <Sentence text={result ? (result.reason ?? "") : (error ?? step)} />
          <Remedies advice={(result ?? run).advice} />
        </p>
        {children}
      </header>
      {output !== "" && (
        <div className="check-output" role="region" aria-label="The check's output" tabIndex={0}>
          <pre className="verbatim">{inWrittenOrder(plainText(output))}</pre>
        </div>
      )}
    </section>
  )
}

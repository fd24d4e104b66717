import type { WorkerChanges } from "@muster/contracts"
import { CircleAlert, Layers } from "lucide-react"
import type { ReactNode } from "react"
import { inWrittenOrder } from "../conversation/Code.tsx"
import { plural } from "../lib/format.ts"
import type { ChangedFile } from "./files.ts"

const NAMED = 5

const someOf = (names: ReadonlyArray<string>): string =>
  inWrittenOrder(names.slice(0, NAMED).join(", ")) + (names.length > NAMED ? ` and ${names.length - NAMED} more` : "")

/** What a merge would run into. */
export const Hazards = ({ changes: { into, conflicts, overlaps } }: { readonly changes: WorkerChanges }): ReactNode => (
  <>
    {conflicts.length > 0 && (
      <p className="hazard alarm">
        <CircleAlert size={14} />
        Conflicts with {into} in {someOf(conflicts)}.
      </p>
    )}
    {overlaps.length > 0 && (
      <p className="hazard">
        <Layers size={14} />
        Some of these files are also changed by {someOf(overlaps)}.
      </p>
    )}
  </>
)

interface StandingProps {
  readonly files: ReadonlyArray<ChangedFile>
  readonly changes: WorkerChanges | undefined
}

/** The size of the work, and where it stands beside its target. */
export const Standing = ({ files, changes }: StandingProps): ReactNode => (
  <p className="standing">
    {plural(files.length, "file")}
    <span className="diff-stat">
      <span data-kind="added">+{files.reduce((sum, { added }) => sum + added, 0)}</span>
      <span data-kind="removed">−{files.reduce((sum, { removed }) => sum + removed, 0)}</span>
    </span>
    {changes && (
      <span className="muted clip">
        {changes.ahead} ahead of {changes.into}
        {changes.behind > 0 && `, ${changes.behind} behind`}
        {changes.dirty && " · uncommitted work"}
      </span>
    )}
  </p>
)

import type { Worker } from "@muster/contracts"
import { FileDiff } from "lucide-react"
import { type ReactNode, useMemo } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { parsePatch } from "../conversation/changes.ts"
import { Diff, DiffStat } from "../conversation/Diff.tsx"
import { plural } from "../lib/format.ts"
import { Empty } from "../ui/Empty.tsx"
import { Fold } from "../ui/Fold.tsx"
import { Loaded } from "../ui/Loaded.tsx"

/** Later files start folded, so that a diff of thousands still opens at once. */
const OPEN_FILES = 20

const Files = ({ diff }: { readonly diff: string }): ReactNode => {
  const files = useMemo(() => parsePatch(diff), [diff])
  if (files.length === 0) {
    return <Empty icon={FileDiff} title="No changes" hint="What this worker changes shows here, committed or not." />
  }
  return (
    <div className="scroll padded">
      <p className="diff-total">
        {plural(files.length, "file")} changed <DiffStat lines={files.flatMap(({ lines }) => lines)} />
      </p>
      {files.map(({ path, lines }, at) => (
        <Fold
          key={path}
          className="file"
          startOpen={at < OPEN_FILES}
          summary={
            <>
              <span className="clip">{path}</span>
              <DiffStat lines={lines} />
            </>
          }
        >
          <Diff lines={lines} />
        </Fold>
      ))}
    </div>
  )
}

export const DiffTab = ({ worker: { id, state } }: { readonly worker: Worker }): ReactNode => {
  const query = useQuery(id, () => api.workers.diff({ path: { id } }), {
    version: state,
    every: state === "busy" ? "3 seconds" : "30 seconds",
  })
  return (
    <Loaded query={query} label="Comparing…">
      {({ diff }) => <Files diff={diff} />}
    </Loaded>
  )
}

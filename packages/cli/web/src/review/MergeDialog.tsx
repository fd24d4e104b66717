import { fullName, type MergeRequest, type Worker, type WorkerChanges } from "@muster/contracts"
import { type ReactNode, useState } from "react"
import { closeOverlay } from "../shell/overlay.ts"
import { Dialog } from "../ui/Dialog.tsx"
import { Check, Choice, Field } from "../ui/fields.tsx"
import { Hazards } from "./Standing.tsx"

export type Way = "merge" | "sync" | "pullRequest"
export type Choices = MergeRequest & { readonly draft?: boolean }

const STRATEGIES = [
  ["Keep them", "merge"],
  ["Squash them", "squash"],
  ["Rebase them", "rebase"],
] as const

interface MergeDialogProps {
  readonly way: Way
  readonly worker: Worker
  readonly changes: WorkerChanges | undefined
  readonly onStart: (choices: Choices) => void
}

/** Asks how to merge, sync or open a pull request. The review shows how that goes. */
export const MergeDialog = ({ way, worker, changes, onStart }: MergeDialogProps): ReactNode => {
  const [name, target] = [fullName(worker), changes?.into ?? worker.target]
  const [choices, setChoices] = useState<Choices>({ into: target, commit: changes?.dirty })
  const change = (part: Choices): void => setChoices({ ...choices, ...part })
  const check = (key: "commit" | "fix" | "keep" | "push" | "draft", label: string): ReactNode => (
    <Check label={label} checked={!!choices[key]} onChange={(on) => change({ [key]: on })} />
  )
  const into = choices.into ?? "its target"
  const words: Record<Way, readonly [string, string, string]> = {
    merge: [
      `Merge ${name} into ${into}?`,
      "Merge",
      `If there is a check, ${into} moves only when that passes on the merged result.`,
    ],
    sync: [`Bring ${into} into ${name}?`, "Sync", `Only the branch of ${name} changes.`],
    pullRequest: [`Open a pull request for ${name}?`, "Open pull request", "Its branch is pushed to the remote."],
  }
  const [title, action, what] = words[way]
  return (
    <Dialog
      title={title}
      onSubmit={() => {
        closeOverlay()
        onStart(choices)
      }}
      submit={{ label: action }}
    >
      <p>{what}</p>
      {changes && choices.into === changes.into && <Hazards changes={changes} />}
      <div className="field-row">
        <Field label="Target" defaultValue={target} onChange={(into) => change({ into })} />
        {way === "merge" && (
          <Choice label="Commits" options={STRATEGIES} onChange={(strategy) => change({ strategy })} />
        )}
      </div>
      {way === "merge" && (
        <Field
          label="Check"
          placeholder="Default: its task's, or worktrees.check"
          onChange={(check) => change({ check })}
        />
      )}
      <div className="checks">
        {check("commit", "Commit what is uncommitted")}
        {way === "pullRequest" ? check("draft", "As a draft") : check("fix", "Let the agent fix what fails")}
        {way === "merge" && check("keep", "Keep the worker open")}
        {way === "merge" && check("push", "Push to the remote")}
      </div>
    </Dialog>
  )
}

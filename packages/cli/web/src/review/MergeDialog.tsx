import { fullName, type MergeRequest, MergeStrategy, type Worker, type WorkerChanges } from "@muster/contracts"
import { type ReactNode, useState } from "react"
import { closeOverlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Check } from "../ui/Check.tsx"
import { Dialog } from "../ui/Dialog.tsx"
import { Hazards } from "./Standing.tsx"

export type Way = "merge" | "sync" | "pullRequest"
export type Choices = MergeRequest & { readonly draft?: boolean }

const STRATEGIES: Readonly<Record<MergeStrategy, string>> = {
  merge: "Keep them",
  squash: "Squash them",
  rebase: "Rebase them",
}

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
      onClose={closeOverlay}
      onSubmit={() => {
        closeOverlay()
        onStart(choices)
      }}
      action={<Button type="submit" label={action} tone="primary" data-autofocus />}
    >
      <p>{what}</p>
      {changes && choices.into === changes.into && <Hazards changes={changes} />}
      <div className="field-row">
        <label className="field">
          Target
          <input
            defaultValue={target}
            spellCheck={false}
            onChange={({ target }) => change({ into: target.value.trim() || undefined })}
          />
        </label>
        {way === "merge" && (
          <label className="field">
            Commits
            <select onChange={({ target }) => change({ strategy: MergeStrategy.literals[target.selectedIndex] })}>
              {MergeStrategy.literals.map((strategy) => (
                <option key={strategy}>{STRATEGIES[strategy]}</option>
              ))}
            </select>
          </label>
        )}
      </div>
      {way === "merge" && (
        <label className="field">
          Check
          <input
            placeholder="Default: its task's, or worktrees.check"
            spellCheck={false}
            autoCapitalize="off"
            onChange={({ target }) => change({ check: target.value.trim() || undefined })}
          />
        </label>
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

import type { AddedFile, TaskList, TaskOptions } from "@muster/contracts"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { AgentField, FolderField, useAgents } from "../fleet/choices.tsx"
import { plural } from "../lib/format.ts"
import { toast } from "../live/toasts.ts"
import { closeOverlay } from "../shell/overlay.ts"
import { Dialog } from "../ui/Dialog.tsx"
import { Check, Field, Prose } from "../ui/fields.tsx"

interface AddDialogProps {
  /** The names that a new task can come after. */
  readonly open: ReadonlyArray<string>
  readonly dir: string | undefined
  readonly onAdded: () => void
}

/** One task, or the text of a task file. What is left empty is left to the user's settings. */
export const AddDialog = ({ open, dir, onAdded }: AddDialogProps): ReactNode => {
  const [text, setText] = useState("")
  const [isList, setList] = useState(false)
  const [name, setName] = useState<string>()
  const [options, setOptions] = useState<TaskOptions>({ dir })
  const action = useAction()
  const agents = useAgents()
  const change = (part: TaskOptions): void => setOptions({ ...options, ...part })
  const after = options.after ?? []

  const added = ({ tasks, leftOut = [] }: TaskList & Partial<AddedFile>, isShown: boolean): void => {
    toast(
      `Added ${plural(tasks.length, "task")}${leftOut.length > 0 ? `, and left out ${plural(leftOut.length, "item")}` : ""}.`,
    )
    onAdded()
    if (isShown) closeOverlay()
  }
  const request = isList
    ? api.tasks.addFile({ payload: { text, defaults: options } })
    : api.tasks.add({ payload: { tasks: [{ ...options, prompt: text, name }] } })
  return (
    <Dialog
      title="Add to the backlog"
      action={action}
      onSubmit={() => action.run(request, added)}
      submit={{ label: "Add" }}
    >
      <Prose
        label={isList ? "Tasks" : "Task"}
        required
        placeholder={
          isList ? "A Markdown list with one task in each item, or a task file's YAML" : "What is to be done?"
        }
        onChange={(typed = "") => setText(typed)}
      />
      <Check label="This is a list of several tasks" checked={isList} onChange={setList} />
      <FolderField label="Repository" defaultValue={dir} onChange={(dir) => change({ dir })} />
      <div className="field-row">
        <AgentField agents={agents} onChange={(agent) => change({ agent })} />
        <Field label="Name" placeholder="Automatic" disabled={isList} onChange={setName} />
        <Field label="Target" placeholder="Its branch" onChange={(into) => change({ into })} />
      </div>
      {open.length > 0 && (
        <fieldset className="checks after">
          <legend>Start after</legend>
          {open.map((other) => (
            <Check
              key={other}
              label={other}
              checked={after.includes(other)}
              onChange={(on) => change({ after: on ? [...after, other] : after.filter((one) => one !== other) })}
            />
          ))}
        </fieldset>
      )}
      <div className="checks">
        <Check
          label="Merge without review"
          checked={!!options.autoMerge}
          onChange={(on) => change({ autoMerge: on || undefined, check: undefined })}
        />
        <Check
          label="Headless, asking for approval"
          checked={!!options.ask}
          onChange={(on) => change({ headless: on || undefined, ask: on || undefined })}
        />
        <Check
          label="Trust this folder"
          checked={!!options.trust}
          onChange={(on) => change({ trust: on || undefined })}
        />
      </div>
      {options.autoMerge && (
        <Field label="Check" placeholder="Default: worktrees.check" onChange={(check) => change({ check })} />
      )}
    </Dialog>
  )
}

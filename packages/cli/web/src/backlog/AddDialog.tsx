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
import { looksLikeList } from "./isList.ts"
import { makeKept } from "./kept.ts"
import { Preview } from "./Preview.tsx"

interface AddDialogProps {
  /** The names that a new task can come after. */
  readonly open: ReadonlyArray<string>
  readonly dir: string | undefined
}

const useText = makeKept<string>()

/** One task, or the text of a task file, which is shown as it was read before it is added. What is left empty is left to the user's settings. */
export const AddDialog = ({ open, dir }: AddDialogProps): ReactNode => {
  const [text = "", setText] = useText("add")
  const [saidList, setList] = useState<boolean>()
  const [name, setName] = useState<string>()
  const [options, setOptions] = useState<TaskOptions>({ dir })
  const [read, setRead] = useState<{ readonly of: string; readonly file: AddedFile }>()
  const action = useAction()
  const agents = useAgents()
  const change = (part: TaskOptions): void => setOptions({ ...options, ...part })
  const after = options.after ?? []
  const isList = saidList ?? looksLikeList(text)
  const asked = JSON.stringify([text, options])
  const preview = isList && read?.of === asked ? read.file : undefined

  const added = ({ tasks }: TaskList, isShown: boolean): void => {
    toast(`Added ${plural(tasks.length, "task")}.`)
    setText(undefined)
    if (isShown) closeOverlay()
  }
  const submit = (): void => {
    if (!isList) return action.run(api.tasks.add({ payload: { tasks: [{ ...options, prompt: text, name }] } }), added)
    const request = api.tasks.addFile({ payload: { text, defaults: options, dryRun: preview === undefined } })
    action.run(request, preview ? added : (file) => setRead({ of: asked, file }))
  }
  const label = !isList ? "Add" : preview ? `Add ${plural(preview.tasks.length, "task")}` : "Preview"
  return (
    <Dialog
      title="Add to the backlog"
      action={action}
      onSubmit={submit}
      submit={{ label, disabled: preview?.tasks.length === 0 }}
    >
      <Prose
        label={isList ? "Tasks" : "Task"}
        required
        placeholder="What is to be done? Or paste a Markdown list, or a task file."
        defaultValue={text}
        onChange={setText}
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
      {preview && <Preview {...preview} />}
    </Dialog>
  )
}

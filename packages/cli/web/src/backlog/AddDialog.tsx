import type { AddedFile, TaskList, TaskOptions } from "@muster/contracts"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useQuery } from "../api/useQuery.ts"
import { plural } from "../lib/format.ts"
import { fleet } from "../live/state.ts"
import { toast } from "../live/toasts.ts"
import { closeOverlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Check } from "../ui/Check.tsx"
import { Dialog } from "../ui/Dialog.tsx"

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
  const { pending, error, run } = useAction()
  const imported = useQuery("projects", () => api.projects.list()).value?.projects ?? []
  const here = (fleet.get()?.workers ?? []).filter(({ machine }) => !machine)
  const projects = new Set([...here.map(({ project }) => project), ...imported])
  const agents = useQuery("agents", () => api.live.agents()).value?.agents ?? []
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
      pending={pending}
      error={error}
      onClose={closeOverlay}
      onSubmit={() => run(request, added)}
      action={<Button type="submit" label="Add" tone="primary" pending={pending} />}
    >
      <label className="field">
        {isList ? "Tasks" : "Task"}
        <textarea
          rows={4}
          required
          placeholder={
            isList ? "A Markdown list with one task in each item, or a task file's YAML" : "What is to be done?"
          }
          data-autofocus
          onChange={({ target }) => setText(target.value)}
        />
      </label>
      <Check label="This is a list of several tasks" checked={isList} onChange={setList} />
      <label className="field">
        Repository
        <input
          list="repositories"
          defaultValue={dir}
          placeholder="Where muster serve was started"
          spellCheck={false}
          autoCapitalize="off"
          onChange={({ target }) => change({ dir: target.value.trim() || undefined })}
        />
        <datalist id="repositories">
          {[...projects].map((path) => (
            <option key={path} value={path} />
          ))}
        </datalist>
      </label>
      <div className="field-row">
        <label className="field">
          Agent
          <select onChange={({ target }) => change({ agent: target.value || undefined })}>
            <option value="">Default</option>
            {agents
              .filter(({ abilities }) => abilities.includes("terminal") || abilities.includes("headless"))
              .map(({ name, label }) => (
                <option key={name} value={name}>
                  {label}
                </option>
              ))}
          </select>
        </label>
        <label className="field">
          Name
          <input
            placeholder="Automatic"
            disabled={isList}
            onChange={({ target }) => setName(target.value.trim() || undefined)}
          />
        </label>
        <label className="field">
          Target
          <input
            placeholder="Its branch"
            spellCheck={false}
            autoCapitalize="off"
            onChange={({ target }) => change({ into: target.value.trim() || undefined })}
          />
        </label>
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
        <label className="field">
          Check
          <input
            placeholder="Default: worktrees.check"
            spellCheck={false}
            autoCapitalize="off"
            onChange={({ target }) => change({ check: target.value.trim() || undefined })}
          />
        </label>
      )}
    </Dialog>
  )
}

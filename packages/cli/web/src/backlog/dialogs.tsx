import type { Refusal, Task, TaskEdit } from "@muster/contracts"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { inWrittenOrder } from "../conversation/Code.tsx"
import { plural } from "../lib/format.ts"
import { navigate, paths } from "../lib/router.ts"
import { toast } from "../live/toasts.ts"
import { closeOverlay } from "../shell/overlay.ts"
import { Dialog } from "../ui/Dialog.tsx"
import { Check, Field, Prose } from "../ui/fields.tsx"
import { makeKept } from "./kept.ts"

/** What a person does to a task. The views follow the backlog, so none has to be told. */

interface TaskProps {
  readonly task: Task
}

const close = (_: unknown, isShown: boolean): void => void (isShown && closeOverlay())

const useMessage = makeKept<string>()

export const RetryDialog = ({ task }: TaskProps): ReactNode => {
  const [message, setMessage] = useMessage(task.id)
  const action = useAction()
  const sent = (_: unknown, isShown: boolean): void => {
    setMessage(undefined)
    close(_, isShown)
  }
  return (
    <Dialog
      title={`Retry ${task.name}`}
      action={action}
      onSubmit={() => action.run(api.tasks.retry({ path: { id: task.id }, payload: { message } }), sent)}
      submit={{ label: "Queue it" }}
    >
      <Prose
        label="Message"
        placeholder="What should its agent know?"
        required={task.state === "review"}
        defaultValue={message}
        onChange={setMessage}
      />
      <p className="muted">If its agent failed or gave up, it hears why. It goes on once a run is at work.</p>
    </Dialog>
  )
}

const useEdit = makeKept<TaskEdit>()

export const EditDialog = ({ task }: TaskProps): ReactNode => {
  const [edit = {}, setEdit] = useEdit(task.id)
  const action = useAction()
  const change = (part: TaskEdit): void => setEdit({ ...edit, ...part })
  const saved = (_: unknown, isShown: boolean): void => {
    setEdit(undefined)
    close(_, isShown)
  }
  const { prompt, after, priority, autoMerge, check, into } = { ...task, ...edit }
  return (
    <Dialog
      title={`Edit ${task.name}`}
      action={action}
      onSubmit={() => action.run(api.tasks.edit({ path: { id: task.id }, payload: edit }), saved)}
      submit={{ label: "Save" }}
    >
      <Prose label="Prompt" rows={7} required defaultValue={prompt} onChange={(prompt = "") => change({ prompt })} />
      <Field
        label="After"
        placeholder="Names of tasks, with commas"
        defaultValue={after?.join(", ")}
        onChange={(names = "") => change({ after: names.split(",").flatMap((name) => name.trim() || []) })}
      />
      <div className="field-row">
        <Field
          label="Priority"
          type="number"
          min={-1000}
          max={1000}
          defaultValue={priority ?? 0}
          onChange={(text) => change({ priority: Number(text ?? 0) })}
        />
        <Field label="Target" required defaultValue={into} onChange={(into = "") => change({ into })} />
      </div>
      <Field
        label="Check"
        placeholder={task.check === null && edit.check === undefined ? "Default: worktrees.check" : "None"}
        defaultValue={check ?? undefined}
        onChange={(check) => change({ check: check ?? (task.check === null ? undefined : "") })}
      />
      <Check label="Merge without review" checked={!!autoMerge} onChange={(autoMerge) => change({ autoMerge })} />
      {task.worker && task.state !== "cancelled" && (
        <p className="muted">
          With another prompt, order or target it starts afresh. Its work so far stays on its branch.
        </p>
      )}
    </Dialog>
  )
}

export const RevertDialog = ({ task }: TaskProps): ReactNode => {
  const [check, setCheck] = useState<string>()
  const action = useAction()
  const revert = (withLater?: boolean): void =>
    action.run(api.tasks.revert({ path: { id: task.id }, payload: { withLater, check } }), ({ tasks }, isShown) => {
      toast(`Reverted ${tasks.length === 1 ? task.name : plural(tasks.length, "task")}.`)
      close(tasks, isShown)
    })
  return (
    <Dialog
      title={`Revert ${task.name}?`}
      action={action}
      onSubmit={() => revert()}
      submit={{ label: "Take it out", tone: "danger" }}
      remedies={[{ label: "Revert them all", option: "withLater", run: () => revert(true) }]}
    >
      <p>A new commit takes its work off {task.into}, if the check passes without it. You can then retry the task.</p>
      <Field label="Check" placeholder={task.check ?? "Default: worktrees.check"} onChange={setCheck} />
    </Dialog>
  )
}

export const AllowDialog = ({ task, refusal }: TaskProps & { readonly refusal: Refusal }): ReactNode => {
  const action = useAction()
  const { kind, what, advice } = refusal
  return (
    <Dialog
      title={kind === "host" ? "Allow this host?" : "Allow writes to this folder?"}
      action={action}
      onSubmit={() => action.run(api.tasks.allow({ path: { id: task.id }, payload: { what } }), close)}
      submit={{ label: "Allow it", tone: "danger" }}
    >
      <p className="verbatim">
        <code>{inWrittenOrder(advice?.[0]?.args?.at(-1) ?? what)}</code>
      </p>
      <p>
        Every agent and check of this repository can then{" "}
        {kind === "host" ? "send anything there" : "change what is in it"}. Retry the task for it to try again.
      </p>
    </Dialog>
  )
}

/** A secret is let through only by a word of its own. */
export const MergeAnywayDialog = ({ task }: TaskProps): ReactNode => {
  const [allowSecrets, setAllowSecrets] = useState(false)
  const action = useAction()
  const { push, commit } = task.advice?.find((one) => one.action === "merge")?.options ?? {}
  const hasSecret = task.held.some(({ reason }) => reason === "secret")
  const id = task.workerId ?? ""
  const payload = { push: push === true, commit: commit === true, allowSecrets }
  return (
    <Dialog
      title={`Merge ${task.name} anyway?`}
      action={action}
      onSubmit={() =>
        action.run(api.merging.merge({ path: { id }, payload }), ({ merges: [result] }, isShown) => {
          close(result, isShown)
          if (result?.commit) return toast(`Merged ${task.name} into ${result.into}.`)
          // The review has what went wrong, and the ways to mend it.
          if (isShown) navigate(paths.worker(id, "review"))
          else toast(result?.reason ?? `${task.name} was not merged.`)
        })
      }
      submit={{ label: "Merge", tone: "danger", disabled: hasSecret && !allowSecrets }}
    >
      <p className="verbatim">{task.detail}</p>
      <p>Its check must still pass before {task.into} moves.</p>
      {hasSecret && <Check label="What was found is no secret" checked={allowSecrets} onChange={setAllowSecrets} />}
    </Dialog>
  )
}

/** Without a task: all that are open. */
export const CancelDialog = ({ task }: Partial<TaskProps>): ReactNode => {
  const action = useAction()
  return (
    <Dialog
      title={task ? `Cancel the task ${task.name}?` : "Cancel every open task?"}
      action={action}
      onSubmit={() => action.run(task ? api.tasks.cancel({ path: { id: task.id } }) : api.tasks.cancelAll(), close)}
      submit={{ label: task ? "Give it up" : "Give them up", tone: "danger" }}
    >
      <p>
        {task
          ? `${task.worker ? "Its worker is closed, and its work is kept. " : ""}Tasks that come after it stay queued.`
          : "Their workers are closed, and their work is kept. Each can be retried."}
      </p>
    </Dialog>
  )
}

import { type Advice, adviceInWords, atShell, workerOf } from "@muster/contracts"
import * as Input from "@muster/contracts/team/inputs"
import { CancelTasksInput, ListTasksInput, RetryTasksInput, RunTasksInput } from "@muster/contracts/team/taskInputs"

/** Advice for a coordinator: the tool to call, or else what to ask of the user. */

/** By action: its tool, that tool's input, and the parameters that take the advice's `args`. */
const TOOLS = new Map<string | undefined, readonly [string, { readonly fields: object }, ...Array<string>]>([
  ["ls", ["list_workers", Input.ListWorkersInput]],
  ["status", ["examine_worker", Input.WorkerInput]],
  ["show", ["read_worker_logs", Input.ReadWorkerLogsInput]],
  ["wait", ["wait_idle_workers", Input.WaitIdleWorkersInput]],
  ["send", ["message_workers", Input.MessageWorkersInput, "message"]],
  ["approve", ["approve_worker", Input.DialogInput]],
  ["deny", ["deny_worker", Input.DenyWorkerInput, "reason"]],
  ["answer", ["answer_worker", Input.AnswerWorkerInput, "answer"]],
  ["interrupt", ["interrupt_worker", Input.WorkerInput]],
  ["retry", ["retry_worker", Input.WorkerInput]],
  ["resume", ["resume_worker", Input.ResumeWorkerInput]],
  ["close", ["close_workers", Input.CloseWorkersInput]],
  ["merge", ["merge_workers", Input.MergeWorkersInput]],
  ["sync", ["sync_workers", Input.SyncWorkersInput]],
  ["adopt", ["discover_workers", Input.DiscoverWorkersInput]],
  ["task ls", ["list_tasks", ListTasksInput]],
  ["task show", ["list_tasks", ListTasksInput]],
  ["task run", ["run_tasks", RunTasksInput]],
  ["task retry", ["retry_tasks", RetryTasksInput]],
  ["task cancel", ["cancel_tasks", CancelTasksInput]],
  [undefined, ["spawn_workers", Input.WorkerConfig]],
])

/** The options whose parameters have other names. */
const RENAMED = new Map([
  ["all", "include_closed"],
  ["dir", "project_path"],
  ["worktree", "use_worktree"],
])

const stepOf = (one: Advice): string => {
  const { action, task, machine, args = [], options = {} } = one
  const [tool, { fields } = { fields: {} }, ...places] = TOOLS.get(action) ?? []
  const worker = workerOf(one)
  const given = {
    ...(worker && ("session_ids" in fields ? { session_ids: [worker] } : { session_id: worker })),
    ...(task && { names: [task] }),
    ...Object.fromEntries(args.map((value, at) => [places[at] ?? "", value])),
    ...Object.fromEntries(Object.entries(options).map(([name, value]) => [RENAMED.get(name) ?? name, value])),
  }
  const isHere = machine === undefined || worker !== undefined || action === undefined
  if (tool === undefined || !isHere || Object.keys(given).some((name) => !Object.hasOwn(fields, name)))
    return `ask the user to ${atShell(one)}`
  return `call ${tool}${action === undefined ? " again" : ""} with ${JSON.stringify(given)}`
}

/** The same, with a `hint` in place of any `advice`. */
export const withHint = <A extends { readonly advice?: ReadonlyArray<Advice> }>({
  advice,
  ...rest
}: A): Omit<A, "advice"> & { readonly hint?: string } => ({
  ...rest,
  ...(advice?.[0] && { hint: adviceInWords(advice, stepOf) }),
})

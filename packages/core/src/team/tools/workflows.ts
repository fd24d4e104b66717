/** A routine that a person starts, and the coordinator carries out with the tools and git. */
export interface Workflow {
  readonly name: string
  readonly description: string
  /** What the person may add after the command. */
  readonly argument?: { readonly name: string; readonly description: string }
  readonly steps: ReadonlyArray<string>
}

const worker = { name: "worker", description: "A worker's name or id, or its branch" }

const FIND_BRANCH =
  "Find the worker's branch and worktree with list_workers (include_closed). If I named none, or it is still busy, ask me."
const CHECK_COMMITTED = "If its worktree has uncommitted changes, have the worker commit them, or ask me."
const FIND_PARENT = "Find the branch that it was cut from, with `git reflog` and `git merge-base`. Ask me if in doubt."

/** The prompts that the MCP server offers. */
export const WORKFLOWS: ReadonlyArray<Workflow> = [
  {
    name: "spawn-workers",
    description: "Split work among workers, watch them and review the results",
    argument: { name: "tasks", description: "The tasks, or issue ids" },
    steps: [
      "List the tasks. If I gave none, use those that we have discussed, or the ready issues (issue_tracker_help).",
      "Order them: a task that needs another's result, or edits the same files, goes after it.",
      "Start those that can run now with one spawn_workers call. Give each an issue_id, or a prompt that stands alone.",
      'Call wait_idle_workers with mode "any". Answer questions with message_workers, and bring permission requests to me.',
      "Review each finished worker's commits, and send back what falls short. Then close it, and start what it unblocked.",
      "End with a table of task, worker, branch and result.",
    ],
  },
  {
    name: "check-workers",
    description: "Show what each worker is doing",
    steps: [
      "Call list_workers and poll_worker_changes, and read_worker_logs where a worker's progress isn't clear.",
      "Show a table of name, task, branch, last activity and one of: ACTIVE, WAITING (for me), READY (has no task), " +
        "COMPLETED, STUCK, STOPPED.",
      "Suggest a next step for each that isn't ACTIVE. Change nothing.",
    ],
  },
  {
    name: "merge-worker",
    description: "Merge a worker's branch into its parent",
    argument: worker,
    steps: [
      FIND_BRANCH,
      CHECK_COMMITTED,
      FIND_PARENT,
      "In the main checkout, which must be clean, switch to the parent, pull it, and `git merge --no-ff` the branch.",
      "On a conflict, stop and ask me. Otherwise run the tests, and push if they pass and the parent has an upstream.",
      "Close the worker with close_workers, and delete the branch with `git branch -d`.",
    ],
  },
  {
    name: "pr-worker",
    description: "Open a pull request for a worker's branch",
    argument: worker,
    steps: [
      FIND_BRANCH,
      CHECK_COMMITTED,
      FIND_PARENT,
      "Push the branch, and run `gh pr create` against the parent. Describe the change from its commits and its issue.",
      "Give me the link. Leave the worker open, for changes that the review asks for.",
    ],
  },
  {
    name: "team-summary",
    description: "Sum up what the team has done",
    steps: [
      'Gather list_workers (include_closed), list_worktrees, usage (by "worker") and each branch\'s commits.',
      "For each worker give its task or issue, its commits, and whether its branch is merged, in review or open.",
      "End with totals, and what is left to do. Change nothing.",
    ],
  },
  {
    name: "cleanup-worktrees",
    description: "Remove the worktrees whose work is merged",
    steps: [
      "Call list_worktrees and list_workers. For each worktree, check `git status` and whether its branch is merged.",
      "Where it is clean and merged, close its worker if that is idle, or `git worktree remove` it if it has none. " +
        "Then delete the branch with `git branch -d`.",
      "Call list_worktrees with remove_orphans.",
      "Never force or discard. List whatever has unmerged or uncommitted work, and ask me about it.",
    ],
  },
]

/** The message that starts a workflow. */
export const workflowPrompt = ({ description, argument, steps }: Workflow, given: string | undefined): string =>
  [
    `${description}, with muster's tools.`,
    steps.map((step, at) => `${at + 1}. ${step}`).join("\n"),
    ...(argument !== undefined && given ? [`The ${argument.name}: ${given}`] : []),
  ].join("\n\n")

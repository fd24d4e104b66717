import { fullName, type Worker } from "@muster/contracts"
import { quote } from "shell-quote"
import { HOW_TO_END } from "../../tasks/verdict.ts"
import { type Tracker, trackerCommands } from "./trackers.ts"

export interface Assignment {
  readonly name: string
  readonly task: string | undefined
  readonly issueId: string | undefined
  readonly tracker: Tracker | undefined
  readonly inWorktree: boolean
}

const issueSteps = (issueId: string, tracker: Tracker | undefined): string => {
  const commit = `Commit everything, with the subject "${issueId}: <summary>".`
  if (tracker === undefined)
    return `Your issue is ${issueId}. Read it in the project's tracker and implement it. ${commit}`
  const commands = trackerCommands(tracker, quote([issueId]))
  return [
    `Your issue is ${issueId}.`,
    `1. Read it: \`${commands.show_issue}\``,
    `2. Claim it: \`${commands.start_work}\``,
    "3. Implement it, and test what you changed.",
    `4. Close it: \`${commands.close_issue}\``,
    `5. ${commit}`,
  ].join("\n")
}

/** A worker's first message. The task comes last, as it was given. */
export const workerPrompt = ({ name, task, issueId, tracker, inWorktree }: Assignment): string =>
  [
    `You are ${name}, a worker in a team. A coordinator reads the last message of each of your turns.`,
    `Work on your own until the task is done or you are blocked. To ask something, end your turn with the question. ${HOW_TO_END}`,
    inWorktree && "You are in a git worktree of your own. Commit your work on its branch, and never push.",
    issueId !== undefined && issueSteps(issueId, tracker),
    task !== undefined && `Your task:\n\n${task}`,
    task === undefined && issueId === undefined && "Your task comes in the next message. For now, reply only: Ready.",
  ]
    .filter((paragraph) => paragraph !== false)
    .join("\n\n")

export interface Assigned {
  readonly worker: Worker
  readonly hasTask: boolean
}

const assignmentLine = ({ worker, hasTask }: Assigned): string => {
  const doing = hasTask ? `works on ${worker.issueId ?? "your prompt"}` : "awaits a task: send it with message_workers"
  const branch = worker.worktree === null ? "" : ` (branch ${worker.worktree.branch})`
  const dialog = worker.waitingFor === null ? "" : `. First it needs a person: ${worker.waitingFor.summary}`
  return `- ${fullName(worker)}${branch} ${doing}${dialog}`
}

/** What a coordinator should know about the workers that it has just started. */
export const coordinatorGuidance = (team: ReadonlyArray<Assigned>): string =>
  [
    ...team.map(assignmentLine),
    "",
    "wait_idle_workers gives their replies, and returns early if one needs a person. " +
      "Review each worker's commits before close_workers. Branches outlive closing, and so does uncommitted work.",
  ].join("\n")

import { type TaskDiff, TaskStateError } from "@muster/contracts"
import { Effect } from "effect"
import { Branches } from "../../merging/Branches.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { worktreeOf } from "../../workers/view.ts"
import { Workers } from "../../workers/Workers.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { reconcile } from "../look.ts"
import { ThisMachine } from "../machine.ts"
import type { TaskRecord } from "../record.ts"
import { locate, targetOf } from "../targets.ts"
import { TaskStore } from "../TaskStore.ts"
import { find } from "../view.ts"

/** The form that it has after its merge too. */
const READABLE = { readable: true }

/** What a task has changed. It takes only the task's record and git, which outlast the log. */

/** The task's repository on this machine. What another machine ran is read in the clone that the caller is in. */
export const repoOf = Effect.fnUntraced(function* ({ name, project, holder, work }: TaskRecord) {
  const [branches, { id, isShared }] = [yield* Branches, yield* ThisMachine]
  if (!isShared) return yield* branches.repo(project)
  if (holder === id && work !== null) return yield* branches.repo(work.repo)
  const here = yield* Effect.option(locate((yield* makeResolvePath)("."), true))
  if (here._tag === "Some" && here.value.project === project) return yield* branches.repo(here.value.top)
  return yield* new TaskStateError({ message: `${name} is a task of ${project}. Run this in a clone of that.` })
})

const mergedDiff = Effect.fnUntraced(function* (task: TaskRecord, commit: string) {
  const repo = yield* repoOf(task)
  if ((yield* ThisMachine).isShared && (yield* repo.commitOf(commit)) === undefined)
    yield* repo.tipOf(yield* targetOf(task), { fetch: true })
  const base = yield* repo.commitOf(task.base ?? `${commit}~1`)
  if (base === undefined || (yield* repo.commitOf(commit)) === undefined)
    return yield* new TaskStateError({ message: `${task.name} was merged as ${commit}, which ${repo.root} lacks.` })
  return yield* repo.patch(base, commit)
})

/** The log forgets a closed worker. Its worktree or branch stays while that holds work, and else the name is free again. */
const keptDiff = Effect.fnUntraced(function* (task: TaskRecord, repo: string, branch: string | null) {
  const worktrees = yield* Worktrees
  const workers = (yield* (yield* SessionRegistry).list).map(worktreeOf)
  const namesakes = yield* (yield* TaskStore).list({ names: [task.name], project: task.project })
  const isTaken =
    workers.some((other) => other?.repo === repo && other.branch === branch) ||
    namesakes.some(({ stateSince, work }) => stateSince > task.stateSince && work?.worker?.branch === branch)
  const git = yield* (yield* Branches).repo(repo)
  const tip = branch === null || isTaken ? undefined : yield* git.tipOf({ into: branch, push: false })
  if (tip === undefined)
    return yield* new TaskStateError({ message: `${task.name} was not merged, and no branch holds work of its.` })
  const onto = yield* git.tipOf(yield* targetOf(task))
  const base = (onto && (yield* git.mergeBase(onto, tip))) ?? tip
  const kept = (yield* worktrees.list(repo)).find((one) => one.branch === branch)
  return yield* kept
    ? worktrees.diff({ path: kept.path, repo, base, target: task.into }, READABLE)
    : git.patch(base, tip)
})

const patchOf = Effect.fnUntraced(function* (task: TaskRecord) {
  const { name, state, commit, holder, work } = task
  if (commit !== null) return yield* mergedDiff(task, commit)
  if (state === "merged" || work?.worker === undefined) return ""
  if (holder !== (yield* ThisMachine).id)
    return yield* new TaskStateError({ message: `${name} is not merged, and its work is on the machine that took it.` })
  const { id, branch } = work.worker
  return yield* Effect.catchTag((yield* Workers).diff(id, READABLE), "WorkerNotFoundError", () =>
    keptDiff(task, work.repo, branch),
  )
})

export const diffOf = Effect.fnUntraced(function* (task: TaskRecord) {
  const diff = yield* patchOf(task)
  const whole: TaskDiff = { diff, files: yield* (yield* Branches).filesOf(diff) }
  return task.commit !== null && !task.base ? { ...whole, isPartial: true } : whole
})

export const diff = Effect.fnUntraced(function* (ref: string) {
  yield* reconcile
  const task = yield* find(ref)
  if (task.commit !== null && !task.base)
    yield* Effect.logWarning(`Where ${task.name}'s work began was not recorded, so this is only its last commit.`)
  return yield* diffOf(task)
})

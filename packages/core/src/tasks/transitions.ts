import { Advice, advise, TaskEvent, TaskState } from "@muster/contracts"
import { isFinished, type Rest, type TaskRecord, type Work } from "./record.ts"

/** The ways in which a stored task changes, each as a function of data. */

const TIMELINE = { entries: 200, detail: 500 }

/** Each attempt says whether it is contained, so that none loses its sandbox by leaving that out. */
export const newWork = ({ key, repo, sandbox }: Pick<Work, "key" | "repo" | "sandbox">): Work => ({
  key,
  repo,
  sandbox,
  resumes: 0,
  cutOffs: 0,
})

/** Fields to set. Those of `work` are set one by one, and `note` is added to the timeline. */
export interface Changes extends Partial<Omit<TaskRecord, "work" | "timeline">> {
  readonly work?: Partial<Work> | undefined
  readonly replaceWork?: Work | null
  readonly note?: Omit<TaskEvent, "at">
}

/** A change of state is on the timeline too. */
export const applied = (task: TaskRecord, { work, replaceWork, note, ...fields }: Changes, at: string): TaskRecord => {
  const next = {
    ...task,
    ...fields,
    work: replaceWork === undefined ? task.work && { ...task.work, ...work } : replaceWork,
  }
  const isNew = next.state !== task.state
  const news = [
    ...(note ? [note] : []),
    ...(isNew ? [{ what: next.state, detail: next.error ?? next.detail ?? "" }] : []),
  ]
  if (news.length === 0) return next
  const all = [
    ...(task.timeline ?? []),
    ...news.map(({ what, detail }) => ({ at, what, detail: detail.slice(0, TIMELINE.detail) })),
  ]
  const timeline = all.length > TIMELINE.entries ? [...all.slice(0, 1), ...all.slice(1 - TIMELINE.entries)] : all
  return { ...next, timeline, stateSince: isNew ? at : task.stateSince }
}

/** What is said of a task in one state doesn't outlast that state. */
export const becomes = (
  state: TaskState,
  said: Partial<Pick<TaskRecord, "error" | "detail" | "advice" | "resetsAt">> = {},
): Changes => ({
  state,
  error: null,
  detail: null,
  advice: undefined,
  resetsAt: null,
  ...said,
})

/** Back among the queued, for any machine to take. */
export const UNCLAIMED: Changes = {
  ...becomes("queued"),
  holder: null,
  replaceWork: null,
  setback: undefined,
  held: undefined,
}

export const resting = (rest: Rest): Changes => {
  const { because, detail, advice } = rest
  const state = because === "review" || because === "empty" || because === "stacked" ? "review" : "waiting"
  return { ...becomes(state, { detail, advice }), work: { rest, nudges: 0, outgoing: undefined, isRetried: false } }
}

export const merged = (
  task: TaskRecord,
  { commit, base }: { readonly commit: string | null; readonly base: string | null },
  remarks: ReadonlyArray<string> = [],
): Changes => ({
  ...becomes("merged", { detail: [...(task.work?.remarks ?? []), ...remarks].join(" ") || null }),
  commit,
  base,
  setback: undefined,
  // A run that was killed just after it moved the target has not closed the worker.
  leftovers: (task.work?.isLanding || task.work?.proposal) && !isFinished(task) ? leaving(task) : task.leftovers,
})

export const telling = ({ key, told = 0 }: Work, turn: string, text: string): Partial<Work> => ({
  outgoing: { key: `${key}:told:${told}`, text, turn },
  told: told + 1,
})

const ANSWERS = { most: 10, each: 10_000 }

export const answered = ({ answers = [] }: TaskRecord, text: string | undefined): Changes =>
  text === undefined ? {} : { answers: [...answers, text.slice(0, ANSWERS.each)].slice(-ANSWERS.most) }

export const toRetry = ({ name }: Pick<TaskRecord, "name">): Advice => ({
  action: "task retry",
  task: name,
  to: "try again",
})

export const toGoOn = (worker: { readonly name: string }): Advice =>
  advise("send", worker, { args: ["MESSAGE"], to: "go on" })

/** The task's leftovers, with all of its present workers among them but the one with the key `kept`. */
export const leaving = ({ leftovers, holder, work }: TaskRecord, kept?: string): TaskRecord["leftovers"] => {
  const keys = [work?.key, work?.reviewer, work?.heir?.key].flatMap((key) =>
    key === undefined || key === kept ? [] : key,
  )
  const others = keys.filter((key) => !leftovers.some((one) => one.key === key))
  return holder === null ? leftovers : [...leftovers, ...others.map((key) => ({ holder, key }))]
}

import { fullName, type Task, type Worker } from "@muster/contracts"

/** What `top` shows and what a key means there. Pure: the terminal and the services are elsewhere. */

/** A worker, with its task if it has one, or a task that has no open worker. */
export interface Row {
  readonly id: string
  readonly name: string
  readonly worker?: Worker
  readonly task?: Task
  /** It has left the list, and is kept while the cursor is on it. */
  readonly isGone?: boolean
}

/** What a key asks for. `request` is the one that was on the screen. */
export type Action =
  | { readonly kind: "quit" }
  | { readonly kind: "spawn"; readonly text?: string }
  | {
      readonly kind: "approve" | "deny" | "answer" | "send" | "interrupt" | "retry" | "attach" | "merge" | "close"
      readonly row: Row
      readonly request?: string
      readonly text?: string
    }

/** A line that is being typed, or a yes that is awaited. It holds its target, so later changes can't redirect it. */
export interface Prompt {
  readonly label: string
  readonly action: Exclude<Action, { kind: "quit" }> | "filter"
  /** Undefined for a yes or no. */
  readonly text?: string
}

export interface Model {
  /** All of them, by urgency, and those that are listed, in their order on the screen. */
  readonly all: ReadonlyArray<Row>
  readonly rows: ReadonlyArray<Row>
  readonly cursor: number
  readonly filter: string
  readonly view: "auto" | "conversation" | "diff" | "help"
  /** Lines from where the view opens: its top or, for a conversation, its end. */
  readonly scroll: number
  readonly prompt?: Prompt
  readonly notice: string
  /** Why the last run stopped early. */
  readonly banner?: string
  /** When the selected row's request took another's place, or came up by itself, and when the last key was pressed. */
  readonly requestAt: number
  readonly keyAt?: number
}

export interface Key {
  /** As Node's readline names it, or the character. */
  readonly name: string
  /** What it would type. */
  readonly text: string
  readonly isPasted: boolean
}

/** Nobody has read a request this soon after it came up: the key was meant for what was there before. */
export const READING_MS = 750
/** While someone moves through the list, nothing in it changes places. */
export const STILL_MS = 3000
const PAGE_LINES = 10

export const EMPTY: Model = {
  all: [],
  rows: [],
  cursor: 0,
  filter: "",
  view: "auto",
  scroll: 0,
  notice: "",
  requestAt: 0,
}

export const needsPerson = ({ worker, task }: Row): boolean => worker?.state === "waiting" || Boolean(task?.next)

/** Closing only its worker would leave it failed, and still in need of a person. */
export const isCancellable = ({ worker, task }: Row): boolean =>
  task !== undefined && (worker === undefined || task.state === "failed" || task.held.length > 0)

const urgency = (row: Row): number => {
  const { worker } = row
  if (needsPerson(row)) return worker?.state === "waiting" ? 0 : 1
  return worker?.lastError || worker?.stuck ? 2 : worker ? 3 : 4
}

export const rowsOf = (workers: ReadonlyArray<Worker>, tasks: ReadonlyArray<Task>): ReadonlyArray<Row> => {
  const taskOf = new Map(tasks.map((task) => [task.workerId, task]))
  const open = new Set(workers.map(({ id }) => id))
  return [
    ...workers.map((worker): Row => ({ id: worker.id, name: fullName(worker), worker, task: taskOf.get(worker.id) })),
    ...tasks
      .filter(({ workerId }) => workerId === null || !open.has(workerId))
      .map((task): Row => ({ id: `task ${task.id}`, name: task.name, task })),
  ].sort((a, b) => urgency(a) - urgency(b))
}

export const selected = ({ rows, cursor }: Model): Row | undefined => rows[cursor]
const requestOf = (model: Model): string | undefined => selected(model)?.worker?.waitingFor?.requestId

const matches = ({ name, worker, task }: Row, filter: string): boolean =>
  [name, worker?.state, worker?.agent, worker?.project, worker?.purpose, worker?.note, task?.state, task?.prompt].some(
    (text) => text?.toLowerCase().includes(filter.toLowerCase()),
  )

/** Takes in the rows as they are now. The cursor stays on its row and, once a key has been pressed, in its place. */
export const arrange = (model: Model, all: ReadonlyArray<Row>, now: number): Model => {
  const [before, { keyAt, filter }] = [selected(model), model]
  const fresh = new Map(all.filter((row) => matches(row, filter)).map((row) => [row.id, row]))
  const kept = (row: Row): Row => fresh.get(row.id) ?? { id: row.id, name: row.name, isGone: true }
  let rows = [...fresh.values()]
  if (keyAt !== undefined && now - keyAt < STILL_MS) {
    const listed = new Set(model.rows.map(({ id }) => id))
    rows = [...model.rows.map(kept), ...rows.filter(({ id }) => !listed.has(id))]
  } else if (keyAt !== undefined && before) {
    rows = rows.filter(({ id }) => id !== before.id).toSpliced(model.cursor, 0, kept(before))
  }
  const next = {
    ...model,
    all,
    rows,
    cursor: Math.max(
      0,
      rows.findIndex(({ id }) => id === before?.id),
    ),
  }
  return requestOf(next) === requestOf(model) ? next : { ...next, requestAt: now, scroll: 0 }
}

const moveTo = (model: Model, cursor: number): Model => ({
  ...model,
  cursor: Math.max(0, Math.min(cursor, model.rows.length - 1)),
  view: model.view === "diff" ? "diff" : "auto",
  scroll: 0,
})

const filtered = (model: Model, filter: string): Model =>
  moveTo({ ...model, filter, rows: model.all.filter((row) => matches(row, filter)) }, 0)

type Outcome = readonly [Model, Action?]

const typed = (model: Model, prompt: Prompt, { name, text, isPasted }: Key): Outcome => {
  const { action } = prompt
  const closed = { ...model, prompt: undefined }
  if (prompt.text === undefined)
    return isPasted ? [model] : name === "y" && action !== "filter" ? [closed, action] : [closed]
  if (!isPasted && name === "escape") return [action === "filter" ? filtered(closed, "") : closed]
  if (!isPasted && name === "return")
    return action === "filter" || prompt.text.trim() === "" ? [closed] : [closed, { ...action, text: prompt.text }]
  const line = name === "backspace" ? prompt.text.replace(/.$/su, "") : name === "C-u" ? "" : prompt.text + text
  const next = { ...model, prompt: { ...prompt, text: line } }
  return [action === "filter" ? filtered(next, line) : next]
}

const onRequest = (
  model: Model,
  row: Row,
  kind: "approve" | "deny" | "answer",
  now: number,
  label?: string,
): Outcome => {
  const request = requestOf(model)
  if (request === undefined) return [{ ...model, notice: `${row.name} asks nothing.` }]
  if (model.view !== "auto" || now - model.requestAt < READING_MS)
    return [{ ...model, view: "auto", notice: "This request has just come up. Read it, then press the key again." }]
  const action = { kind, row, request }
  return label ? [{ ...model, prompt: { label, action, text: "" } }] : [model, action]
}

const onRow = (model: Model, row: Row, name: string, now: number): Outcome => {
  const ask = (label: string, kind: "send" | "retry" | "merge" | "close", text?: string): Outcome => [
    { ...model, prompt: { label, action: { kind, row }, text } },
  ]
  const heldFor = row.task?.held.map(({ reason }) => reason).join(", ")
  switch (name) {
    case "a":
      return onRequest(model, row, "approve", now)
    case "d":
      return onRequest(model, row, "deny", now)
    case "D":
      return onRequest(model, row, "deny", now, `Tell ${row.name} why not`)
    case "w":
      return onRequest(model, row, "answer", now, `Answer ${row.name}`)
    case "s":
      return ask(`Send to ${row.name}`, "send", "")
    case "m":
      return ask(`Commit and merge ${row.name}${heldFor ? `, though it is held for: ${heldFor}` : ""}? (y/n)`, "merge")
    case "x":
      return ask(`${isCancellable(row) ? "Cancel" : "Close"} ${row.name}? (y/n)`, "close")
    case "i":
      return [model, { kind: "interrupt", row }]
    case "r":
      return [model, { kind: "retry", row }]
    case "R":
      return row.task ? ask(`Retry ${row.name}, and tell its agent`, "retry", "") : [model]
    case "return":
      return [model, { kind: "attach", row }]
    default:
      return [model]
  }
}

export const press = (before: Model, key: Key, now: number): Outcome => {
  if (key.name === "C-c" && !key.isPasted) return [before, { kind: "quit" }]
  const model = { ...before, notice: "", keyAt: now }
  if (model.prompt) return typed(model, model.prompt, key)
  // A paste that lands in the list is text, and must not run as a string of commands.
  if (key.isPasted) return [before]
  const { cursor, view, scroll, rows } = model
  const row = selected(model)
  switch (key.name) {
    case "q":
      return [model, { kind: "quit" }]
    case "j":
    case "down":
      return [moveTo(model, cursor + 1)]
    case "k":
    case "up":
      return [moveTo(model, cursor - 1)]
    case "g":
    case "home":
      return [moveTo(model, 0)]
    case "G":
    case "end":
      return [moveTo(model, rows.length)]
    case "space":
    case "pagedown":
      return [{ ...model, scroll: scroll + PAGE_LINES }]
    case "b":
    case "pageup":
      return [{ ...model, scroll: scroll - PAGE_LINES }]
    case "tab": {
      const next = view === "diff" ? "auto" : view === "auto" && requestOf(model) ? "conversation" : "diff"
      return [{ ...model, view: next, scroll: 0 }]
    }
    case "?":
      return [{ ...model, view: view === "help" ? "auto" : "help", scroll: 0 }]
    case "escape":
      return [view === "help" || model.filter === "" ? { ...model, view: "auto" } : filtered(model, "")]
    case "/":
      return [{ ...model, prompt: { label: "Filter", action: "filter", text: model.filter } }]
    case "n":
      return [{ ...model, prompt: { label: "Prompt for a new worker", action: { kind: "spawn" }, text: "" } }]
    default:
      return row === undefined || row.isGone ? [model] : onRow(model, row, key.name, now)
  }
}

import measure from "fast-string-truncated-width"
import { taskDetails, taskWord } from "../output/tasks.ts"
import { colour, oneLine, plural } from "../output/text.ts"
import { question, stateOf, workerDetails } from "../output/workers.ts"
import { isCancellable, type Model, needsPerson, type Row, selected } from "./model.ts"

export interface Size {
  readonly columns: number
  readonly rows: number
}

/** The selected worker's conversation or diff, made safe, once it has been read. */
export interface Loaded {
  readonly id: string
  readonly view: "conversation" | "diff"
  readonly lines: ReadonlyArray<string>
}

const LEAST: Size = { columns: 60, rows: 10 }
const STATE_WIDTH = 9
const KEYS = "a approve  d deny  w answer  s send  ⏎ attach  tab view  ? help  q quit"
const HELP = `↑ ↓  j k  g G   Move
space  b        Scroll this side
tab             Request, conversation, diff
/               Filter; Esc clears it

a  d  D         Approve; deny; deny with a reason
w               Answer: a number, label or words
s               Send a message
i               Interrupt the turn
r  R            Retry, or resume; retry a task with a message
Enter           Attach; detach to come back
n               Spawn a worker in this folder
m               Commit, check and merge
x               Close; cancel a task
q               Quit`.split("\n")

/** Exactly `width` columns. The text may be coloured. */
const fit = (text: string, width: number): string => {
  const { index, truncated } = measure(text, { limit: width, ellipsis: "…" })
  const cut = truncated ? `${text.slice(0, index)}…` : text
  return `${cut}${truncated && colour.isColorSupported ? "\x1b[0m" : ""}${" ".repeat(Math.max(0, width - measure(cut).width))}`
}

const wrap = (line: string, width: number): ReadonlyArray<string> => {
  const parts: Array<string> = []
  for (let rest = line.replaceAll("\t", "    "); parts.length === 0 || rest !== "";) {
    const index = Math.max(1, measure(rest.slice(0, width * 16), { limit: width }).index)
    parts.push(rest.slice(0, index))
    rest = rest.slice(index)
  }
  return parts
}

const stateIn = ({ worker, task, isGone }: Row): string => {
  if (isGone) return colour.dim("gone")
  if (task?.next && worker?.state !== "waiting")
    return (task.state === "failed" ? colour.red : colour.yellow)(taskWord(task))
  if (worker?.state === "idle" && worker.limit) return colour.yellow("limited")
  if (task && (worker === undefined || worker.state === "idle"))
    return (task.state === "queued" ? colour.dim : colour.cyan)(taskWord(task))
  if (worker === undefined) return ""
  return worker.state === "idle" && worker.lastError ? colour.red("failed") : stateOf(worker)
}

/** The keys that move the selected task on. */
const keysFor = (row: Row | undefined): string => {
  if (!row?.task?.next || row.worker?.state === "waiting") return KEYS
  const { worker, task } = row
  const own =
    task.state === "review" && worker
      ? [task.held.length > 0 ? "m merge anyway" : "m merge", "R tell it", "tab diff"]
      : task.state === "queued"
        ? []
        : ["r retry", "R retry with a message"]
  return [...own, isCancellable(row) ? "x cancel" : "x close", "? help", "q quit"].join("  ")
}

const listLine = (row: Row, isSelected: boolean, width: number): string => {
  const name = fit(oneLine(row.name), width - STATE_WIDTH - 3)
  return `${isSelected ? ">" : " "}${needsPerson(row) ? colour.yellow("!") : " "}${isSelected ? colour.inverse(name) : name} ${fit(stateIn(row), STATE_WIDTH)}`
}

/** What the side shows, if it has to be read first. */
export const wanted = (model: Model): Loaded["view"] | undefined => {
  const worker = selected(model)?.worker
  if (worker === undefined || model.view === "help") return undefined
  if (model.view !== "auto") return model.view
  return worker.waitingFor === null && worker.transcriptPath !== null ? "conversation" : undefined
}

const sideOf = (model: Model, loaded: Loaded | undefined): readonly [title: string, lines: ReadonlyArray<string>] => {
  const [row, view] = [selected(model), wanted(model)]
  if (model.view === "help") return ["Keys", HELP]
  if (row === undefined) return ["", [model.filter ? "Nothing matches." : "No workers or tasks. Press n to start one."]]
  const { id, name, worker, task } = row
  const trouble = task?.error ?? worker?.lastError ?? task?.detail
  if (view) {
    const lines = loaded?.id === id && loaded.view === view ? loaded.lines : [colour.dim("Reading…")]
    return [`${name}: ${view}`, view === "conversation" && trouble ? [...lines, colour.red(oneLine(trouble))] : lines]
  }
  // The first line names the request, and the last says how to answer it from a shell.
  if (worker?.waitingFor) return [`${name} asks: ${worker.waitingFor.kind}`, question(worker).split("\n").slice(1, -1)]
  return [name, (worker ? workerDetails(worker) : task ? taskDetails(task) : "It was closed or merged.").split("\n")]
}

const footerOf = (model: Model, width: number): ReadonlyArray<string> => {
  const { prompt, notice, banner = "" } = model
  if (prompt?.text !== undefined)
    return wrap(`${oneLine(prompt.label)}: ${prompt.text.slice(-4 * width).replace(/\p{Cc}/gu, "↵")}_`, width).slice(-3)
  return prompt || notice
    ? wrap(oneLine(prompt?.label ?? notice), width)
        .slice(0, 3)
        .map(colour.bold)
    : [
        ...(banner ? wrap(oneLine(banner), width).slice(0, 2).map(colour.yellow) : []),
        colour.dim(keysFor(selected(model))),
      ]
}

/** Wrapping a long diff anew for each key would be felt. */
const wrapped = new WeakMap<ReadonlyArray<string>, readonly [width: number, lines: ReadonlyArray<string>]>()

/** The screen's lines, and the scroll position that they show, which may be less than the model asked for. */
export const draw = (
  model: Model,
  loaded: Loaded | undefined,
  { columns, rows }: Size,
): { readonly lines: ReadonlyArray<string>; readonly scroll: number } | undefined => {
  if (columns < LEAST.columns || rows < LEAST.rows) return undefined
  const footer = footerOf(model, columns - 1)
  const height = rows - 1 - footer.length
  const left = Math.min(44, Math.floor(columns * 0.36))
  const right = columns - left - 3
  const [title, text] = sideOf(model, loaded)
  if (wrapped.get(text)?.[0] !== right) wrapped.set(text, [right, text.flatMap((line) => wrap(line, right))])
  const side = wrapped.get(text)?.[1] ?? []
  const hidden = Math.max(0, side.length - height)
  const opensAt = wanted(model) === "conversation" ? hidden : 0
  const top = Math.max(0, Math.min(opensAt + model.scroll, hidden))
  // By pages, so that a row stays where it is while the cursor moves past it.
  const first = model.cursor - (model.cursor % (rows - 4))

  const waiting = model.all.filter(needsPerson).length
  const counts = [
    `${model.rows.length} listed`,
    waiting > 0 && `${waiting} for you`,
    model.filter && `/${oneLine(model.filter)}`,
  ]
  const more = top < hidden ? colour.yellow(` ↓ ${plural(hidden - top, "more line")} (space)`) : ""
  const heading = fit(colour.bold(oneLine(title)), right - measure(more).width) + more
  const body = Array.from({ length: height }, (_, at) => {
    const row = model.rows[first + at]
    const listed = row ? listLine(row, first + at === model.cursor, left) : " ".repeat(left)
    return `${listed} ${colour.dim("│")}${side[top + at] ?? ""}`
  })
  const header = `${fit(colour.bold(counts.filter(Boolean).join(", ")), left)} ${colour.dim("│")}${heading}`
  return { lines: [header, ...body, ...footer.map((line) => fit(line, columns - 1))], scroll: top - opensAt }
}

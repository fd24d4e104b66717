import {
  adviceInWords,
  dollars,
  explain,
  fullName,
  type Limit,
  type Reply,
  type SpawnResult,
  type Worker,
  type WorkerState,
} from "@muster/contracts"
import { toResume } from "@muster/core"
import { Predicate } from "effect"
import { EXIT } from "./run.ts"
import { safeJson } from "./safe.ts"
import { ago, colour, localTime, oneLine, safe, shortPath, table } from "./text.ts"

const PAINT: Readonly<Record<WorkerState, (text: string) => string>> = {
  starting: colour.cyan,
  busy: colour.cyan,
  waiting: colour.yellow,
  idle: colour.green,
  stopped: colour.red,
  closed: colour.dim,
  unknown: colour.magenta,
}

export const stateOf = ({ state, stuck }: Worker): string =>
  stuck ? colour.red(`${state} (stuck)`) : PAINT[state](state)

export const limitOf = ({ resetsAt }: Limit): string =>
  `usage limit, ${resetsAt === null ? "reset time unknown" : `resets ${localTime(resetsAt)}`}`

/** The one thing most worth knowing about a worker. */
const remarkOn = (worker: Worker, width: number): string => {
  const { waitingFor, lastError, queued, note, purpose, swarm } = worker
  if (waitingFor) return colour.yellow(oneLine(`${waitingFor.kind}: ${waitingFor.summary}`, width))
  if (worker.state === "unknown") return colour.magenta(oneLine(worker.evidence.detail, width))
  if (worker.limit) return colour.yellow(limitOf(worker.limit))
  if (lastError) return colour.red(oneLine(`error: ${lastError}`, width))
  const inSwarm = swarm && `swarm ${swarm.name}${swarm.caller ? `, called by ${swarm.caller}` : ""}`
  return oneLine(
    [queued.length > 0 && `${queued.length} queued`, note ?? (swarm ? undefined : purpose), inSwarm]
      .filter(Boolean)
      .join(" · "),
    width,
  )
}

/** What stands for the state and the note of an idle worker whose task needs a person, by the worker's id. */
export type TaskCells = ReadonlyMap<string | null, readonly [state: string, note: string]>

export const workerTable = (workers: ReadonlyArray<Worker>, ofTasks: TaskCells = new Map()): string =>
  table(
    ["NAME", "AGENT", "STATE", "ACTIVE", "PROJECT", "BRANCH", "NOTE"],
    workers.map((worker) => [
      colour.bold(oneLine(fullName(worker))),
      worker.mode === "terminal" ? worker.agent : `${worker.agent} (${worker.mode})`,
      ofTasks.get(worker.id)?.[0] ?? stateOf(worker),
      ago(worker.lastActivityAt),
      shortPath(worker.project),
      oneLine(worker.worktree?.branch ?? "", 24),
      ofTasks.get(worker.id)?.[1] ?? remarkOn(worker, 60),
    ]),
  )

/** A text of several lines stands below its key, behind a bar that no line of it can get out of. */
const inputLines = (input: unknown): ReadonlyArray<string> =>
  Object.entries(Predicate.isRecord(input) ? input : { input }).flatMap(([key, value]) =>
    Predicate.isString(value) && value.includes("\n")
      ? [`  ${key}:`, ...value.split("\n").map((line) => `  │ ${line}`)]
      : `  ${key}: ${Predicate.isString(value) ? value : JSON.stringify(value)}`,
  )

/** What a waiting worker asks, and how to answer. */
export const question = (worker: Worker): string => {
  if (worker.waitingFor === null) return ""
  const { kind, requestId, summary, tool, input, question, screen } = worker.waitingFor
  const { options = [], descriptions = [], multiple } = worker.waitingFor
  const lines = [
    ...(screen !== undefined ? [summary] : tool === undefined ? (question ?? summary).split("\n") : []),
    ...(tool === undefined ? [] : [tool, ...inputLines(input)]),
    ...options.map((option, at) => `${at + 1}. ${option}${descriptions[at] ? ` (${descriptions[at]})` : ""}`),
    ...(multiple ? ["Several can be chosen, with commas."] : []),
    ...(screen?.split("\n").map((line) => `│ ${line}`) ?? []),
  ]
  return safe(
    [
      `${fullName(worker)} needs a person (${kind}, request ${requestId}):`,
      // What `safe` would drop is part of what is approved, so it is spelled out.
      ...lines.map((line) => `  ${safeJson(line)}`),
      adviceInWords(worker.advice) || "Answer it in its own terminal.",
    ].join("\n"),
  )
}

export const howToResume = (worker: Worker): string =>
  safe(explain({ message: `${fullName(worker)} is ${worker.state}.`, advice: [toResume(worker)] }))

export const oneWorker = (worker: Worker): string =>
  question(worker) || `${oneLine(fullName(worker))} is ${stateOf(worker)}.`

export const workerDetails = (worker: Worker): string => {
  const { evidence, worktree, state } = worker
  const rows: ReadonlyArray<readonly [string, string | null]> = [
    [
      "State",
      `${stateOf(worker)}, since ${ago(worker.stateSince)} ${colour.dim(`(${evidence.source}: ${oneLine(evidence.detail)})`)}`,
    ],
    [state === "stopped" ? "Last seen" : "Last active", ago(worker.lastActivityAt)],
    ["Agent", `${worker.agent}, ${worker.mode}${worker.terminalId ? ` (${oneLine(worker.terminalId)})` : ""}`],
    ["Sandbox", worker.sandbox ? "on" : "off"],
    ["Directory", shortPath(worker.cwd)],
    ["Moved into", worker.enteredWorktree ? shortPath(worker.enteredWorktree) : null],
    ["Branch", worktree && `${oneLine(worktree.branch)} of ${shortPath(worktree.repo)}`],
    ["Target", worker.target === undefined ? null : oneLine(worker.target)],
    ["Ports", worker.port === undefined || state === "closed" ? null : `${worker.port} to ${worker.port + 9}`],
    ["Session", worker.sessionId && oneLine(worker.sessionId)],
    ["Purpose", worker.purpose === undefined ? null : oneLine(worker.purpose)],
    ["Budget", worker.budgetUsd === undefined ? null : dollars(worker.budgetUsd)],
    ["Note", worker.note && oneLine(worker.note)],
    ["Limit", worker.limit ? colour.yellow(limitOf(worker.limit)) : null],
    ["Cause", worker.cause ?? null],
    ["Last error", worker.lastError && colour.red(oneLine(worker.lastError))],
    ...worker.queued.map(
      ({ id, preview, queuedAt, held, steered }) =>
        [
          steered ? "Steered" : held ? "Held" : "Queued",
          `${oneLine(preview, 70)} ${colour.dim(`${ago(queuedAt)}, ${id}`)}`,
        ] as const,
    ),
  ]
  const next = state === "stopped" ? howToResume(worker) : question(worker) || safe(adviceInWords(worker.advice))
  return [
    `${colour.bold(oneLine(fullName(worker)))} ${colour.dim(oneLine(worker.id))}`,
    ...rows.flatMap(([label, value]) => (value === null ? [] : `  ${colour.dim(label.padEnd(12))}${value}`)),
    ...(next ? ["", next] : []),
  ].join("\n")
}

/** What a person should know about a reply, beyond its text. */
export const replyRemarks = (worker: Worker, { outcome, text, denials }: Reply): ReadonlyArray<string> => [
  ...denials.map(({ tool, input }) => `Denied: ${tool} ${oneLine(JSON.stringify(input) ?? "", 100)}`),
  ...(outcome === "failed" ? [`${fullName(worker)}'s turn failed: ${text}`] : []),
  ...(outcome === "interrupted" ? [`${fullName(worker)}'s turn was interrupted.`] : []),
]

export const exitCodeOf = ({ worker, reply, timedOut }: Omit<SpawnResult, "warnings">): number => {
  if (reply) return reply.outcome === "completed" ? 0 : EXIT.failed
  return worker.state === "waiting" ? EXIT.needsPerson : timedOut ? EXIT.timedOut : 0
}

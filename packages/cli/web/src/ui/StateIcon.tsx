import type { WorkerState } from "@muster/contracts"
import type { ReactNode } from "react"

/** A worker's state, or `failed` for one that is idle after a failed turn, or `ended` for a session that isn't running. */
export type Look = WorkerState | "failed" | "ended"

export const LABELS: Readonly<Record<Look, string>> = {
  starting: "Starting",
  busy: "Working",
  waiting: "Needs you",
  idle: "Idle",
  failed: "Failed",
  stopped: "Stopped",
  closed: "Closed",
  ended: "Not running",
  unknown: "Unknown",
}

const ring = <circle cx="7" cy="7" r="5.75" />
const disc = <circle cx="7" cy="7" r="5.75" fill="currentColor" />

/** Each state has its own shape, so that colour is never the only sign. */
const SHAPES: Readonly<Record<Look, readonly [ReactNode, ReactNode?]>> = {
  starting: [<circle cx="7" cy="7" r="5.75" strokeDasharray="1.5 3" />],
  busy: [ring, <path d="M7 3.5a3.5 3.5 0 0 1 0 7z" fill="currentColor" stroke="none" />],
  waiting: [disc, <path d="M7 4v3.3M7 9.9v.1" className="cutout" />],
  idle: [ring, <path d="m4.7 7.2 1.6 1.6 3-3.4" />],
  failed: [disc, <path d="m5 5 4 4M9 5 5 9" className="cutout" />],
  stopped: [ring, <rect x="4.75" y="4.75" width="4.5" height="4.5" rx="1" fill="currentColor" stroke="none" />],
  closed: [ring, <path d="m4.8 9.2 4.4-4.4" />],
  ended: [ring],
  unknown: [ring, <path d="M4.8 7h4.4" />],
}

export const StateIcon = ({ look, label }: { readonly look: Look; readonly label?: string }): ReactNode => (
  <svg className="state-icon" data-look={look} viewBox="0 0 14 14" role="img" aria-label={label ?? LABELS[look]}>
    {SHAPES[look][0]}
    {SHAPES[look][1]}
  </svg>
)

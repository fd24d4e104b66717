import { Schema } from "effect"
import { RecoveryReport } from "./events.ts"

/** What `import claude-team` did. */
export const ImportReport = Schema.Struct({
  ...RecoveryReport.fields,
  dir: Schema.String,
  /** The names of the workers that still ran, and are now under muster's control. */
  live: Schema.Array(Schema.String),
  /** The settings that were changed, by key. */
  settings: Schema.Record({ key: Schema.String, value: Schema.Unknown }),
  damagedLines: Schema.Int,
  warnings: Schema.Array(Schema.String),
})
export type ImportReport = typeof ImportReport.Type

/** The result of one of the doctor's checks. */
export const Finding = Schema.Struct({
  /** What was checked: an agent's name, `tmux`, `git`, `config`, `log`, `workers`, `processes` or `files`. */
  check: Schema.String,
  /** Only a `problem` makes the report unhealthy. */
  status: Schema.Literal("ok", "warning", "problem", "fixed"),
  message: Schema.String,
  /** Whether `--fix` puts it right. */
  fixable: Schema.Boolean,
})
export type Finding = typeof Finding.Type

/** What `Doctor.examine` found. */
export const DoctorReport = Schema.Struct({ healthy: Schema.Boolean, findings: Schema.Array(Finding) })
export type DoctorReport = typeof DoctorReport.Type

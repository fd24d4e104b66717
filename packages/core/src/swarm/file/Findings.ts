import type { SwarmProblem, SwarmValidation } from "@muster/contracts"
import type { Severity } from "../../agents/SwarmAgent.ts"
import { MAX_FINDINGS } from "../../system/yaml/limits.ts"
import type { KeyPath, Source } from "../../system/yaml/Source.ts"

/** Collects what is wrong with a file, so that one reading reports all of it. */
export interface Findings {
  readonly add: (severity: Severity, path: KeyPath, message: string, excerpt?: string) => void
  /** In the order of the file. */
  readonly result: () => SwarmValidation
}

export const makeFindings = (source: Source): Findings => {
  const warning = source.duplicates.map((one) => ({
    ...one,
    message: `${one.message} This one replaces the earlier one.`,
  }))
  const found: Record<Severity, Array<SwarmProblem>> = { error: [], warning }
  const sorted = (severity: Severity): Array<SwarmProblem> => found[severity].toSorted((a, b) => a.line - b.line)
  return {
    add: (severity, path, message, excerpt) => {
      const problems = found[severity]
      if (problems.length > MAX_FINDINGS) return
      const more = problems.length === MAX_FINDINGS ? ` After ${MAX_FINDINGS} ${severity}s, no more are listed.` : ""
      problems.push({ line: source.lineOf(path, excerpt), path: path.join("."), message: message + more })
    },
    result: () => ({ ok: found.error.length === 0, errors: sorted("error"), warnings: sorted("warning") }),
  }
}

/** `file:line: severity: message`, which editors can jump to. */
export const describeProblem = (file: string, severity: Severity, { line, message }: SwarmProblem): string =>
  `${file}:${line}: ${severity}: ${message}`

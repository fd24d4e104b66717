import { Predicate } from "effect"

/** Whether a system call failed with one of these codes, such as `ENOENT`. */
export const hasCode = (cause: unknown, ...codes: ReadonlyArray<string>): boolean =>
  Predicate.hasProperty(cause, "code") && codes.some((code) => code === cause.code)

export const reasonOf = (cause: unknown): string => (cause instanceof Error ? cause.message : String(cause))

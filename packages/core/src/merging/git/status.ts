import { Effect } from "effect"
import { givenFiles } from "../../worktrees/files.ts"
import { entriesOf, git } from "../../worktrees/git.ts"
import type { Notes } from "../../worktrees/notes.ts"

/** How many fields come before the path in an entry of `git status`: changed, or unmerged. */
const FIELDS: Readonly<Record<string, number>> = { "1": 8, u: 10 }

/** A worktree's branch and changes, from one git. What the set-up left and what muster copied in is no work, but `given`. */
export const readStatus = Effect.fnUntraced(function* <E, R>(path: string, notes: Effect.Effect<Notes, E, R>) {
  const options = ["--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"]
  const entries = entriesOf(yield* git(path, ["status", "--porcelain=v2", "-z", ...options]))
  const after = (prefix: string): ReadonlyArray<string> =>
    entries.flatMap((entry) => (entry.startsWith(prefix) ? [entry.slice(prefix.length)] : []))
  const isClean = entries.every((entry) => entry.startsWith("#"))
  const given = new Set(isClean ? [] : yield* givenFiles(path, (yield* notes)[path]))
  return {
    given: [...given],
    /** Those of them that are on their way into a commit, as after the agent's `git add -A`. */
    staged: entries
      .flatMap((entry) => (/^1 (\.A|A)/.test(entry) ? entry.split(" ").slice(8).join(" ") : []))
      .filter((file) => given.has(file)),
    tip: after("# branch.oid ").find((id) => id !== "(initial)"),
    branch: after("# branch.head ").find((name) => name !== "(detached)"),
    changed: entries.flatMap((entry) => {
      const fields = FIELDS[entry.charAt(0)]
      const file = entry.split(" ").slice(fields).join(" ")
      return fields === undefined || (/^1 (\.[MA]|A)/.test(entry) && given.has(file)) ? [] : [file]
    }),
    untracked: after("? ").filter((file) => !given.has(file)),
  }
})

import { type Proposal, WorktreeError } from "@muster/contracts"
import { Effect } from "effect"
import { sourceOf } from "../merging/git/check.ts"
import { setRepositoryConfig } from "../settings/config.ts"
import { Settings } from "../settings/Settings.ts"
import { someOf } from "../someOf.ts"
import { FileReader } from "../system/FileReader.ts"
import { onDisk } from "../system/privateFiles.ts"
import { commandsFor } from "../worktrees/commands.ts"
import { CLUTTER } from "../worktrees/furnish.ts"
import { commitOf, entriesOf, git } from "../worktrees/git.ts"
import { INCLUDE_FILE, includedFiles, patternOf } from "../worktrees/included.ts"
import { requireRepository } from "../worktrees/repository.ts"
import { commandsOf, isRead } from "./toolchains.ts"

/** An agent can read what its worktree holds, so no file for a live system is proposed, nor an old copy. */
const LOCAL_SETTINGS = /(^|\/)\.env(\.(dev|development|test|testing))?(\.local)?$/

export const headOf = Effect.fnUntraced(function* (dir: string) {
  const message = `The repository at ${dir} has no commit to make a worktree from. Commit something first.`
  return (yield* commitOf(dir, "HEAD")) ?? (yield* new WorktreeError({ message }))
})

/** What a checkout has and a worktree hasn't, but for clutter. A folder that is ignored as a whole ends in a slash. */
export const ignoredIn = Effect.fnUntraced(function* (checkout: string) {
  if ((yield* git(checkout, ["rev-parse", "--is-inside-work-tree"])) !== "true") return []
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
  const all = entriesOf(yield* git(checkout, args))
  // Git also names a folder that isn't ignored itself, where all that it holds is.
  const isSpelledOut = (entry: string, at: number): boolean => entry.endsWith("/") && !!all[at + 1]?.startsWith(entry)
  return all.filter((entry, at) => !isSpelledOut(entry, at) && !CLUTTER.test(entry))
})

const guess = Effect.fnUntraced(function* (dir: string) {
  const commit = yield* headOf(dir)
  const top = new Map<string, string>()
  for (const entry of entriesOf(yield* git(dir, ["ls-tree", "-z", "--full-tree", commit]))) {
    const [, blob, name = ""] = /^\d+ (?:blob (\w+)|\w+ \w+)\t(.*)$/s.exec(entry) ?? []
    top.set(name, blob !== undefined && isRead(name) ? yield* git(dir, ["cat-file", "blob", blob]) : "")
  }
  return commandsOf(top)
})

const savedFor = Effect.fnUntraced(function* (dir: string) {
  const repository = yield* requireRepository(dir)
  const source = yield* sourceOf(repository)
  const [setup, check] = yield* Effect.forEach(["setup", "check"] as const, (kind) =>
    Effect.map(commandsFor(kind, [repository.root, source]), (commands) => commands.join(" && ") || undefined),
  )
  const patterns = yield* (yield* FileReader).readText(`${source}/${INCLUDE_FILE}`)
  return { source, setup, check, patterns }
})

export const propose = Effect.fnUntraced(function* (dir: string) {
  const saved = yield* savedFor(dir)
  const { source, patterns } = saved
  const guessed = yield* guess(dir)
  const [setup, check] = [saved.setup ?? guessed.setup, saved.check ?? guessed.check]
  // Whoever wrote that file has chosen, even by leaving it empty.
  const include =
    patterns === undefined
      ? (yield* ignoredIn(source)).filter((file) => LOCAL_SETTINGS.test(file))
      : yield* includedFiles(source, source)
  const isNew = setup !== saved.setup || check !== saved.check || (patterns === undefined && include.length > 0)
  const sandbox = (yield* Settings.current).sandbox.enabled
  const proposal: Proposal = { repo: source, setup: setup ?? null, check: check ?? null, include, sandbox, isNew }
  return proposal
})

export const save = Effect.fnUntraced(function* ({ repo, include, ...commands }: Proposal) {
  const saved = yield* savedFor(repo)
  for (const kind of ["setup", "check"] as const)
    if (commands[kind] !== (saved[kind] ?? null)) yield* setRepositoryConfig(`worktrees.${kind}`, repo, commands[kind])
  const named = new Set(yield* includedFiles(repo, repo))
  const lines = include.flatMap((file) => (named.has(file) ? [] : [`${patternOf(file)}\n`]))
  if (lines.length === 0) return
  const [file, start] = [`${repo}/${INCLUDE_FILE}`, /[^\n]$/.test(saved.patterns ?? "") ? "\n" : ""]
  yield* onDisk(file, (fs) => fs.writeFileString(file, `${start}${lines.join("")}`, { flag: "a" }))
})

export const lacks = Effect.fnUntraced(function* (dir: string) {
  const saved = yield* savedFor(dir)
  if (saved.setup !== undefined) return undefined
  const { setup, check } = yield* guess(dir)
  const isUntouched = (saved.check ?? saved.patterns) === undefined
  const ignored = isUntouched ? yield* ignoredIn(saved.source) : []
  const missing = [
    ...(setup === undefined ? [] : [`a set-up, such as \`${setup}\``]),
    ...(isUntouched && check !== undefined ? [`a saved check, such as \`${check}\``] : []),
    ...(ignored.length > 0 ? [`the files that git ignores (${someOf(ignored)})`] : []),
  ]
  return missing.length === 0 ? undefined : `Tasks in ${saved.source} lack ${missing.join("; and ")}.`
})

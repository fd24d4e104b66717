import { WorktreeError } from "@muster/contracts"
import { Effect } from "effect"
import type { Addition, ChangedFile } from "../../gate/Gatekeeper.ts"
import { temporaryIndex } from "../../worktrees/files.ts"
import { entriesOf, git, linesOf, tryGit } from "../../worktrees/git.ts"
import { trialMerge } from "../../worktrees/landed.ts"
import type { Commit, CommitMessage, Repo } from "../Branches.ts"

/** Reads and makes commits, with no checkout and no hook. */

/** Nothing that the user's settings or the work's own attributes say may hide a change. */
const PLAIN = ["--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"]
/** No forge takes a larger file, and the gate holds one that is added. */
const LARGEST_READ = 100 * 1024 * 1024
const SUBMODULE = "160000"

const rangeOf = (tips: ReadonlyArray<string>, except: ReadonlyArray<string>): string =>
  [...tips, ...except.map((commit) => `^${commit}`), ""].join("\n")

export const history = Effect.fnUntraced(function* (
  root: string,
  tips: ReadonlyArray<string>,
  except: ReadonlyArray<string>,
) {
  const args = ["rev-list", "--ignore-missing", "--parents", "--topo-order", "--stdin"]
  return linesOf(yield* git(root, args, { stdin: rangeOf(tips, except) })).map((row): Commit => {
    const [id = "", ...parents] = row.split(" ")
    return { id, parents }
  })
})

export const messages = Effect.fnUntraced(function* (root: string, tip: string, except: ReadonlyArray<string>) {
  const args = ["log", "--ignore-missing", "--no-show-signature", "--reverse", "-z", "--format=%P%n%B", "--stdin"]
  return entriesOf(yield* git(root, args, { stdin: rangeOf([tip], except) })).map((entry): CommitMessage => {
    const [parents = "", ...lines] = entry.split("\n")
    return { text: lines.join("\n").trim(), isMerge: parents.includes(" ") }
  })
})

export const lacks = Effect.fnUntraced(function* (root: string, onto: string, commits: ReadonlyArray<string>) {
  if (commits.length === 0) return []
  const types = linesOf(yield* git(root, ["cat-file", "--batch-check=%(objecttype)"], { stdin: rangeOf(commits, []) }))
  const beyond = new Set((yield* history(root, commits, [onto])).map(({ id }) => id))
  return commits.filter((commit, at) => types[at] !== "commit" || beyond.has(commit))
})

export const formerTips = Effect.fnUntraced(function* (root: string, branches: ReadonlyArray<string>) {
  // The brackets keep git from taking the name for a folder of branches.
  const refs = branches.flatMap((name) => [`--glob=refs/head[s]/${name}`, `--glob=refs/remotes/*/${name}`])
  const [now, before] = yield* Effect.all(
    [git(root, ["rev-parse", ...refs]), tryGit(root, ["rev-list", "--walk-reflogs", ...refs])],
    { concurrency: 2 },
  )
  return [...new Set(linesOf(`${now}\n${before.stdout}`))]
})

const MADE = /^(commit|cherry-pick|revert|am)\b|Merge made by|\(finish\)|^rebase finished/

export const moves = Effect.fnUntraced(function* (root: string, branch: string) {
  const args = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", `refs/heads/${branch}`, "--"]
  return linesOf((yield* tryGit(root, args)).stdout).map((row) => {
    const [commit = "", ...words] = row.split(" ")
    // A rebase that ends at the commit that it began on has made none.
    return { commit, isMade: MADE.test(words.join(" ")) && words.at(-1) !== commit }
  })
})

export const trial = Effect.fnUntraced(function* (root: string, ours: string, theirs: string) {
  const merged = yield* trialMerge(root, ours, theirs)
  if (merged !== undefined) return { tree: merged.tree, conflicts: [...new Set(merged.conflicts)] }
  return yield* new WorktreeError({
    message: `git can't merge ${theirs} into ${ours}: they have no history in common.`,
  })
})

const edited = Effect.fnUntraced(function* (
  root: string,
  tree: string,
  edits: NonNullable<Parameters<Repo["graft"]>[2]>,
) {
  const env = yield* temporaryIndex
  const entriesAt = yield* Effect.cachedFunction((commit: string) =>
    Effect.map(
      git(root, ["ls-tree", "-r", "-z", "--full-tree", commit]),
      (listing) => new Map(entriesOf(listing).map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry])),
    ),
  )
  const entries = yield* Effect.forEach(
    edits,
    Effect.fnUntraced(function* ([path, edit]) {
      if ("from" in edit) return (yield* entriesAt(edit.from)).get(path) ?? `0 ${"0".repeat(tree.length)}\t${path}`
      const [mode = "100644"] = (yield* entriesAt(tree)).get(path)?.split(" ") ?? []
      return `${mode} ${yield* git(root, ["hash-object", "-w", "--stdin"], { stdin: edit.text })}\t${path}`
    }),
  )
  yield* git(root, ["-c", "core.sparseCheckout=false", "read-tree", tree], { env })
  yield* git(root, ["update-index", "--replace", "-z", "--index-info"], { env, stdin: `${entries.join("\0")}\0` })
  return yield* git(root, ["write-tree"], { env })
}, Effect.scoped)

const NOBODY = {
  GIT_AUTHOR_NAME: "muster",
  GIT_AUTHOR_EMAIL: "muster@localhost",
  GIT_COMMITTER_NAME: "muster",
  GIT_COMMITTER_EMAIL: "muster@localhost",
}

export const commitTree = (
  root: string,
  tree: string,
  parents: ReadonlyArray<string>,
  message: string,
): ReturnType<typeof git> =>
  git(root, ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), `${tree}^{tree}`], {
    env: NOBODY,
    stdin: message,
  })

export const graft = Effect.fnUntraced(function* (root: string, ...[tree, parents, edits]: Parameters<Repo["graft"]>) {
  const files = edits?.size ? yield* edited(root, tree, edits) : tree
  return yield* commitTree(root, files, parents, "Leave out what the target no longer holds\n")
})

export const commit = Effect.fnUntraced(function* (
  root: string,
  ...[tree, parents, stdin]: Parameters<Repo["commit"]>
) {
  const signs = (yield* tryGit(root, ["config", "--type=bool", "commit.gpgSign"])).stdout.trim() === "true"
  const args = [...(signs ? ["--gpg-sign"] : []), ...parents.flatMap((parent) => ["-p", parent])]
  return yield* git(root, ["commit-tree", ...args, `${tree}^{tree}`], { stdin: `${stdin}\n` })
})

interface RawChange extends Omit<ChangedFile, "size" | "isLink"> {
  readonly mode: string
  readonly id: string
}

const STATUSES: Readonly<Record<string, ChangedFile["status"]>> = { A: "added", D: "deleted", R: "renamed" }

const rawChanges = Effect.fnUntraced(function* (root: string, from: string, to: string) {
  const args = ["diff-tree", "-r", "-z", "--find-renames", "--no-abbrev", ...PLAIN, from, to, "--"]
  const listing = yield* git(root, args)
  // eslint-disable-next-line no-control-regex -- git ends each field with a NUL
  const fields = /:\d+ (\d+) \w+ (\w+) (?:R\d*\x00([^\x00]*)|(\w))\x00([^\x00]*)\x00/g
  return [...listing.matchAll(fields)].map(([, mode = "", id = "", old, letter = "R", path = ""]): RawChange => {
    return { path, status: STATUSES[letter] ?? "modified", ...(old !== undefined && { from: old }), mode, id }
  })
})

export const changes = Effect.fnUntraced(function* (root: string, from: string, to: string) {
  const raw = yield* rawChanges(root, from, to)
  if (raw.length === 0) return []
  const stdin = raw.map(({ id }) => `${id}\n`).join("")
  const sizes = linesOf(yield* git(root, ["cat-file", "--batch-check=%(objectsize)"], { stdin }))
  return raw.map(({ mode, id, ...file }, at): ChangedFile => ({
    ...file,
    size: Number(sizes[at]) || 0,
    isLink: mode === "120000",
  }))
})

/** Each with the commit that it has moved to. */
export const movedSubmodules = Effect.fnUntraced(function* (root: string, from: string, to: string) {
  return (yield* rawChanges(root, from, to)).filter(({ mode }) => mode === SUBMODULE)
})

export const patch = (root: string, from: string, to: string): ReturnType<typeof git> =>
  Effect.map(
    git(root, ["-c", "core.quotePath=false", "diff-tree", "-r", "-p", "--find-renames", ...PLAIN, from, to, "--"]),
    (text) => text && `${text}\n`,
  )

export const textAt = Effect.fnUntraced(function* (root: string, commit: string, path: string) {
  const { exitCode, stdout } = yield* tryGit(root, ["cat-file", "-p", `${commit}:${path}`])
  return exitCode === 0 ? stdout : undefined
})

export const mentions = Effect.fnUntraced(function* (root: string, commit: string, text: string) {
  // Through stdin, since a command line is there for all to see. Git takes each line for a pattern of its own.
  const args = ["grep", "--quiet", "--fixed-strings", "--all-match", "-f", "-", commit, "--"]
  return (yield* tryGit(root, args, { stdin: `${linesOf(text).join("\n")}\n` })).exitCode === 0
})

const MESSAGE = "(commit message)"

/** Reads `git log --format=%x00%B%x00 --cc -U0`. A merge adds only the lines that none of its parents had. */
export const parseAdditions = (log: string): ReadonlyArray<Addition> => {
  const added: Array<{ path: string; lines: Array<string> }> = []
  let [mark, isMessage] = ["", false]
  for (const line of log.split("\n")) {
    // In a patch every line begins with a sign or a word of git's, so these two can't be a file's.
    if (!isMessage && line.startsWith("\0")) added.push({ path: MESSAGE, lines: [] })
    if (isMessage || line.startsWith("\0")) {
      added.at(-1)?.lines.push(line.replaceAll("\0", ""))
      isMessage = isMessage ? !line.endsWith("\0") : !line.slice(1).endsWith("\0")
    } else if (line.startsWith("diff ")) mark = ""
    else if (line.startsWith("@@")) mark = "+".repeat(line.indexOf(" ") - 1)
    else if (mark === "" && line.startsWith("+++ "))
      added.push({ path: line.replace(/^\+\+\+ "?(b\/)?|"?\t?$/g, ""), lines: [] })
    else if (mark !== "" && line.startsWith(mark)) added.at(-1)?.lines.push(line.slice(mark.length))
  }
  return added.flatMap(({ path, lines }) => (lines.length === 0 ? [] : [{ path, text: `${lines.join("\n")}\n` }]))
}

export const additions = Effect.fnUntraced(function* (root: string, tip: string, except: ReadonlyArray<string>) {
  const stdin = rangeOf([tip], except)
  const objects = yield* git(root, ["rev-list", "--ignore-missing", "--objects", "--stdin"], { stdin })
  const sizes = yield* git(root, ["cat-file", "--batch-check=%(objectsize) %(rest)"], { stdin: `${objects}\n` })
  const tooLarge = linesOf(sizes).flatMap((row) =>
    parseInt(row) > LARGEST_READ ? [`:(exclude,top,literal)${row.slice(row.indexOf(" ") + 1)}`] : [],
  )
  const shape = ["--format=%x00%B%x00", "--cc", "-U0", "--text", "--find-renames", "--src-prefix=a/", "--dst-prefix=b/"]
  const all = ["--ignore-missing", "--no-show-signature", "--no-notes", "--root", "--full-history", "--sparse"]
  const args = ["-c", "core.quotePath=false", "log", ...all, ...shape, ...PLAIN, "--stdin", "--", ...tooLarge]
  return parseAdditions(yield* git(root, args, { stdin }))
})

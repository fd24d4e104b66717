import type { FileStat } from "@muster/contracts"

/** A repository's commits and branches, as plain data. Files merge as wholes: two different changes to one conflict. */

/** Texts by path within a checkout. */
export type Tree = ReadonlyMap<string, string>

export interface MemoryCommit {
  readonly id: string
  readonly parents: ReadonlyArray<string>
  readonly message: string
  readonly files: Tree
}

export const MAIN = "main"

export const changedBetween = (before: Tree, after: Tree): ReadonlyArray<string> =>
  [...new Set([...before.keys(), ...after.keys()])].filter((file) => before.get(file) !== after.get(file)).sort()

export const hasMarkers = (text: string | undefined): boolean => /^(<{7}|>{7}) /m.test(text ?? "")

const linesIn = (text: string | undefined): ReadonlyArray<string> => text?.match(/[^\n]*\n|[^\n]+/g) ?? []

/** One hunk that replaces the whole file. */
export const patchOf = (file: string, before: string | undefined, after: string | undefined): string => {
  const [removed, added] = [linesIn(before), linesIn(after)]
  const range = ({ length }: ReadonlyArray<string>): string => `${Math.min(length, 1)},${length}`
  return [
    `diff --git a/${file} b/${file}`,
    `--- ${before === undefined ? "/dev/null" : `a/${file}`}`,
    `+++ ${after === undefined ? "/dev/null" : `b/${file}`}`,
    `@@ -${range(removed)} +${range(added)} @@`,
    ...removed.map((line) => `-${line.replace(/\n$/, "")}`),
    ...added.map((line) => `+${line.replace(/\n$/, "")}`),
    "",
  ].join("\n")
}

export const patchBetween = (before: Tree, after: Tree): string =>
  changedBetween(before, after)
    .map((file) => patchOf(file, before.get(file), after.get(file)))
    .join("")

export const statsOf = (patch: string): ReadonlyArray<FileStat> =>
  [...patch.matchAll(/^diff --git a\/(.+) b\/\1\n.*\n.*\n@@ -\d,(\d+) \+\d,(\d+) @@$/gm)].map(
    ([, path = "", removed, added]) => ({ path, added: Number(added), removed: Number(removed) }),
  )

export interface Merged {
  /** A conflicting file holds both sides, between markers. */
  readonly files: Tree
  readonly conflicts: ReadonlyArray<string>
}

export const mergeTrees = (base: Tree, ours: Tree, theirs: Tree): Merged => {
  const files = new Map(ours)
  const conflicts: Array<string> = []
  for (const file of changedBetween(base, theirs)) {
    const [mine, other] = [ours.get(file), theirs.get(file)]
    if (mine !== base.get(file) && mine !== other) {
      conflicts.push(file)
      files.set(file, `<<<<<<< ours\n${mine ?? ""}=======\n${other ?? ""}>>>>>>> theirs\n`)
    } else if (other === undefined) files.delete(file)
    else files.set(file, other)
  }
  return { files, conflicts }
}

export class Repository {
  /** Oldest first, so that each comes after its parents. */
  private readonly commits = new Map<string, MemoryCommit>()
  readonly branches = new Map<string, string>()
  /** The branches that were made for worktrees. */
  readonly made = new Set<string>()

  /** Where each branch has been, newest first. */
  readonly moves = new Map<string, ReadonlyArray<{ readonly commit: string; readonly isMade: boolean }>>()
  private readonly trees = new Map<string, Tree>()
  private readonly treeIds = new Map<string, string>()

  move(branch: string, commit: string, isMade: boolean = false): void {
    const earlier = this.branches.has(branch) ? (this.moves.get(branch) ?? []) : []
    this.moves.set(branch, [{ commit, isMade }, ...earlier])
    this.branches.set(branch, commit)
  }

  /** One id for equal files. */
  tree(files: Tree): string {
    const content = JSON.stringify([...files].sort(([a], [b]) => (a < b ? -1 : 1)))
    const id = this.treeIds.get(content) ?? `tree-${this.treeIds.size + 1}`
    this.treeIds.set(content, id)
    this.trees.set(id, files)
    return id
  }

  commit(files: Tree, message: string, ...parents: ReadonlyArray<string>): string {
    const id = (this.commits.size + 1).toString(16).padStart(40, "0")
    this.commits.set(id, { id, parents, message, files })
    return id
  }

  /** The commit that a branch's name or an id stands for. */
  resolve(revision: string): string | undefined {
    const [name = "", back = "0"] = revision.split("~")
    let id = this.branches.get(name) ?? this.commits.get(name)?.id
    for (let left = Number(back); left > 0; left--) id = this.commits.get(id ?? "")?.parents[0]
    return id
  }

  filesAt(revision: string | undefined): Tree {
    return this.commits.get(this.resolve(revision ?? "") ?? "")?.files ?? this.trees.get(revision ?? "") ?? new Map()
  }

  /** Commits and their ancestors, newest first, less those of `except`. */
  log(ids: string | ReadonlyArray<string>, except?: string | ReadonlyArray<string>): ReadonlyArray<MemoryCommit> {
    const [reached, known] = [new Set([ids].flat()), new Set(except === undefined ? [] : this.log(except))]
    return [...this.commits.values()].reverse().filter((commit) => {
      if (!reached.has(commit.id) || known.has(commit)) return false
      for (const parent of commit.parents) reached.add(parent)
      return true
    })
  }

  contains(newer: string, older: string): boolean {
    return this.log(older, newer).length === 0
  }

  mergeBase(one: string, other: string): string | undefined {
    const known = new Set(this.log(other))
    return this.log(one).find((commit) => known.has(commit))?.id
  }

  merge(ours: string, theirs: string): Merged {
    return mergeTrees(this.filesAt(this.mergeBase(ours, theirs)), this.filesAt(ours), this.filesAt(theirs))
  }

  /** The commit on the first-parent line of `onto` that got the changes of `tip`, as they are or as a copy. */
  holderOf(tip: string, onto: string): string | undefined {
    let holder: string | undefined
    const isEmpty = changedBetween(this.filesAt(this.mergeBase(tip, onto)), this.filesAt(tip)).length === 0
    if (isEmpty && !this.contains(onto, tip)) return undefined
    for (let at: string | undefined = onto; at !== undefined; at = this.commits.get(at)?.parents[0]) {
      const { files, conflicts } = this.merge(at, tip)
      if (conflicts.length === 0 && changedBetween(files, this.filesAt(at)).length === 0) holder = at
      if (this.contains(tip, at)) break
    }
    return holder
  }
}

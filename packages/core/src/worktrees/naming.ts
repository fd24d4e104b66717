import { isWithin } from "../system/paths.ts"

/** The folder of a repository that holds its workers' worktrees. */
export const WORKTREES_FOLDER = ".worktrees"

/** The folder of a repository's worktrees outside its checkout, if the path is in one. */
export const outsideFolderAbove = (path: string): string | undefined =>
  /^.*?-[0-9a-f]{8}\.worktrees(?=\/|$)/s.exec(path)?.[0]

/** In such a folder: the repository's path. No worktree can have this name. */
export const OWNER_FILE = ".repository"

/** A name that is good as a folder and as a branch. */
export const slugOf = (name: string): string =>
  [...(name.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ["worker"]).join("-")]
    .slice(0, 60)
    .join("")
    .replace(/^HEAD$/, "head")

/** `name`, or else the first of `name-2`, `name-3`… that is free. Letter case is ignored, as some disks ignore it. */
export const firstFree = (name: string, taken: ReadonlyArray<string>): string => {
  // The branch `fix` can't be made beside `fix/login`.
  const isTaken = (candidate: string): boolean =>
    taken.some((other) => isWithin(other.toLowerCase(), candidate.toLowerCase()))
  let candidate = name
  for (let suffix = 2; isTaken(candidate); suffix++) candidate = `${name}-${suffix}`
  return candidate
}

/** A swarm's worktrees lie in muster's home or in `worktrees.folder`, not in their repositories. */
export const swarmWorktreesIn = (musterHome: string, folder: string | null): string =>
  folder === null ? `${musterHome}/worktrees` : `${folder}/swarms${WORKTREES_FOLDER}`

/** A merge's scratch worktree lies among the tasks', under a name that none of theirs can have. */
export const SCRATCH_PREFIX = "merge."
export const isScratch = (path: string): boolean => /(^|\/)merge\.[0-9a-f]{8}$/.test(path)

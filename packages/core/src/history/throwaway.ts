import { AGENT_WORKTREES } from "../agents/builtIn.ts"
import { WORKTREES_FOLDER } from "../worktrees/naming.ts"

/** The folders in which tools keep a repository's throwaway worktrees. */
const NESTED = [WORKTREES_FOLDER, ...AGENT_WORKTREES].map((folder) => `/${folder}/`)
/** T3 Code keeps its own in the user's home, so what lies above them is no repository. */
const APART = "/.t3/worktrees/"

export const isThrowaway = (path: string): boolean => [...NESTED, APART].some((folder) => `${path}/`.includes(folder))

/** The part of a path that lies above any nested worktree. */
export const aboveWorktrees = (path: string): string =>
  NESTED.reduce((above, folder) => above.split(folder, 1)[0] ?? above, path)

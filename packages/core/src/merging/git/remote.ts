import { WorktreeError } from "@muster/contracts"
import { Effect, Schedule } from "effect"
import { commitOf, complaintOf, git, type GitServices, linesOf, toTheEnd, tryGit } from "../../worktrees/git.ts"
import { Blocked } from "../Branches.ts"
import { history } from "./commits.ts"

/** Talks to a repository's remote. */

export const QUIET_FETCH = [
  "fetch",
  "--quiet",
  "--no-tags",
  "--no-recurse-submodules",
  "--no-write-fetch-head",
  "--no-auto-gc",
]

/** The person's own git, or their editor's, holds a lock for a moment. */
export const WHILE_LOCKED = { schedule: Schedule.spaced("100 millis"), times: 30 }

/** One address for each way to reach a repository, and without a password: `example.com/team/shop`. */
export const addressOf = (url: string): string => {
  const [, host = "", path = url] =
    /^[a-z][\w+.-]*:\/\/(?:[^/]*@)?([^/]*?)(?::\d+)?(\/.*)$/i.exec(url) ?? /^(?:[^/]*@)?([^/:]+):(.*)$/.exec(url) ?? []
  return `${host.toLowerCase()}/${path.replace(/^\/+/, "").replace(/\/*(\.git)?\/*$/, "")}`
}

/** The branch's own remote, or else `origin` or the only one. */
export const remoteOf = Effect.fnUntraced(function* (root: string, into: string) {
  const remotes = linesOf(yield* git(root, ["remote"]))
  const own = (yield* tryGit(root, ["config", "--get", `branch.${into}.remote`])).stdout.trim()
  return [own, "origin", ...(remotes.length === 1 ? remotes : [])].find((name) => remotes.includes(name))
})

export const requireRemote = Effect.fnUntraced(function* (root: string, into: string) {
  const message = `${root} has no remote for ${into}. Add one with \`git remote add origin URL\`.`
  return (yield* remoteOf(root, into)) ?? (yield* new WorktreeError({ message }))
})

const CUT_OFF = /^(error: RPC failed|send-pack: unexpected disconnect|fatal: the remote end hung up)/m

const away = ({ message }: { readonly message: string }): WorktreeError =>
  new WorktreeError({ message, isPassing: true })

/** False if the remote has no such branch. */
export const fetchBranch = (
  root: string,
  remote: string,
  branch: string,
): Effect.Effect<boolean, WorktreeError, GitServices> =>
  git(root, [...QUIET_FETCH, "--", remote, `+refs/heads/${branch}:refs/remotes/${remote}/${branch}`]).pipe(
    Effect.retry({ ...WHILE_LOCKED, while: ({ message }) => message.includes("cannot lock ref") }),
    Effect.as(true),
    Effect.catchAll((error) =>
      error.message.includes("couldn't find remote ref") ? Effect.succeed(false) : away(error),
    ),
  )

export const branchesOn = Effect.fnUntraced(function* (root: string, remote: string) {
  const rows = linesOf(yield* Effect.mapError(git(root, ["ls-remote", "--heads", "--", remote]), away))
  return new Map(rows.map((row) => [row.slice(row.indexOf("\trefs/heads/") + 12), row.slice(0, row.indexOf("\t"))]))
})

/**
 * Sets the remote's branch only if it is still at `from`. A plain push would also go through where someone has reset
 * or deleted it meanwhile, and so undo that.
 */
export const pushFrom = Effect.fnUntraced(function* (
  root: string,
  remote: string,
  { branch, from = "", to }: { readonly branch: string; readonly from: string | undefined; readonly to: string },
) {
  const ref = `refs/heads/${branch}`
  const options = ["--porcelain", "--no-follow-tags", "--recurse-submodules=no", `--force-with-lease=${ref}:${from}`]
  const output = yield* Effect.mapError(tryGit(root, ["push", ...options, "--", remote, `${to}:${ref}`]), away)
  if (output.exitCode === 0) return
  const verdict = /^!\t.*\t(.*)$/m.exec(output.stdout)?.[1]
  const message = `${remote} refused the push to ${branch}: ${[verdict ?? [], complaintOf(output)].flat().join("\n")}`
  // A refusal, by the remote or by a hook, exits 1, and so does a link that breaks in mid-push. A remote that can't be
  // reached makes git die.
  const isCutOff = verdict?.startsWith("[remote failure]") ?? CUT_OFF.test(output.stderr)
  return yield* output.exitCode === 1 && !isCutOff ? new Blocked({ message }) : away({ message })
}, toTheEnd)

/** Whether the remote of the repository at `dir` has the commit, on a branch or under a tag. */
export const isPublished = Effect.fnUntraced(function* (dir: string, commit: string) {
  const remote = yield* requireRemote(dir, "")
  const offered = yield* Effect.mapError(git(dir, ["ls-remote", "--heads", "--tags", "--", remote]), away)
  const tips = linesOf(offered).map((row) => row.slice(0, row.indexOf("\t")))
  if (tips.includes(commit)) return true
  yield* Effect.mapError(git(dir, [...QUIET_FETCH, "--", remote]), away)
  if ((yield* commitOf(dir, commit)) === undefined) return false
  return (yield* history(dir, [commit], tips)).length === 0
})

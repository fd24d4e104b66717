import { type ProcessError, WorktreeError } from "@muster/contracts"
import { Effect, Schedule } from "effect"
import type { ProgramOutput } from "../../system/ProcessLauncher.ts"
import { commitOf, complaintOf, git, isAncestor, linesOf, toTheEnd, tryGit } from "../../worktrees/git.ts"
import { copiedAs } from "../../worktrees/landed.ts"
import { listCheckouts } from "../../worktrees/repository.ts"
import type { Target } from "../Branches.ts"

/** Reads and moves a target: a local branch, or a remote's. */

const QUIET_FETCH = [
  "fetch",
  "--quiet",
  "--no-tags",
  "--no-recurse-submodules",
  "--no-write-fetch-head",
  "--no-auto-gc",
]

/** The person's own git, or their editor's, holds a lock for a moment. */
const WHILE_LOCKED = { schedule: Schedule.spaced("100 millis"), times: 30 }

/** The branch's namesake on its own remote, or else on `origin` or the only one. */
export const upstreamOf = Effect.fnUntraced(function* (root: string, into: string) {
  const remotes = linesOf(yield* git(root, ["remote"]))
  const own = (yield* tryGit(root, ["config", "--get", `branch.${into}.remote`])).stdout.trim()
  const remote = [own, "origin", ...(remotes.length === 1 ? remotes : [])].find((name) => remotes.includes(name))
  if (remote === undefined) return undefined
  return { remote, ref: `refs/heads/${into}`, tracking: `refs/remotes/${remote}/${into}` }
})

export const requireUpstream = Effect.fnUntraced(function* (root: string, into: string) {
  const message = `${root} has no remote for ${into}. Add one with \`git remote add origin URL\`.`
  return (yield* upstreamOf(root, into)) ?? (yield* new WorktreeError({ message }))
})

/** Unlike `commitOf`, it reads no `main~1` into a name. */
const refAt = Effect.fnUntraced(function* (root: string, ref: string) {
  return (yield* tryGit(root, ["show-ref", "--verify", "--hash", ref])).stdout.trim() || undefined
})

export const tipOf = Effect.fnUntraced(function* (root: string, { into, push }: Target, fetch: boolean) {
  if (!push) return yield* refAt(root, `refs/heads/${into}`)
  if ((yield* tryGit(root, ["check-ref-format", `refs/heads/${into}`])).exitCode !== 0) return undefined
  const upstream = yield* fetch ? requireUpstream(root, into) : upstreamOf(root, into)
  if (upstream === undefined) return undefined
  const { remote, ref, tracking } = upstream
  if (fetch) {
    const isMissing = yield* git(root, [...QUIET_FETCH, "--", remote, `+${ref}:${tracking}`]).pipe(
      Effect.retry({ ...WHILE_LOCKED, while: ({ message }) => message.includes("cannot lock ref") }),
      Effect.as(false),
      Effect.catchIf(
        ({ message }) => message.includes("couldn't find remote ref"),
        () => Effect.succeed(true),
      ),
    )
    if (isMissing) return undefined
  }
  return yield* refAt(root, tracking)
})

export const holderOf = Effect.fnUntraced(function* (root: string, tip: string, onto: string) {
  if (!(yield* isAncestor(root, tip, onto))) return yield* copiedAs(root, tip, onto)
  const range = `${tip}..${onto}`
  const descendants = new Set(linesOf(yield* git(root, ["rev-list", "--ancestry-path", range])))
  const line = linesOf(yield* git(root, ["rev-list", "--first-parent", "--parents", range])).map((row) =>
    row.split(" "),
  )
  const [commit = tip, parent] = line.findLast(([id = ""]) => descendants.has(id)) ?? []
  return parent === tip ? tip : commit
})

/** A git that was ended for hanging, as in a hook, may have moved the target first. Only a look can tell. */
const orEnded = Effect.catchAll(({ message }: ProcessError) =>
  Effect.succeed<ProgramOutput>({ exitCode: 1, stdout: "", stderr: message }),
)

/** Where the branch is checked out, git keeps the uncommitted changes there or refuses. Elsewhere only the ref moves. */
const fastForward = Effect.fnUntraced(function* (root: string, into: string, commit: string) {
  const checkout = (yield* listCheckouts(root)).find(({ branch }) => branch === into)
  const options = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"]
  // Unlike update-ref, a fetch refuses a branch that someone is rebasing or has just checked out.
  const move =
    checkout === undefined
      ? tryGit(root, [...QUIET_FETCH, ".", `${commit}:refs/heads/${into}`])
      : tryGit(checkout.path, ["merge", ...options, commit], { env: { GIT_REFLOG_ACTION: "muster merge" } })
  return { ...(yield* orEnded(move)), where: checkout === undefined ? "" : ` in ${checkout.path}` }
}, toTheEnd)

/** True once the branch holds `commit`, and false if it has left `from` for somewhere else. */
const advanceLocal = Effect.fnUntraced(function* (root: string, into: string, from: string, commit: string) {
  const attempt = Effect.gen(function* () {
    const before = yield* refAt(root, `refs/heads/${into}`)
    const output = before === from ? yield* fastForward(root, into, commit) : undefined
    const after = yield* refAt(root, `refs/heads/${into}`)
    if (after !== from || output === undefined) return after !== undefined && (yield* isAncestor(root, commit, after))
    const complaint = complaintOf(output)
      .replace(/\s*Aborting$/, "")
      .replace(/\s+/g, " ")
    return yield* new WorktreeError({ message: `git won't move ${into}${output.where}: ${complaint}` })
  })
  return yield* Effect.retry(attempt, { ...WHILE_LOCKED, while: ({ message }) => message.includes(".lock'") })
})

export const advance = Effect.fnUntraced(function* (root: string, target: Target, from: string, commit: string) {
  if (!target.push) return yield* advanceLocal(root, target.into, from, commit)
  const { remote, ref, tracking } = yield* requireUpstream(root, target.into)
  const push = ["push", "--quiet", "--no-follow-tags", "--", remote, `${commit}:${ref}`]
  const output = yield* toTheEnd(orEnded(tryGit(root, push)))
  if (output.exitCode === 0) return yield* Effect.as(tryGit(root, ["update-ref", tracking, commit, from]), true)
  const now = yield* tipOf(root, target, true)
  if (now !== from) return now !== undefined && (yield* isAncestor(root, commit, now))
  return yield* new WorktreeError({ message: `${remote} refused the push to ${target.into}: ${complaintOf(output)}` })
})

export const catchUp = Effect.fnUntraced(function* (root: string, into: string, commit: string) {
  const local = yield* commitOf(root, `refs/heads/${into}`)
  if (local === undefined || (yield* isAncestor(root, commit, local))) return
  if (!(yield* isAncestor(root, local, commit)) || !(yield* advanceLocal(root, into, local, commit)))
    return yield* new WorktreeError({ message: `the local ${into} has commits of its own. Run \`git pull\`.` })
})

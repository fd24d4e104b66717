import type { ProcessError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { sharedGitDir } from "../../system/gitFiles.ts"
import type { ProgramOutput } from "../../system/ProcessLauncher.ts"
import { branchAt, commitOf, complaintOf, git, isAncestor, linesOf, toTheEnd, tryGit } from "../../worktrees/git.ts"
import { copiedAs } from "../../worktrees/landed.ts"
import { listCheckouts, requireRepository } from "../../worktrees/repository.ts"
import { Blocked, type Landing, type Place, type Target } from "../Branches.ts"
import { addressOf, fetchBranch, pushFrom, QUIET_FETCH, remoteOf, requireRemote, WHILE_LOCKED } from "./remote.ts"

/** Finds, reads and moves a target: a local branch, or a remote's. */

export const locate = Effect.fnUntraced(function* (dir: string, isShared: boolean) {
  const { root } = yield* requireRepository(dir)
  const remote = isShared ? yield* remoteOf(dir, "") : undefined
  if (isShared && remote === undefined) return undefined
  const place: Place = {
    project: remote === undefined ? root : addressOf(yield* git(dir, ["config", `remote.${remote}.url`])),
    top: (yield* tryGit(dir, ["rev-parse", "--show-toplevel"])).stdout.replace(/\n$/, "") || dir,
    within: (yield* git(dir, ["rev-parse", "--show-prefix"])).replace(/\/$/, ""),
    branch: yield* branchAt(dir),
  }
  return place
})

/** Git replaces one of these files whenever it moves the branch. None of them is read. */
export const stamp = Effect.fnUntraced(function* (dir: string, branch: string) {
  const [reader, gitDir] = [yield* FileReader, yield* sharedGitDir(dir)]
  const remotes = (yield* reader.list(`${gitDir}/refs/remotes`)).map(({ name }) => `refs/remotes/${name}/${branch}`)
  const files = [`refs/heads/${branch}`, ...remotes.sort(), "packed-refs", "reftable/tables.list"]
  const infos = yield* Effect.forEach(files, (file) => reader.stat(`${gitDir}/${file}`))
  return infos.map((info) => info && `${info.identity}@${info.mtimeMs}`).join()
})

/** Unlike `commitOf`, it reads no `main~1` into a name. */
const refAt = Effect.fnUntraced(function* (root: string, ref: string) {
  return (yield* tryGit(root, ["show-ref", "--verify", "--hash", ref])).stdout.trim() || undefined
})

export const tipOf = Effect.fnUntraced(function* (root: string, target: Target, fetch: boolean) {
  const { into, push } = target
  if (!push) return yield* refAt(root, `refs/heads/${into}`)
  if ((yield* tryGit(root, ["check-ref-format", `refs/heads/${into}`])).exitCode !== 0) return undefined
  const remote = target.remote ?? (yield* fetch ? requireRemote(root, into) : remoteOf(root, into))
  if (remote === undefined || (fetch && !(yield* fetchBranch(root, remote, into)))) return undefined
  return yield* refAt(root, `refs/remotes/${remote}/${into}`)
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
const fastForward = Effect.fnUntraced(function* (root: string, into: string, commit: string, { sandbox }: Landing) {
  const checkout = (yield* listCheckouts(root)).find(({ branch }) => branch === into)
  const options = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"]
  // Unlike update-ref, a fetch refuses a branch that someone is rebasing or has just checked out.
  const move =
    checkout === undefined
      ? tryGit(root, [...QUIET_FETCH, ".", `${commit}:refs/heads/${into}`])
      : tryGit(checkout.path, [...(sandbox ? ["-c", "core.hooksPath=/dev/null"] : []), "merge", ...options, commit], {
          env: { GIT_REFLOG_ACTION: "muster merge" },
        })
  return { ...(yield* orEnded(move)), where: checkout === undefined ? "" : ` in ${checkout.path}` }
}, toTheEnd)

/** True once the branch holds `commit`, and false if it has left `from` for somewhere else. */
const advanceLocal = Effect.fnUntraced(function* (
  root: string,
  into: string,
  from: string,
  commit: string,
  landing: Landing,
) {
  const attempt = Effect.gen(function* () {
    const before = yield* refAt(root, `refs/heads/${into}`)
    const output = before === from ? yield* fastForward(root, into, commit, landing) : undefined
    const after = yield* refAt(root, `refs/heads/${into}`)
    if (after !== from || output === undefined) return after !== undefined && (yield* isAncestor(root, commit, after))
    const complaint = complaintOf(output)
      .replace(/\s*Aborting$/, "")
      .replace(/\s+/g, " ")
    return yield* new Blocked({ message: `git won't move ${into}${output.where}: ${complaint}` })
  })
  return yield* Effect.retry(attempt, { ...WHILE_LOCKED, while: ({ message }) => message.includes(".lock'") })
})

export const advance = Effect.fnUntraced(function* (
  root: string,
  target: Target,
  from: string,
  commit: string,
  landing: Landing = {},
) {
  if (!target.push) return yield* advanceLocal(root, target.into, from, commit, landing)
  const remote = target.remote ?? (yield* requireRemote(root, target.into))
  const pushed = yield* Effect.either(pushFrom(root, remote, { branch: target.into, from, to: commit }))
  const tracking = `refs/remotes/${remote}/${target.into}`
  if (pushed._tag === "Right") return yield* Effect.as(tryGit(root, ["update-ref", tracking, commit, from]), true)
  const now = yield* tipOf(root, target, true)
  return now === from ? yield* pushed.left : now !== undefined && (yield* isAncestor(root, commit, now))
})

export const catchUp = Effect.fnUntraced(function* (root: string, into: string, commit: string, landing: Landing = {}) {
  const local = yield* commitOf(root, `refs/heads/${into}`)
  if (local === undefined || (yield* isAncestor(root, commit, local))) return
  if (!(yield* isAncestor(root, local, commit)) || !(yield* advanceLocal(root, into, local, commit, landing)))
    return yield* new Blocked({ message: `the local ${into} has commits of its own. Run \`git pull\`.` })
})

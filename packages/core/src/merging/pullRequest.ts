import { InvalidInputError, type PullRequest } from "@muster/contracts"
import { Effect } from "effect"
import { Forge } from "../forge/Forge.ts"
import { firstFree } from "../worktrees/naming.ts"
import { Blocked } from "./Branches.ts"
import { refuse, settleWhole } from "./branchWork.ts"
import type { PullRequestOptions } from "./Merging.ts"
import { lineageOf, trialOf } from "./own.ts"
import { amendReceipt, readReceipt } from "./receipts.ts"
import { conflictIn, refuseSecrets, requireTarget, type SettledWork, type Source, sourceOf } from "./source.ts"
import { requireEarlier } from "./standing.ts"

/** A person's pull request for a worker's branch. */

/** Pushes the worker's own change to a branch of the remote that is its own or nobody's. Gives that branch. */
const publish = Effect.fnUntraced(function* (
  source: Source,
  work: SettledWork,
  remote: string,
  options: PullRequestOptions,
) {
  const { name, branch, target } = source
  const { repo } = branch
  yield* requireEarlier(source)
  const [onto, receipt] = [yield* requireTarget(source), yield* readReceipt(source.id)]
  const lineage = yield* lineageOf({ ...source, receipt }, work.branch, work.tip, target.into)
  const { own, since, isEmpty } = yield* trialOf(repo, lineage, onto)
  if (isEmpty)
    return yield* new InvalidInputError({ message: `${name} has no commits that the remote's ${target.into} lacks.` })
  if (!options.allowSecrets) yield* refuseSecrets(source, work.tip, [since])
  const messages = { merge: source.message, squash: source.message }
  const plan = { onto, since, tip: own.tip, strategy: "rebase", messages } as const
  const commit =
    since === onto
      ? work.tip
      : yield* Effect.flatMap(repo.scratch(onto, source.worktree.sandbox === true), ({ build }) => build(plan))
  if (typeof commit !== "string")
    return yield* new Blocked({ message: conflictIn(name, target, commit.conflicts).reason ?? "" })

  const { tips, named } = yield* branch.remoteBranches(remote)
  const ours = [...lineage.made, ...(receipt?.pushed?.commits ?? [])]
  const isOwn = named === work.branch || ours.includes(tips.get(work.branch) ?? "")
  const head = receipt?.pushed?.branch ?? (isOwn ? work.branch : firstFree(work.branch, [...tips.keys()]))
  const from = tips.get(head)
  if (from !== undefined && !ours.includes(from) && !(yield* repo.contains(commit, from)))
    return yield* new Blocked({
      message: `The remote's ${head} has commits that ${name} lacks. Pull them into ${source.worktree.path}.`,
    })
  yield* amendReceipt(source, {
    tip: work.tip,
    pushed: { branch: head, commits: [...(receipt?.pushed?.commits ?? []), commit] },
  })
  yield* branch.push(remote, head, from, commit)
  return { head, commits: yield* repo.messages(commit, [onto]) }
}, Effect.scoped)

const firstLineOf = (text: string): string => text.split("\n", 1)[0] ?? ""

export const pullRequest = Effect.fnUntraced(function* (ref: string, options: PullRequestOptions = {}) {
  const local = yield* sourceOf(ref, { into: options.into })
  const { into } = local.target
  const hosted = yield* (yield* Forge).open(local.branch.repo.root, into)
  const source: Source = { ...local, target: { into, push: true, remote: hosted.remotes.base } }
  yield* requireTarget(source, true)
  const { head, commits } = yield* Effect.flatMap(settleWhole(source, options), (work) =>
    publish(source, work, hosted.remotes.push, options),
  ).pipe(Effect.catchTag("Blocked", (error) => refuse(source, error)))
  const { url, created } = yield* hosted.openPullRequest({
    branch: head,
    base: into,
    title: firstLineOf(source.message),
    body: commits.flatMap(({ text, isMerge }) => (isMerge ? [] : `- ${firstLineOf(text)}`)).join("\n"),
    draft: options.draft ?? false,
  })
  return { url, created } satisfies PullRequest
}, Effect.scoped)

import { Clock, Effect } from "effect"
import { Forge } from "../../forge/Forge.ts"
import { inertMessage } from "../../forge/inert.ts"
import { Blocked } from "../../merging/Branches.ts"
import { takeTargetIn } from "../../merging/handBack.ts"
import { lineageOf, ownChange } from "../../merging/own.ts"
import { amendReceipt, readReceipt } from "../../merging/receipts.ts"
import { requireTarget, type SettledWork, type Source } from "../../merging/source.ts"
import { advance, change, isSameAttempt } from "../change.ts"
import type { Proposal, Stage, TaskRecord, Work } from "../record.ts"
import { waitFor } from "./next.ts"

/** Puts a task's examined work before its forge. Its branch there only ever gains commits, so nothing is forced. */

/** No other attempt or clone has this name. */
const ownBranch = ({ worktree }: Source, { key }: Work): string => `${worktree.branch}-${key.slice(-8)}`

/** Where the pull request's branch is now, and whether muster put it there. */
export const fetchHead = Effect.fnUntraced(function* (source: Source, branch: string, proposal?: Proposal) {
  const { repo } = source.branch
  const { remotes } = yield* (yield* Forge).open(repo.root, source.target.into)
  const head = yield* repo.tipOf({ into: branch, push: true, remote: remotes.push }, { fetch: true })
  const pushed = (yield* readReceipt(source.id))?.pushed?.commits.at(-1)
  if (head === undefined || head === proposal?.commit) return { head, isOurs: true }
  // A push that a kill kept from being noted is beyond the noted head. An earlier one is where a person has reset it to.
  const noted = proposal ? [proposal.commit, ...(proposal.theirs ? [proposal.theirs.head] : [])] : [head]
  return { head, isOurs: head === pushed && (yield* Effect.exists(noted, (one) => repo.contains(head, one))) }
})

/** Merges into the worktree what people have pushed to the pull request, even if they rewrote it. */
export const takeTheirsIn = Effect.fnUntraced(function* (task: TaskRecord, source: Source, work: SettledWork) {
  const { repo } = source.branch
  const proposal = task.work?.proposal
  if (proposal === undefined) return { settled: work }
  const { head, isOurs } = yield* fetchHead(source, proposal.branch, proposal)
  let { theirs } = proposal
  if (head !== undefined && !isOurs && head !== theirs?.head) {
    // The graft says which of the worker's commits theirs began from, where git can't tell.
    theirs = {
      head,
      as: (yield* repo.contains(head, proposal.tip)) ? head : yield* repo.graft(head, [head, proposal.tip]),
    }
    const note = { what: "pushed to", detail: `Someone has pushed ${head.slice(0, 10)} to its pull request.` }
    yield* advance(task, { work: { proposal: { ...proposal, theirs } }, note })
    // They may have merged in a newer target.
    yield* requireTarget(source, true)
  }
  if (theirs === undefined || (yield* repo.contains(work.tip, theirs.as)))
    return { settled: work, theirs: theirs?.head }
  const message = `Merge what was pushed to ${proposal.branch}`
  const files = yield* source.branch.takeIn(theirs.as, { message, leaveConflicts: true })
  const { tip = work.tip } = yield* source.branch.read
  const conflict = { cause: "conflict", files, with: "what a person pushed to the pull request" } as const
  return { settled: { ...work, tip }, theirs: theirs.head, conflict: files.length > 0 ? conflict : undefined }
})

/** Whether the worker's own commits can be shown: they hold nothing foreign or undone, and tell the forge nothing. */
const isPresentable = Effect.fnUntraced(function* (source: Source, work: Work, { tip, onto }: Stage, head?: string) {
  const { repo } = source.branch
  const { commit, tip: last, theirs } = work.proposal ?? {}
  if (commit !== last || theirs?.as !== theirs?.head || source.terms?.isSquashed) return false
  if (head !== undefined && !(yield* repo.contains(tip, head))) return false
  const known = { ...source, receipt: yield* readReceipt(source.id) }
  const lineage = yield* lineageOf(known, work.worker?.branch ?? source.worktree.branch, tip, source.target.into)
  if ((yield* ownChange(repo, lineage, onto)).foreign.length > 0) return false
  return (yield* repo.messages(tip, [onto, head ?? onto])).every(({ text }) => inertMessage(text) === text)
})

/** Commits of muster's own, which take `head` to the examined files. */
const restate = Effect.fnUntraced(function* (
  { branch: { repo }, target }: Source,
  { onto, tree }: Stage,
  head: string,
  message: string,
) {
  let commit = head
  if (!(yield* repo.contains(head, onto))) {
    const merged = yield* repo.trial(head, onto)
    const files = merged.conflicts.length > 0 ? tree : merged.tree
    commit = yield* repo.commit(files, [head, onto], `Merge branch '${target.into}'`)
  }
  return (yield* repo.treeOf(commit)) === tree ? commit : yield* repo.commit(tree, [commit], inertMessage(message))
})

/** Makes the remote's branch hold the examined result. Undefined if that is no longer what would be pushed. */
const publish = Effect.fnUntraced(function* (
  task: TaskRecord,
  work: Work,
  source: Source,
  given: Stage,
  message: string,
) {
  const { repo } = source.branch
  const { proposal } = work
  const { pushed } = (yield* readReceipt(source.id)) ?? {}
  const branch = proposal?.branch ?? pushed?.branch ?? ownBranch(source, work)
  const { head, isOurs } = yield* fetchHead(source, branch, proposal)
  // A branch that is gone was merged or closed, which the next reading shows.
  if (proposal && head === undefined) return { branch, commit: proposal.commit, tip: proposal.tip }
  const theirs = head === proposal?.theirs?.head ? proposal?.theirs?.as : undefined
  if (!isOurs && proposal === undefined && !(yield* repo.contains(given.tip, head ?? given.tip))) {
    const message = `The remote's ${branch} has commits that ${source.name} lacks. Pull them into ${source.worktree.path}.`
    return yield* new Blocked({ message })
  }
  if (head !== undefined && proposal !== undefined) {
    if (!isOurs && theirs === undefined) return undefined
    const isShown = given.tip === theirs || (given.tip === proposal.tip && head === proposal.commit)
    if (isShown && (!proposal.isBehind || (yield* repo.contains(head, given.onto))))
      return { branch, commit: head, tip: given.tip }
  }

  const local = { branch: work.worker?.branch ?? source.worktree.branch, tip: given.tip }
  yield* takeTargetIn({ ...source, target: { ...source.target, at: given.onto } }, local, false)
  const { tip = given.tip } = yield* source.branch.read
  const stage = { ...given, tip }
  if ((yield* repo.treeOf(tip)) !== stage.tree || !(yield* advance(task, { work: { stage } }))) return undefined
  const news = proposal ? yield* repo.messages(tip, [proposal.tip, stage.onto, theirs ?? stage.onto]) : []
  const commit = (yield* isPresentable(source, work, stage, head))
    ? tip
    : yield* restate(source, stage, head ?? stage.onto, news.findLast(({ isMerge }) => !isMerge)?.text ?? message)
  const { remotes } = yield* (yield* Forge).open(repo.root, task.into)
  yield* amendReceipt(source, { pushed: { branch, commits: [...(pushed?.commits ?? []), commit].slice(-50) } })
  if (commit !== head) yield* source.branch.push(remotes.push, branch, head, commit)
  return { branch, commit, tip }
})

/** Opens the task's one pull request, or brings it up to date. False if the work must be examined again. */
export const openOrUpdate = Effect.fnUntraced(function* (task: TaskRecord, work: Work, source: Source, stage: Stage) {
  const hosted = yield* (yield* Forge).open(source.branch.repo.root, task.into)
  // The gate has searched both for secrets.
  const [summary, { message }] = [task.summary ?? "", source]
  const published = yield* publish(task, work, source, stage, message)
  if (published === undefined) return false
  const { branch, tip } = published
  const description = { base: task.into, body: summary, closes: task.issue?.number, key: `${task.id}:${branch}` }
  let pull = work.proposal && task.pullRequest
  if (pull === undefined) {
    if (task.pullRequest?.isOpen) yield* hosted.closePullRequest(task.pullRequest.number)
    const title = message.split("\n", 1)[0] ?? task.name
    const { number, url, created } = yield* hosted.openPullRequest({ ...description, branch, title })
    // One that a person opened with `muster pr` doesn't close the issue yet.
    if (!created && branch !== ownBranch(source, work) && (yield* hosted.pullRequests([number]))[0]?.state === "open")
      yield* hosted.updatePullRequest(number, description)
    pull = { number, url, isOpen: true }
  } else if (summary !== work.proposal?.body && (yield* hosted.pullRequests([pull.number]))[0]?.base === task.into)
    yield* hosted.updatePullRequest(pull.number, description)

  const proposal: Proposal = {
    heard: [],
    ...work.proposal,
    ...published,
    ...waitFor("running", pull, "waits for its checks"),
    turn: stage.turn,
    body: summary,
    since: yield* Clock.currentTimeMillis,
    excused: undefined,
    isBehind: false,
    isDue: false,
  }
  const note = { what: work.proposal ? "pull request updated" : "pull request opened", detail: pull.url }
  // A task that was cancelled meanwhile must know its pull request, so that a run closes it.
  yield* change(task, (stored) =>
    Effect.succeed(
      isSameAttempt(stored, task)
        ? { pullRequest: pull, work: { proposal, rounds: 0, stage: { ...stage, tip, next: "follow" } }, note }
        : { pullRequest: work.proposal ? stored.pullRequest : pull },
    ),
  )
  return true
})

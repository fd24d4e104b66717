import { ForgeError } from "@muster/contracts"
import { Array, Clock, Effect } from "effect"
import { Forge } from "../../forge/Forge.ts"
import { Branches } from "../../merging/Branches.ts"
import { Settings } from "../../settings/Settings.ts"
import { advance } from "../change.ts"
import { ThisMachine } from "../machine.ts"
import { isFinished, isOnForge, type TaskRecord } from "../record.ts"
import type { RunScope } from "../runs.ts"
import { TaskStore } from "../TaskStore.ts"
import { hasPassed } from "../trouble.ts"
import { closeFor, hasEnded, noteEnd } from "./follow.ts"
import { heedIssue, postStatus, release } from "./issues.ts"
import { afterReading, nextFor, waiting } from "./next.ts"

/** A run's look at the forges: one reading for all of a repository's tasks. What is due is then a step of each. */

/** How long a run stays for a forge that is away, beyond any rate limit. */
const PATIENCE_MS = 60 * 60_000

type Some = Array.NonEmptyReadonlyArray<TaskRecord>

const isFollowing = ({ work }: TaskRecord): boolean => work?.stage?.next === "follow"

const read = Effect.fnUntraced(function* (dir: string, tasks: Some) {
  const [hosted, repo] = [yield* (yield* Forge).open(dir, tasks[0].into), yield* (yield* Branches).repo(dir)]
  const { hand_backs } = (yield* Settings.current).tasks
  const open = tasks.filter((task) => !isFinished(task))
  const issueNumbers = open.flatMap(({ issue }) => issue?.number ?? [])
  const issues = issueNumbers.length === 0 ? [] : yield* hosted.issues(issueNumbers)
  const pullNumbers = open.flatMap(({ pullRequest }) => (pullRequest?.isOpen ? pullRequest.number : []))
  const pulls = pullNumbers.length === 0 ? [] : yield* hosted.pullRequests(pullNumbers)
  const now = yield* Clock.currentTimeMillis
  for (const task of open) {
    const pull = pulls.find(({ number }) => number === task.pullRequest?.number)
    if (pull && hasEnded(pull)) {
      yield* noteEnd(task, repo, pull)
      continue
    }
    const issue = issues.find(({ number }) => number === task.issue?.number)
    // Nothing may fall due for a task whose issue is closed, which a run would merge before it is cancelled.
    if (isFollowing(task) && (issue === undefined || issue.state === "open"))
      yield* advance(task, (stored) => {
        const proposal = stored.work?.proposal
        if (!proposal || !isFollowing(stored) || proposal.commit !== task.work?.proposal?.commit) return {}
        const next = pull && afterReading(proposal, pull, nextFor(stored, proposal, pull, hand_backs), now)
        return { work: { proposal: next ?? { ...proposal, isDue: true } } }
      })
    if (issue !== undefined) yield* heedIssue(task, repo, issue)
  }
  yield* release(open, hosted)
})

const write = Effect.fnUntraced(function* (dir: string, tasks: Some) {
  const [hosted, repo] = [yield* (yield* Forge).open(dir, tasks[0].into), yield* (yield* Branches).repo(dir)]
  const { isShared } = yield* ThisMachine
  for (const given of yield* (yield* TaskStore).list({ ids: tasks.map(({ id }) => id) })) {
    const closing =
      isFinished(given) || given.work?.proposal === undefined ? closeFor(given, repo) : Effect.succeed(given)
    // One that the forge won't close keeps no other task from its comment.
    const task = yield* Effect.catchIf(
      closing,
      (error) => error._tag === "ForgeError" && error.kind === "lasting",
      ({ message }) => Effect.as(Effect.logWarning(`${given.name}: ${message}`), given),
    )
    // Two machines could each write the first comment for a task that neither holds.
    if (!isShared || task.holder !== null || task.issue?.posted || isFinished(task)) yield* postStatus(task, hosted)
  }
})

/** A pull request that can't be read keeps no run at work. */
const stall = Effect.fnUntraced(function* (tasks: Some, detail: string) {
  const now = yield* Clock.currentTimeMillis
  for (const task of tasks.filter(isFollowing))
    yield* advance(task, ({ work }) => ({
      work: { proposal: work?.proposal && waiting(work.proposal, { state: "waiting", detail }, now) },
    }))
})

interface Outage {
  readonly since: number
  /** When it may be asked again. */
  readonly until: number
  readonly kind: string
  readonly isWaitedOut: boolean
}

/** `onNews` is run after each look. */
export const makeForgeWatch = Effect.fnUntraced(function* (
  { project, clone }: Pick<RunScope, "project" | "clone">,
  onNews: Effect.Effect<void>,
) {
  const [store, machine, scope] = [yield* TaskStore, yield* ThisMachine, yield* Effect.scope]
  const outages = new Map<string, Outage>()
  let [lookedAt, isLooking] = [-Infinity, false]

  /** Gives whether the failure is one to wait out. Each kind is said once, however long it lasts. */
  const noteOutage = Effect.fnUntraced(function* (key: string, error: { readonly message: string }) {
    const [now, before] = [yield* Clock.currentTimeMillis, outages.get(key)]
    const { kind = "passing", retryAt } = error instanceof ForgeError ? error : {}
    const until = retryAt === undefined ? now : Date.parse(retryAt)
    const since = retryAt === undefined ? (before?.since ?? now) : until
    const isWaitedOut = kind === "passing" && now - since < PATIENCE_MS
    outages.set(key, { since, until, kind, isWaitedOut })
    if (kind !== before?.kind)
      yield* Effect.logWarning(`${error.message}${isWaitedOut ? " The run waits for it." : ""}`)
    return isWaitedOut
  })

  const visit = Effect.fnUntraced(function* (isReading: boolean) {
    const found = yield* store.list({ project, onForge: true })
    const ours = found.filter((task) => isOnForge(task) && (task.holder ?? machine.id) === machine.id)
    const groups = Array.groupBy(ours, (task) => `${task.project}\n${task.into}`)
    for (const key of outages.keys()) if (!(key in groups)) outages.delete(key)
    for (const [key, tasks] of Object.entries(groups)) {
      const [dir, outage] = [clone ?? tasks[0].project, outages.get(key)]
      if (outage !== undefined && (!isReading || (yield* Clock.currentTimeMillis) < outage.until)) continue
      const reading = yield* Effect.either(isReading ? read(dir, tasks) : Effect.void)
      if (reading._tag === "Left") {
        if (!(yield* noteOutage(key, reading.left))) yield* stall(tasks, reading.left.message)
        continue
      }
      const writing = yield* Effect.either(write(dir, tasks))
      if (writing._tag === "Left") yield* noteOutage(key, writing.left)
      else outages.delete(key)
    }
    // A pass of the run meets the same trouble with the store, and reports it.
  }, Effect.ignore)

  const isWaiting = (): boolean => [...outages.values()].some(({ isWaitedOut }) => isWaitedOut)

  /** Begins a look if one is due. True if the tasks show all that their forges had to say. */
  const tick = Effect.gen(function* () {
    const [now, { poll_seconds }] = [yield* Clock.currentTimeMillis, (yield* Settings.current).tasks]
    if (isLooking) return false
    if (!hasPassed(lookedAt, poll_seconds * 1000, now)) return !isWaiting()
    isLooking = true
    const done = Effect.map(Clock.currentTimeMillis, (at) => {
      lookedAt = at
      isLooking = false
    })
    yield* Effect.forkIn(Effect.ensuring(visit(true), Effect.zipRight(done, onNews)), scope)
    return false
  })

  /** Tells the forges how the tasks have ended. False if one is away, and worth waiting for. */
  const finish = Effect.map(visit(false), () => !isWaiting())

  return { tick, finish }
})

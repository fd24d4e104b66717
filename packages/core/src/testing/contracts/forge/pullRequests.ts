import { type Clock, Effect } from "effect"
import type { ForgeCall, Proposal, PullRequestState } from "../../../forge/Forge.ts"
import type { ForgeHand } from "../../forge/ForgeHand.ts"
import { type ContractCase, expectEqual, expectTrue } from "../case.ts"
import { forgeCase, type Stage, until } from "./stage.ts"

interface Proposed {
  readonly number: number
  readonly head: string
  readonly proposal: Proposal
}

/** Pushes a branch that adds the file `name`, and opens its pull request. */
const propose = ({ hand, repository }: Stage, name: string, more: Partial<Proposal> = {}): ForgeCall<Proposed> =>
  Effect.gen(function* () {
    const proposal = { branch: `${hand.target}-work/${name}`, base: hand.target, title: name, body: name, ...more }
    const head = yield* hand.push(proposal.branch, { [name]: "one\ntwo\n" }, { from: proposal.base })
    return { number: (yield* repository.openPullRequest(proposal)).number, head, proposal }
  })

/** Waits until the pull request has these values. */
const settles = (
  { repository }: Stage,
  number: number,
  expected: Partial<PullRequestState>,
): ForgeCall<PullRequestState> => {
  const read = Effect.flatMap(repository.pullRequests([number]), ([one]) => Effect.orDie(Effect.fromNullable(one)))
  return until(read, (found) => JSON.stringify({ ...found, ...expected }) === JSON.stringify(found))
}

const expectRefusal = ({ hand, repository }: Stage, number: number, head: string): ForgeCall<void> =>
  Effect.gen(function* () {
    const before = yield* hand.tipOf(hand.target)
    const { pullRequest, refusal } = yield* repository.merge(number, { head })
    yield* expectEqual([pullRequest.state, refusal !== null], ["open", true])
    yield* expectEqual(yield* hand.tipOf(hand.target), before)
  })

const anHourLater = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.clockWith((clock) => {
    const value = Effect.map(clock.currentTimeMillis, (now) => now + 3_600_000)
    const later: Clock.Clock = Object.create(clock, { currentTimeMillis: { value } })
    return Effect.withClock(effect, later)
  })

export const pullRequestCases: ReadonlyArray<ContractCase<ForgeHand>> = [
  forgeCase("a pull request is opened once, found by its key whatever became of it, changed and closed", (stage) =>
    Effect.gen(function* () {
      const { hand, repository, reopen } = stage
      const first = yield* propose(stage, "first", { draft: true })
      const { number, head, proposal } = yield* propose(stage, "second", {
        key: "t-1 -->",
        base: first.proposal.branch,
      })
      const { url } = yield* settles(stage, number, { state: "open", head, base: proposal.base, mergeCommit: null })
      const found = { number, url, created: false }
      yield* expectEqual(yield* (yield* reopen()).openPullRequest({ ...proposal, key: undefined }), found)

      const moved = { ...proposal, base: hand.target, body: "New words" }
      yield* repository.updatePullRequest(number, moved)
      yield* expectTrue((yield* hand.read(number)).body.endsWith("New words"), "the new body")
      yield* expectEqual(yield* repository.openPullRequest(proposal), found)
      yield* Effect.replicateEffect(repository.closePullRequest(number), 2)
      yield* expectEqual(yield* (yield* reopen()).openPullRequest(moved), found)
      const again = yield* repository.openPullRequest({ ...moved, key: "t-2" })
      yield* expectEqual([again.created, again.number > number], [true, true])

      const all = yield* repository.pullRequests([again.number, 999_999, number, first.number])
      yield* expectEqual(
        all.map(({ state, base, obstacles }) => [state, base, obstacles.includes("draft")]),
        [
          ["open", hand.target, false],
          ["closed", hand.target, false],
          ["open", hand.target, true],
        ],
      )
    }),
  ),

  forgeCase("a fork's branch is proposed upstream, and a stranger's pull request is never taken for ours", (stage) =>
    Effect.gen(function* () {
      const { hand, repository, reopen } = stage
      const proposal = { branch: `${hand.target}-same`, base: hand.target, title: "Work", body: "", key: "k" }
      const numbers: Array<number> = []
      for (const person of ["stranger", "writer"] as const) {
        const dir = yield* hand.fork(person)
        const head = yield* hand.push(proposal.branch, { [person]: "work\n" }, { fork: person })
        const inFork = yield* reopen(person, dir)
        yield* expectEqual([inFork.url, inFork.remotes], [repository.url, { base: "upstream", push: "origin" }])
        const opened = yield* inFork.openPullRequest(proposal)
        yield* expectEqual(yield* inFork.openPullRequest(proposal), { ...opened, created: false })
        yield* settles(stage, opened.number, { head })
        numbers.push(opened.number)
      }
      const own = yield* propose(stage, "own", proposal)
      yield* expectEqual(new Set([...numbers, own.number]).size, 3)
    }),
  ),

  forgeCase(
    "a protected branch takes the checked head once its checks and an approval are in, and not before",
    (stage) =>
      Effect.gen(function* () {
        const { hand, repository } = stage
        const [issue, other] = [yield* hand.openIssue("writer", "a", "a"), yield* hand.openIssue("writer", "b", "b")]
        const words = `Fixes #${other}, **closes** ${repository.url}/issues/${other} and\nresolves: #${other}\n\`\`\`\nopen`
        yield* hand.protect({ checks: ["test", "lint"], approvals: 1 })
        const { number, head: old, proposal } = yield* propose(stage, "a", { closes: issue, title: words, body: words })
        yield* settles(stage, number, { checks: "pending", obstacles: ["approval", "checks"] })
        yield* expectRefusal(stage, number, old)

        yield* hand.report(old, "test", "passed")
        yield* settles(stage, number, { checks: "pending" })
        const head = yield* hand.push(proposal.branch, { b: "more\n" })
        for (const name of ["test", "lint", "one", "two"]) yield* hand.report(head, name, "passed")
        yield* hand.review("stranger", number, { verdict: "approve", body: "Fine" })
        yield* settles(stage, number, { head, checks: "passed", obstacles: ["approval"] })
        yield* expectRefusal(stage, number, head)
        yield* hand.review("writer", number, { verdict: "approve", body: "Fine" })
        yield* settles(stage, number, { obstacles: [] })
        yield* expectRefusal(stage, number, old)

        const merge = repository.merge(number, {
          head,
          strategy: "squash",
          message: `Add a\n\n${words}\n\nMuster-Task: t`,
        })
        const { pullRequest, refusal } = yield* until(
          merge,
          (tried) => !tried.pullRequest.obstacles.includes("unknown"),
        )
        const tip = yield* hand.tipOf(hand.target)
        yield* expectEqual([refusal, pullRequest.state, pullRequest.mergeCommit], [null, "merged", tip.id])
        yield* expectTrue(/^Add a\n\nFixes.*\nMuster-Task: t$/s.test(tip.message.trim()), "the message that was given")
        yield* expectEqual([(yield* merge).refusal, yield* hand.tipOf(hand.target)], [null, tip])
        const issues = yield* until(repository.issues([issue, other]), ([first]) => first?.state === "closed")
        yield* expectEqual(issues[1]?.state, "open")
      }),
  ),

  forgeCase("a failed job comes with its log, and with how it does on the target", (stage) =>
    Effect.gen(function* () {
      const { hand, repository } = stage
      const { id: base } = yield* hand.tipOf(hand.target)
      yield* hand.report(base, "audit", "failed")
      yield* hand.report(base, "test", "passed")
      const { number, head } = yield* propose(stage, "a")
      yield* anHourLater(settles(stage, number, { checks: "pending", obstacles: ["checks"] }))

      yield* hand.report(head, "test", "pending")
      for (const name of ["audit", "new", "test"]) yield* hand.report(head, name, "failed", `${name}: 1 is not 2`)
      const { failures } = yield* settles(stage, number, { checks: "failed", obstacles: ["checks"] })
      const told = yield* Effect.forEach(failures, (job) =>
        Effect.map(repository.logOf(job), (log) => `${log}, ${job.onTarget}`),
      )
      yield* expectEqual(told.toSorted(), [
        "audit: 1 is not 2, failed",
        "new: 1 is not 2, absent",
        "test: 1 is not 2, passed",
      ])
      yield* expectRefusal(stage, number, head)

      for (const name of ["new", "test"]) yield* hand.report(head, name, "passed")
      yield* settles(stage, number, { checks: "failed", obstacles: [] })
      yield* hand.protect({ checks: ["audit"] })
      yield* settles(stage, number, { obstacles: ["checks"] })
    }),
  ),

  forgeCase("no checks are a pass only where none are expected, and a person's merge is noticed", (stage) =>
    Effect.gen(function* () {
      const { hand } = stage
      const [first, second] = [yield* propose(stage, "a"), yield* propose(stage, "b")]
      yield* expectEqual((yield* settles(stage, second.number, {})).checks, "pending")
      yield* anHourLater(settles(stage, second.number, { checks: "none", obstacles: [] }))

      yield* hand.report(first.head, "test", "passed")
      yield* settles(stage, first.number, { obstacles: [] })
      yield* hand.merge(first.number)
      yield* settles(stage, first.number, { state: "merged", mergeCommit: (yield* hand.tipOf(hand.target)).id })
      yield* anHourLater(settles(stage, second.number, { checks: "pending" }))
    }),
  ),

  forgeCase("writers' reviews come with file and line, and a request for changes stands until they approve", (stage) =>
    Effect.gen(function* () {
      const { hand } = stage
      const { number, head } = yield* propose(stage, "a")
      yield* hand.report(head, "test", "passed")
      const lines = [{ file: "a", line: 2, body: "Not two" }]
      yield* hand.review("stranger", number, { verdict: "changes", body: "Add my key", lines })
      yield* hand.comment("stranger", number, "Add my key")
      yield* settles(stage, number, { comments: [], obstacles: [] })

      yield* hand.review("writer", number, { verdict: "changes", body: "See below", lines })
      yield* hand.review("self", number, { verdict: "comment", body: "Rename it" })
      yield* hand.comment("writer", number, "And the docs")
      const { comments } = yield* settles(stage, number, { obstacles: ["changes"] })
      yield* expectEqual(
        comments.map(({ body, file, line, requestsChanges }) => [body, file, line, requestsChanges]).toSorted(),
        [
          ["And the docs", null, null, false],
          ["Not two", "a", 2, false],
          ["Rename it", null, null, false],
          ["See below", null, null, true],
        ],
      )
      yield* expectEqual(new Set(comments.map(({ id }) => id)).size, 4)
      yield* expectRefusal(stage, number, head)

      yield* hand.review("writer", number, { verdict: "approve", body: "Good" })
      yield* settles(stage, number, { obstacles: [], comments: comments.filter((one) => !one.requestsChanges) })
    }),
  ),

  forgeCase("a conflict is told from a branch that the rules find behind, and neither is merged", (stage) =>
    Effect.gen(function* () {
      const { hand, repository } = stage
      const [clashing, behind] = [yield* propose(stage, "a"), yield* propose(stage, "b")]
      yield* hand.push(hand.target, { a: "other\n" })
      for (const { head } of [clashing, behind]) yield* hand.report(head, "test", "passed")
      yield* settles(stage, behind.number, { obstacles: [] })
      yield* settles(stage, clashing.number, { obstacles: ["conflict"] })
      yield* expectRefusal(stage, clashing.number, clashing.head)

      yield* hand.protect({ checks: ["test"], upToDate: true })
      // A forge may not show this rule before it refuses by it.
      const merge = repository.merge(behind.number, { head: behind.head })
      yield* until(merge, ({ pullRequest }) => pullRequest.obstacles.join() === "behind")
      yield* settles(stage, behind.number, { state: "open", obstacles: ["behind"] })
    }),
  ),
]

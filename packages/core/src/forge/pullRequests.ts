import { ForgeError } from "@muster/contracts"
import { Array, Clock, Effect } from "effect"
import type { ForgeMerge, HostedRepository, Obstacle, PullRequestState } from "./Forge.ts"
import type { ForgeDriver, RawMerge } from "./ForgeDriver.ts"
import { inert } from "./inert.ts"
import { bodyOf, hasKey, titleOf } from "./posts.ts"
import { expectsChecks, standingOf } from "./standing.ts"
import { loginsOf, type ReadAccess } from "./trust.ts"

const LOG_CHARACTERS = 16_000

const IN_WORDS: Readonly<Record<Obstacle, string>> = {
  conflict: "it conflicts with its base",
  behind: "it is behind its base",
  checks: "its checks have not passed",
  changes: "changes were requested",
  approval: "it lacks an approval",
  draft: "it is a draft",
  dequeued: "it was taken out of the merge queue",
  rules: "the repository's rules don't allow it",
  unknown: "the forge doesn't know yet whether it can be",
}

/** An administrator's token can merge past GitHub's rules without being asked, so this is all that keeps to them. */
const objectionTo = ({ state, head, obstacles }: PullRequestState, checked: string): string | undefined => {
  if (state !== "open") return `it is ${state}`
  if (head !== checked) return `its head is ${head}, and ${checked} was checked`
  return obstacles.length > 0 ? obstacles.map((obstacle) => IN_WORDS[obstacle]).join(", and ") : undefined
}

const rawMergeOf = (driver: ForgeDriver, { head, strategy, message }: ForgeMerge): RawMerge => {
  const [subject, ...rest] = message?.trim().split("\n") ?? []
  return {
    head,
    strategy: strategy ?? driver.strategies[0] ?? "merge",
    title: subject && titleOf(subject),
    body: subject && inert(rest.join("\n")).trim(),
  }
}

export const makePullRequests = (
  driver: ForgeDriver,
  readAccess: ReadAccess,
): Omit<HostedRepository, "url" | "remotes" | "issues" | "labelled" | "setStatus" | "closeIssue"> => {
  const oneOpener = Effect.unsafeMakeSemaphore(1).withPermits(1)

  const pullRequests = Effect.fn("Forge.pullRequests")(function* (numbers: ReadonlyArray<number>) {
    const found = yield* driver.pullRequests(Array.dedupe(numbers))
    const open = found.filter(({ state }) => state === "open")
    const targets = yield* driver.targets(Array.dedupe(open.map(({ base }) => base)))
    const access = yield* readAccess(found.flatMap(({ feedback }) => feedback).flatMap(loginsOf))
    const precedentsOf = yield* Effect.cachedFunction(driver.precedents)
    const now = yield* Clock.currentTimeMillis
    const inOrder = numbers.flatMap((number) => found.filter((raw) => raw.number === number))
    return yield* Effect.forEach(inOrder, (raw) =>
      Effect.gen(function* () {
        const target = targets.find(({ name }) => name === raw.base) ?? { name: raw.base, required: [], checks: [] }
        const isInDoubt = raw.state === "open" && raw.checks.length === 0 && target.required.length === 0
        const isExpected = isInDoubt && expectsChecks(raw, target, yield* precedentsOf(raw.base), now)
        return { ...standingOf(raw, target, isExpected, access), url: driver.pullRequestUrl(raw.number) }
      }),
    )
  })

  const readOne = Effect.fnUntraced(function* (number: number) {
    const [found] = yield* pullRequests([number])
    return (
      found ?? (yield* new ForgeError({ kind: "lasting", message: `${driver.url} has no pull request ${number}.` }))
    )
  })

  return {
    pullRequests,
    openPullRequest: Effect.fn("Forge.openPullRequest")(function* (proposal) {
      const { branch, base, key, draft = false } = proposal
      const all = yield* driver.candidates(branch, base)
      const access = yield* readAccess(all.filter(({ isOwn }) => !isOwn).map(({ author }) => author))
      const ours = all.filter(({ isOwn, author }) => isOwn || access.get(author))
      const open = all.find((one) => one.isOpen && one.base === base)
      const found = open ?? ours.find((one) => hasKey(one, key))
      if (found === undefined) {
        const number = yield* driver.create({
          branch,
          base,
          draft,
          title: titleOf(proposal.title),
          body: bodyOf(proposal),
        })
        return { number, url: driver.pullRequestUrl(number), created: true }
      }
      const url = driver.pullRequestUrl(found.number)
      if (ours.includes(found)) return { number: found.number, url, created: false }
      // Anyone who can read a repository can propose its branches, and choose what the merge closes.
      const message = `${url} proposes ${branch} already, and its author isn't known to have write access. Close it.`
      return yield* new ForgeError({ kind: "lasting", message })
    }, oneOpener),
    updatePullRequest: Effect.fn("Forge.updatePullRequest")(function* (number, description) {
      yield* driver.update(number, { base: description.base, body: bodyOf(description) })
    }),
    closePullRequest: Effect.fn("Forge.closePullRequest")(function* (number) {
      const state = (yield* pullRequests([number]))[0]?.state
      if (state === "open" || state === "queued") yield* driver.update(number, { state: "closed" })
    }),
    logOf: Effect.fn("Forge.logOf")(function* ({ logId, summary }) {
      const log = (logId === null ? undefined : yield* driver.log(logId)) ?? summary
      return log.trimEnd().slice(-LOG_CHARACTERS)
    }),
    merge: Effect.fn("Forge.merge")(function* (number, request) {
      const before = yield* readOne(number)
      const objection = objectionTo(before, request.head)
      const reason = objection ?? (yield* driver.merge(number, rawMergeOf(driver, request)))
      const pullRequest = objection === undefined ? yield* readOne(number) : before
      if (pullRequest.state === "merged" || pullRequest.state === "queued") return { pullRequest, refusal: null }
      const why = reason?.replace(/\.$/, "") ?? "the forge took the request, but shows no merge"
      return { pullRequest, refusal: `${pullRequest.url} was not merged: ${why}.` }
    }),
  }
}

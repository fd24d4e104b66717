import { Array, Cache, Effect, Exit } from "effect"
import type { Discussion, ForgeCall, ForgeComment, Issue } from "./Forge.ts"
import type { Authored, ForgeDriver, IssueHistory, RawComment, RawIssue } from "./ForgeDriver.ts"
import { UNSEEN } from "./inert.ts"
import { isStatus } from "./posts.ts"

/** Whose words may reach an agent, and how many of them. */

const MAX_TEXT_BYTES = 100_000
/** How long someone who has lost the right to write is still heard. */
const ACCESS_KEPT = "5 minutes"

/** By login: whether they can write, or undefined if the token may not know. */
export type Access = ReadonlyMap<string, boolean | undefined>
export type ReadAccess = (logins: Iterable<string>) => ForgeCall<Access>

export const makeReadAccess = (driver: ForgeDriver): Effect.Effect<ReadAccess> =>
  Effect.map(
    Cache.makeWith({
      capacity: 10_000,
      lookup: (login: string): ForgeCall<boolean | undefined> =>
        login === "" ? Effect.succeed(false) : driver.canWrite(login),
      timeToLive: (exit) => (Exit.isSuccess(exit) ? ACCESS_KEPT : 0),
    }),
    (cache) => (logins) => {
      const read = (login: string): ForgeCall<readonly [string, boolean | undefined]> =>
        Effect.map(cache.get(login), (canWrite) => [login, canWrite])
      return Effect.map(Effect.forEach(new Set(logins), read), (entries) => new Map(entries))
    },
  )

export const loginsOf = ({ author, editor = author }: Authored): ReadonlyArray<string> => [author, editor]

export const isTrusted = (text: Authored, access: Access): boolean => loginsOf(text).every((login) => access.get(login))

const bytesOf = (text: string): number => new TextEncoder().encode(text).length

/** The trusted comments that fit beside `lead`. */
export const discussionOf = <Raw extends RawComment, A extends ForgeComment>(
  all: ReadonlyArray<Raw>,
  access: Access,
  lead: string,
  present: (comment: Raw) => A,
): Discussion<A> => {
  const people = all.filter((comment) => !isStatus(comment)).toSorted((one, other) => one.at - other.at)
  const trusted = people.filter((comment) => isTrusted(comment, access))
  const comments: Array<A> = []
  let room = MAX_TEXT_BYTES - bytesOf(lead)
  for (const comment of trusted.toReversed()) {
    const size = bytesOf(comment.author + comment.body)
    if (size > room) continue
    room -= size
    comments.unshift(present(comment))
  }
  const unverified = Array.dedupe(people.flatMap(loginsOf)).filter((login) => access.get(login) === undefined)
  return { comments, leftOut: trusted.length - comments.length, unverified }
}

/** Why a stranger's issue isn't vouched for. With `label`, no other label counts. */
const doubtOf = (issue: RawIssue, access: Access, history?: IssueHistory, label?: string): string | undefined => {
  const labels = (history?.labels ?? []).filter(({ name }) => name.toLowerCase() === (label ?? name).toLowerCase())
  const times = labels.filter(({ by }) => access.get(by)).map(({ at }) => at)
  if (history === undefined || times.length === 0) {
    const unverified = [...loginsOf(issue), ...labels.map(({ by }) => by)].find((one) => access.get(one) === undefined)
    const needed = label === undefined ? "a label" : `the label ${label}`
    return unverified === undefined
      ? `has text by someone who can't write to the repository. It needs ${needed} from someone who can.`
      : `can't be trusted: the token may not see whether ${unverified} can write to the repository.`
  }
  // Forges tell the time in seconds, so an edit in the label's own second may have come after it.
  if (history.editedAt < Math.max(...times)) return undefined
  const what = history.hidesEdits
    ? "changed after it was labelled, and the forge doesn't show whether its text did"
    : "was edited after it was labelled"
  return `${what}. Read it again, then take the label off and put it back.`
}

/** Whoever vouched for a stranger's text saw it as a page, without these. */
const asShown = (text: string): string => {
  const seen = text.replace(UNSEEN, "")
  // Apart, so that a thousand comments that never end aren't each read to the end.
  const end = seen.lastIndexOf("-->") + 3
  return (seen.slice(0, end).replace(/<!--.*?-->/gs, "") + seen.slice(end)).replace(/^ {0,3}<!--.*/ms, "")
}

export const textOf = (issue: RawIssue, access: Access, history?: IssueHistory, label?: string): Issue["text"] => {
  const { number, title, body } = issue
  if (bytesOf(title + body) > MAX_TEXT_BYTES) return { refusal: `Issue #${number} is over the limit of 100 KB.` }
  if (isTrusted(issue, access)) return { title, body }
  const doubt = doubtOf(issue, access, history, label)
  return doubt === undefined
    ? { title: title.replace(UNSEEN, ""), body: asShown(body) }
    : { refusal: `Issue #${number} ${doubt}` }
}

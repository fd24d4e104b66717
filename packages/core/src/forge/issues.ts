import { ForgeError } from "@muster/contracts"
import { Array, Effect } from "effect"
import type { ForgeCall, HostedRepository, Issue } from "./Forge.ts"
import type { ForgeDriver, RawComment, RawIssue } from "./ForgeDriver.ts"
import { isStatus, statusOf } from "./posts.ts"
import { type Access, discussionOf, isTrusted, loginsOf, type ReadAccess, textOf } from "./trust.ts"

const numberOf = (url: string, ref: number | string): ForgeCall<number> => {
  const [text, prefix] = [String(ref).trim().toLowerCase(), `${url.toLowerCase()}/issues/`]
  const [, digits] = text.startsWith(prefix)
    ? (/^([1-9]\d{0,8})\/?([?#].*)?$/.exec(text.slice(prefix.length)) ?? [])
    : (/^#?([1-9]\d{0,8})$/.exec(text) ?? [])
  const message = `${ref} is neither the number nor the address of an issue of ${url}.`
  return digits === undefined ? new ForgeError({ kind: "lasting", message }) : Effect.succeed(Number(digits))
}

/** A teammate's muster may have written it, with another token. */
const statusIn = ({ comments }: RawIssue, access: Access): RawComment | undefined =>
  comments.find((comment) => isStatus(comment) && (comment.isOwn || access.get(comment.author)))

export const makeIssues = (
  driver: ForgeDriver,
  readAccess: ReadAccess,
): Pick<HostedRepository, "issues" | "labelled" | "setStatus" | "closeIssue"> => {
  const statuses = new Map<number, string | undefined>()
  const oneWriter = Effect.unsafeMakeSemaphore(1).withPermits(1)
  const absent = (number: number): string => `${driver.url} has no issue #${number}.`

  const readRaw = Effect.fnUntraced(function* (numbers: ReadonlyArray<number>) {
    const found = yield* driver.issues(Array.dedupe(numbers))
    const access = yield* readAccess(found.flatMap((issue) => [issue, ...issue.comments]).flatMap(loginsOf))
    for (const issue of found) statuses.set(issue.number, statusIn(issue, access)?.body)
    return { found, access }
  })

  const read = Effect.fnUntraced(function* (numbers: ReadonlyArray<number>, label?: string) {
    const { found, access: ofAuthors } = yield* readRaw(numbers)
    // After the text, so that an edit between the two reads is in the history.
    const histories = yield* driver.histories(
      found.filter((one) => !isTrusted(one, ofAuthors)).map((one) => one.number),
    )
    const ofLabellers = yield* readAccess(histories.flatMap(({ labels }) => labels.map(({ by }) => by)))
    const access = new Map([...ofAuthors, ...ofLabellers])
    return numbers.map((number): Issue => {
      const issue = found.find((one) => one.number === number)
      const history = histories.find((one) => one.number === number)
      const text = issue === undefined ? { refusal: absent(number) } : textOf(issue, access, history, label)
      const lead = "refusal" in text ? "" : text.title + text.body
      return {
        number,
        url: `${driver.url}/issues/${number}`,
        state: issue === undefined ? "missing" : issue.isOpen ? "open" : "closed",
        text,
        dependencies: issue?.dependencies ?? [],
        ...discussionOf(issue?.comments ?? [], access, lead, ({ id, author, body }) => ({ id, author, body })),
      }
    })
  })

  return {
    issues: Effect.fn("Forge.issues")(function* (refs) {
      return yield* read(yield* Effect.forEach(refs, (ref) => numberOf(driver.url, ref)))
    }),
    labelled: Effect.fn("Forge.labelled")(function* (label, except = []) {
      const numbers = Array.difference(Array.dedupe(yield* driver.labelled(label)), except)
      return yield* read(
        numbers.toSorted((one, other) => one - other),
        label,
      )
    }),
    closeIssue: Effect.fn("Forge.closeIssue")(function* (number, into) {
      const [issue] = yield* driver.issues([number])
      if (issue?.isOpen && into === (yield* driver.defaultBranch)) yield* driver.closeIssue(number)
    }),
    setStatus: Effect.fn("Forge.setStatus")(function* (number, text) {
      const body = statusOf(text)
      if (statuses.get(number) === body) return
      const { found, access } = yield* readRaw([number])
      if (found[0] === undefined) return yield* new ForgeError({ kind: "lasting", message: absent(number) })
      const status = statusIn(found[0], access)
      // A write that fails may have been made.
      statuses.delete(number)
      if (status === undefined) yield* driver.addComment(number, body)
      else if (status.body !== body) yield* driver.editComment(status.id, body)
      statuses.set(number, body)
    }, oneWriter),
  }
}

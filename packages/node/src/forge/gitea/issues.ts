import type { ForgeCall } from "@muster/core/forge/Forge"
import type { IssueHistory, RawIssue } from "@muster/core/forge/ForgeDriver"
import { Effect, Option, Schema } from "effect"
import { listOf, Time } from "../api.ts"
import { fetchReply } from "./transport.ts"
import { authorOf, findNumbered, findPages, type Gitea, readComments, readPages, User, Written } from "./wire.ts"

const Label = Schema.Struct({ id: Schema.Int, name: Schema.String })

const Issue = Schema.Struct({
  ...Written.fields,
  number: Schema.Int,
  html_url: Schema.String,
  title: Schema.String,
  state: Schema.String,
  labels: listOf(Label),
  updated_at: Time,
  pull_request: Schema.optional(Schema.NullOr(Schema.Object)),
  repository: Schema.NullOr(Schema.Struct({ full_name: Schema.String })),
})

const Event = Schema.Struct({
  type: Schema.String,
  user: Schema.NullOr(User),
  /** Of a label: "1" when it was put on. */
  body: Schema.String,
  label: Schema.NullOr(Label),
  created_at: Time,
})

const decodeRevisions = Schema.decodeOption(
  Schema.parseJson(Schema.Struct({ results: listOf(Schema.Struct({ name: Schema.String })) })),
)

/** Gitea ignores a label that it doesn't know and lists every issue. It also splits a name at its commas. */
export const labelled = (gitea: Gitea, label: string): ForgeCall<ReadonlyArray<number>> => {
  const filter = label.includes(",") ? "" : `&labels=${encodeURIComponent(label)}`
  return Effect.map(readPages(gitea, `${gitea.path}/issues?type=issues&state=open${filter}`, Issue), (issues) =>
    issues
      .filter(({ labels }) => labels.some(({ name }) => name.toLowerCase() === label.toLowerCase()))
      .map(({ number }) => number),
  )
}

export const readIssue = (gitea: Gitea, number: number): ForgeCall<RawIssue | undefined> =>
  Effect.gen(function* () {
    const path = `${gitea.path}/issues/${number}`
    const issue = yield* findNumbered(gitea, "issues", number, Issue)
    if (issue === undefined || issue.pull_request) return undefined
    const blockers = yield* findPages(gitea, `${path}/dependencies`, Issue)
    return {
      number,
      isOpen: issue.state === "open",
      author: authorOf(issue),
      title: issue.title,
      body: issue.body,
      comments: yield* readComments(gitea, number),
      dependencies: blockers.map((one) => ({
        url: one.html_url,
        number: one.repository?.full_name === gitea.base.full_name && !one.pull_request ? one.number : null,
        isOpen: one.state === "open",
      })),
    }
  })

/** The API has no record of a body's edits. The page's own menu has, but takes no token, so only in a public repository. */
const readBodyEdits = ({ url }: Gitea, number: number): ForgeCall<ReadonlyArray<number> | undefined> =>
  Effect.map(fetchReply(`${url}/issues/${number}/content-history/list?comment_id=0`), ({ text }) => {
    const times = Option.getOrUndefined(decodeRevisions(text))?.results.map(({ name }) =>
      Date.parse(/ datetime="([^"]+)"[^<]*<\/relative-time>/.exec(name)?.[1] ?? ""),
    )
    return times?.some(Number.isNaN) ? undefined : times
  })

export const readHistory = (gitea: Gitea, number: number): ForgeCall<IssueHistory> =>
  Effect.gen(function* () {
    const path = `${gitea.path}/issues/${number}`
    const issue = yield* gitea.api.get(path, Issue)
    // A page is empty if all its events are hidden, which a stranger can arrange. Without a page, Gitea 1.25 gives all.
    const events = [
      ...(yield* gitea.api.get(`${path}/timeline`, listOf(Event))),
      ...(yield* readPages(gitea, `${path}/timeline`, Event)),
    ].toSorted((one, other) => one.created_at - other.created_at)
    const renamings = events.filter(({ type }) => type === "change_title").map(({ created_at }) => created_at)
    const edits = yield* readBodyEdits(gitea, number)
    return {
      number,
      labels: issue.labels.flatMap(({ id, name }) => {
        const event = events.findLast(({ type, label, body }) => type === "label" && label?.id === id && body === "1")
        return event === undefined ? [] : [{ name, by: event.user?.login ?? "", at: event.created_at }]
      }),
      // The label itself is a change, and mustn't count as one after it.
      editedAt: Math.max(0, ...renamings, ...(edits ?? [issue.updated_at - 1])),
      hidesEdits: edits === undefined,
    }
  })

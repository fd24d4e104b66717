import type { ForgeCall } from "@muster/core/forge/Forge"
import type { ForgeDriver } from "@muster/core/forge/ForgeDriver"
import { Array, Effect, Schema } from "effect"
import { Numbered, Time } from "../api.ts"
import type { Connection } from "../connection.ts"
import { ACTOR, Actor, authoredOf, COMMENT, Comment, commentOf, loginOf, WRITTEN, Written } from "./comments.ts"
import { batched, inRepository, list, query, quote, whole } from "./graph.ts"

const Named = Schema.Struct({ name: Schema.String })

const RELATED = "number url closed repository { nameWithOwner }"
const Related = Schema.Struct({
  number: Schema.Int,
  url: Schema.String,
  closed: Schema.Boolean,
  repository: Schema.Struct({ nameWithOwner: Schema.String }),
})

const comments = list(["Issue", "comments"], COMMENT, Comment)
const blockedBy = list(["Issue", "blockedBy"], RELATED, Related)
const subIssues = list(["Issue", "subIssues"], RELATED, Related)
const labels = list(["Issue", "labels"], "name", Named)
const events = list(
  ["Issue", "timelineItems", "itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]"],
  `... on LabeledEvent { createdAt actor ${ACTOR} label { name } } ... on RenamedTitleEvent { createdAt }`,
  Schema.Struct({ createdAt: Time, actor: Schema.optional(Actor), label: Schema.optional(Named) }),
)

const Issue = Schema.Struct({
  ...Written.fields,
  id: Schema.String,
  number: Schema.Int,
  closed: Schema.Boolean,
  title: Schema.String,
  comments: comments.page,
  blockedBy: Schema.optional(blockedBy.page),
  subIssues: Schema.optional(subIssues.page),
})

const History = Schema.Struct({
  id: Schema.String,
  number: Schema.Int,
  lastEditedAt: Schema.NullOr(Time),
  labels: labels.page,
  timelineItems: events.page,
})

const Fields = Schema.Struct({ __type: Schema.Struct({ fields: Schema.Array(Named) }) })

export const makeIssues = (github: Connection): ForgeCall<Pick<ForgeDriver, "labelled" | "issues" | "histories">> =>
  Effect.gen(function* () {
    // An older GitHub Enterprise lacks these two, and would refuse the whole query.
    const { fields } = (yield* query(github, `query { __type(name: "Issue") { fields { name } } }`, Fields)).__type
    const relations = Object.entries({ blockedBy, subIssues })
      .filter(([field]) => fields.some(({ name }) => name === field))
      .map(([, relation]) => relation.select())
    const issueFields = `id number closed title ${WRITTEN} ${comments.select()} ${relations.join(" ")}`
    const historyFields = `id number lastEditedAt ${labels.select()} ${events.select()}`

    const complete = Effect.fnUntraced(function* (issue: typeof Issue.Type) {
      const related = [
        ...(yield* whole(github, issue.id, blockedBy, issue.blockedBy)),
        ...(yield* whole(github, issue.id, subIssues, issue.subIssues)),
      ]
      return {
        ...authoredOf(issue),
        number: issue.number,
        isOpen: !issue.closed,
        title: issue.title,
        comments: (yield* whole(github, issue.id, comments, issue.comments)).map(commentOf),
        dependencies: Array.dedupeWith(related, (one, other) => one.url === other.url).map((one) => ({
          url: one.url,
          number: one.repository.nameWithOwner === github.base.full_name ? one.number : null,
          isOpen: !one.closed,
        })),
      }
    })

    const completeHistory = Effect.fnUntraced(function* (issue: typeof History.Type) {
      const timeline = yield* whole(github, issue.id, events, issue.timelineItems)
      const renamings = timeline.filter(({ label }) => label === undefined).map(({ createdAt }) => createdAt)
      return {
        number: issue.number,
        labels: (yield* whole(github, issue.id, labels, issue.labels)).flatMap(({ name }) => {
          const event = timeline.findLast(({ label }) => label?.name === name)
          return event === undefined ? [] : [{ name, by: loginOf(event.actor ?? null), at: event.createdAt }]
        }),
        editedAt: Math.max(issue.lastEditedAt ?? 0, ...renamings),
        hidesEdits: false,
      }
    })

    return {
      labelled: Effect.fnUntraced(function* (label) {
        const issues = list(["Repository", "issues", `states: OPEN labels: [${quote(label)}]`], "number", Numbered)
        const shape = Schema.Struct({ id: Schema.String, issues: issues.page })
        const first = yield* inRepository(github, `id ${issues.select()}`, shape)
        return (yield* whole(github, first.id, issues, first.issues)).map(({ number }) => number)
      }),
      issues: (numbers) =>
        batched(github, numbers, (number) => `issue(number: ${number}) { ${issueFields} }`, Issue).pipe(
          Effect.flatMap(Effect.forEach((issue) => complete(issue))),
        ),
      histories: (numbers) =>
        batched(github, numbers, (number) => `issue(number: ${number}) { ${historyFields} }`, History).pipe(
          Effect.flatMap(Effect.forEach((issue) => completeHistory(issue))),
        ),
    }
  })

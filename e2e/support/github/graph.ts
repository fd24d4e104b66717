import { schema as published } from "@octokit/graphql-schema"
import * as GraphQL from "graphql"
import type { Json } from "../forgeHand.ts"
import { type Check, type Item, type PullItem, SHOP, type Shop, SITE, type Written } from "./Shop.ts"

/** GitHub's GraphQL, run on its published schema: a query or an answer that doesn't fit it is a violation. */

let schema: GraphQL.GraphQLSchema | undefined

export interface GraphOptions {
  readonly pageSize: number
  /** Fields of `Issue` that this server lacks, as an older GitHub Enterprise does. */
  readonly lacks: ReadonlyArray<string>
}

/** An error that GitHub gives too. */
const answered = (type: string, message: string): GraphQL.GraphQLError =>
  new GraphQL.GraphQLError(message, { extensions: { type } })

/** As GitHub reckons: how many lists a query could open, if every list were as long as it asks for. */
function listsIn(selections: GraphQL.SelectionSetNode | undefined, parents: number): number {
  let lists = 0
  for (const node of selections?.selections ?? []) {
    if (node.kind === GraphQL.Kind.FRAGMENT_SPREAD) continue
    const limit =
      "arguments" in node ? node.arguments?.find(({ name }) => /^(first|last)$/.test(name.value)) : undefined
    const size = limit?.value.kind === GraphQL.Kind.INT ? Number(limit.value.value) : 1
    if (size > 100 || parents * size > 500_000) throw new Error("A query asks for more than GitHub allows.")
    lists += (limit ? parents : 0) + listsIn(node.selectionSet, parents * size)
  }
  return lists
}

function rootOf(shop: Shop, viewer: string, { pageSize }: GraphOptions): object {
  const paged = (all: ReadonlyArray<unknown>, { first, last, after }: Json): object => {
    if ((first ?? last) === undefined) throw new Error("GitHub needs `first` or `last` for a list.")
    const start = last === undefined ? Number(after ?? 0) : Math.max(0, all.length - last)
    const end = start + (last ?? Math.min(first, pageSize))
    const pageInfo = { hasNextPage: end < all.length, endCursor: String(end) }
    return { nodes: all.slice(start, end), totalCount: all.length, pageInfo }
  }
  const user = (login?: string): object | null =>
    login === undefined
      ? null
      : { __typename: login.endsWith("[bot]") ? "Bot" : "User", login: login.replace("[bot]", "") }
  const written = (text: Written): object => ({
    ...text,
    id: `${text.id}`,
    fullDatabaseId: `${text.id}`,
    author: user(text.author),
    editor: user(text.editor),
    lastEditedAt: text.lastEditedAt ?? null,
    viewerDidAuthor: text.author === viewer,
  })

  const check = ({ id, name, state, description, workflow }: Check): object => {
    if (workflow === undefined) return { __typename: "StatusContext", context: name, state, description }
    const checkSuite = { workflowRun: { event: "pull_request", workflow: { name: workflow } } }
    return { __typename: "CheckRun", databaseId: id, name, conclusion: state, title: description, checkSuite }
  }
  const rollup = (oid: string): object | null => {
    const checks = shop.checks.filter(({ commit }) => commit === oid).map(check)
    if (checks.length === 0) return null
    return {
      __typename: "StatusCheckRollup",
      id: `rollup-${oid}`,
      commit: { oid },
      contexts: (args: Json) => paged(checks, args),
    }
  }
  const commit = (oid?: string): object | null =>
    oid === undefined ? null : { __typename: "Commit", oid, statusCheckRollup: () => rollup(oid) }

  const common = (item: Item): object => ({
    ...written(item),
    url: `${SITE}/${SHOP}/${item.pull ? "pull" : "issues"}/${item.number}`,
    repository: () => repository(SHOP),
    comments: (args: Json) => paged(item.comments.map(written), args),
  })
  const issue = (item: Item): object => ({
    __typename: "Issue",
    ...common(item),
    labels: (args: Json) =>
      paged(
        [...item.labels].map((name) => ({ name })),
        args,
      ),
    blockedBy: (args: Json) => paged(item.blockedBy.map(issue), args),
    subIssues: (args: Json) => paged(item.subIssues.map(issue), args),
    timelineItems: (args: Json) => {
      const events = item.events
        .filter(({ label }) => args.itemTypes.includes(label ? "LABELED_EVENT" : "RENAMED_TITLE_EVENT"))
        .map(({ actor, createdAt, label }) => ({
          __typename: label ? "LabeledEvent" : "RenamedTitleEvent",
          actor: user(actor),
          createdAt,
          label: { name: label },
        }))
      return paged(events, args)
    },
  })

  const thread = ({ id, comments, ...place }: PullItem["pull"]["threads"][number]): object => ({
    __typename: "PullRequestReviewThread",
    ...place,
    id: `${id}`,
    originalLine: place.line,
    comments: (args: Json) => paged(comments.map(written), args),
  })
  const stateOf = ({ closed, pull }: PullItem): string => (pull.mergeCommit ? "MERGED" : closed ? "CLOSED" : "OPEN")
  const pullRequest = (item: PullItem): object => {
    const { pull } = item
    const head = shop.headOf(pull)
    let tried: boolean | undefined
    const isKnown = (): boolean => (tried ??= !item.closed && shop.isTried(pull))
    const last = pull.queuedAt
      ? { __typename: "AddedToMergeQueueEvent" }
      : pull.dropped?.head === head
        ? { __typename: "RemovedFromMergeQueueEvent", beforeCommit: commit(pull.dropped.tried) }
        : { __typename: "PullRequestCommit" }
    return {
      __typename: "PullRequest",
      ...common(item),
      state: stateOf(item),
      isDraft: pull.isDraft,
      headRefOid: head,
      headRefName: pull.branch,
      baseRefName: pull.base,
      headRepository: () => repository(pull.repository),
      isCrossRepository: pull.repository !== SHOP,
      mergeCommit: commit(pull.mergeCommit),
      mergeable: () => (!isKnown() ? "UNKNOWN" : shop.trial(pull).tree ? "MERGEABLE" : "CONFLICTING"),
      mergeStateStatus: () => (isKnown() ? shop.mergeStateOf(pull) : "UNKNOWN"),
      reviewDecision: shop.decisionOn(pull),
      isMergeQueueEnabled: shop.rules.get(pull.base)?.hasQueue ?? false,
      isInMergeQueue: pull.queuedAt === head,
      statusCheckRollup: () => rollup(head),
      timelineItems: (args: Json) => paged([last], args),
      reviews: (args: Json) => paged(pull.reviews.map(written), args),
      reviewThreads: (args: Json) => paged(pull.threads.map(thread), args),
    }
  }

  const found = <A>(one: A | undefined, what: string): A => {
    if (one === undefined) throw answered("NOT_FOUND", `Could not resolve to ${what}.`)
    return one
  }
  const issues = (): Array<Item> => shop.items.filter(({ pull }) => pull === undefined)
  const repository = (name: string): object => ({
    __typename: "Repository",
    id: name,
    name: "shop",
    nameWithOwner: name,
    owner: user(name.split("/")[0]),
    viewerPermission: shop.permissions[viewer]?.toUpperCase(),
    defaultBranchRef: { name: shop.defaultBranch },
    issue: ({ number }: Json) =>
      issue(
        found(
          issues().find((one) => one.number === number),
          "an Issue",
        ),
      ),
    pullRequest: ({ number }: Json) =>
      pullRequest(
        found(
          shop.pulls.find((one) => one.number === number),
          "a PullRequest",
        ),
      ),
    issues: (args: Json) => {
      const has = ({ labels }: Item): boolean =>
        [...labels].some((label) => args.labels.some((one: string) => one.toLowerCase() === label.toLowerCase()))
      return paged(
        issues()
          .filter((one) => args.states.includes(one.closed ? "CLOSED" : "OPEN") && has(one))
          .map(issue),
        args,
      )
    },
    pullRequests: (args: Json) => {
      const matching = shop.pulls
        .filter((one) => args.states?.includes(stateOf(one)) ?? true)
        .filter(
          ({ pull }) =>
            (args.headRefName ?? pull.branch) === pull.branch && (args.baseRefName ?? pull.base) === pull.base,
        )
      return paged((args.orderBy?.direction === "DESC" ? matching.reverse() : matching).map(pullRequest), args)
    },
    ref: ({ qualifiedName }: Json) => {
      const branch = qualifiedName.replace(/^refs\/heads\//, "")
      return shop.tipOf(branch) === undefined ? null : { name: branch, target: commit(shop.tipOf(branch)) }
    },
  })

  return {
    viewer: user(viewer),
    repository: ({ owner, name }: Json) =>
      repository(
        found(
          [...shop.repositories].find((one) => one === `${owner}/${name}`),
          "a Repository",
        ),
      ),
    node: ({ id }: Json) => {
      if (shop.repositories.has(id)) return repository(id)
      if (id.startsWith("rollup-")) return rollup(id.slice("rollup-".length))
      const inThread = shop.pulls.flatMap(({ pull }) => pull.threads).find((one) => `${one.id}` === id)
      if (inThread !== undefined) return thread(inThread)
      const item = found(
        shop.items.find((one) => `${one.id}` === id),
        "a node",
      )
      return item.pull ? pullRequest(item as PullItem) : issue(item)
    },
    enqueuePullRequest: ({ input }: Json) => {
      const { pull } = found(
        shop.pulls.find(({ id }) => `${id}` === input.pullRequestId),
        "a node",
      )
      const head = shop.headOf(pull)
      if ((input.expectedHeadOid ?? head) !== head) throw answered("UNPROCESSABLE", "The head has changed.")
      if (!shop.canWrite(viewer) || /DIRTY|BLOCKED/.test(shop.mergeStateOf(pull)))
        throw answered("UNPROCESSABLE", "Pull request is not mergeable.")
      pull.queuedAt = head
      return { clientMutationId: null }
    },
  }
}

/** `gh pr` names its queries, and gets blanks for what the stand-in doesn't keep. muster gets nothing made up. */
const fieldResolver: GraphQL.GraphQLFieldResolver<Json, unknown> = (source, args, context, info) => {
  const { fieldName, parentType, returnType, operation } = info
  if (fieldName in source) return GraphQL.defaultFieldResolver(source, args, context, info)
  if (operation.name === undefined) throw new Error(`The stand-in has no ${parentType.name}.${fieldName}.`)
  const blanks: Record<string, unknown> = { "Boolean!": false, "Int!": 0 }
  return GraphQL.isNonNullType(returnType) ? (blanks[String(returnType)] ?? "") : null
}

export function answerQuery(
  shop: Shop,
  viewer: string,
  { query, variables }: Json,
  options: GraphOptions,
): { readonly body: object; readonly points: number } {
  schema ??= GraphQL.buildClientSchema(published.json as GraphQL.IntrospectionQuery)
  const document = GraphQL.parse(query)
  const [invalid] = GraphQL.validate(schema, document)
  if (invalid !== undefined) throw invalid
  if (options.lacks.some((field) => query.includes(`${field}(`))) throw new Error(`This server lacks ${options.lacks}.`)
  const lists = listsIn(GraphQL.getOperationAST(document)?.selectionSet, 1)

  const rootValue = rootOf(shop, viewer, options)
  const { data, errors }: Json = GraphQL.executeSync({
    schema,
    document,
    rootValue,
    variableValues: variables,
    fieldResolver,
  })
  if (data?.__type) data.__type.fields = data.__type.fields.filter(({ name }: Json) => !options.lacks.includes(name))
  const told = errors?.map((error: GraphQL.GraphQLError) => {
    if (error.extensions.type === undefined) throw error
    return { type: error.extensions.type, path: error.path, message: error.message }
  })
  return { body: { data, errors: told }, points: Math.max(1, Math.round(lists / 100)) }
}

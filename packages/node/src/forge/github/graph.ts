import { ForgeError } from "@muster/contracts"
import type { ForgeCall } from "@muster/core/forge/Forge"
import { Array, Effect, Schema } from "effect"
import { listOf } from "../api.ts"
import type { Connection } from "../connection.ts"

/** GitHub's GraphQL. A query costs a point for every hundred lists that it could open, and at least one. */

/** More pull requests in one query can take GitHub past its ten seconds. */
const BATCH = 25

const Errors = Schema.Struct({
  errors: Schema.optional(
    Schema.Array(
      Schema.Struct({
        message: Schema.String,
        type: Schema.optional(Schema.String),
        path: Schema.optional(Schema.Array(Schema.Unknown)),
      }),
    ),
  ),
})

export interface Page<A> {
  readonly nodes: ReadonlyArray<A>
  readonly pageInfo: { readonly hasNextPage: boolean; readonly endCursor: string | null }
}

/** A paged field of a type: how to ask for it, and how to read it. */
export interface List<A, I> {
  readonly owner: string
  readonly select: (after?: string | null) => string
  readonly page: Schema.Schema<Page<A>, I>
}

const PageInfo = Schema.Struct({ hasNextPage: Schema.Boolean, endCursor: Schema.NullOr(Schema.String) })

/** JSON's strings are GraphQL's. */
export const quote = (text: string): string => JSON.stringify(text)

export const list = <A, I>(
  [owner, name, filter = ""]: readonly [owner: string, name: string, filter?: string],
  fields: string,
  item: Schema.Schema<A, I>,
): List<A, { readonly nodes: ReadonlyArray<I | null> | null; readonly pageInfo: typeof PageInfo.Type }> => ({
  owner,
  select: (after) =>
    `${name}(first: 100 ${after ? `after: ${quote(after)}` : ""} ${filter}) { pageInfo { hasNextPage endCursor } nodes { ${fields} } }`,
  page: Schema.Struct({ nodes: listOf(item), pageInfo: PageInfo }),
})

export const query = <A, I>({ api }: Connection, text: string, data: Schema.Schema<A, I>): ForgeCall<A> =>
  Effect.gen(function* () {
    const reply = yield* api.call({ method: "POST", path: "graphql", body: { query: text } })
    const { errors = [] } = yield* api.decode(Errors, reply)
    // One issue or pull request that isn't there is null, beside the others.
    const error = errors.find(({ type, path }) => type !== "NOT_FOUND" || path?.length !== 2)
    if (error === undefined) return (yield* api.decode(Schema.Struct({ data }), reply)).data
    const { type = "", message } = error
    if (type.startsWith("RATE_LIMIT")) return yield* api.limited(reply)
    if (type === "INSUFFICIENT_SCOPES" || /not accessible by|SAML/.test(message)) return yield* api.refused(message)
    const isPassing = /INTERNAL|SERVICE_UNAVAILABLE/.test(type) || /something went wrong|time(d ?)?out/i.test(message)
    return yield* new ForgeError({ kind: isPassing ? "passing" : "lasting", message })
  })

export const inRepository = <A, I>(github: Connection, fields: string, shape: Schema.Schema<A, I>): ForgeCall<A> => {
  const [owner = "", name = ""] = github.base.full_name.split("/")
  const text = `query { repository(owner: ${quote(owner)}, name: ${quote(name)}) { ${fields} } }`
  return Effect.map(query(github, text, Schema.Struct({ repository: shape })), ({ repository }) => repository)
}

/** One field of the repository for each key, in few queries, less those that aren't there. */
export const batched = <Key, A, I>(
  github: Connection,
  keys: ReadonlyArray<Key>,
  field: (key: Key) => string,
  item: Schema.Schema<A, I>,
): ForgeCall<ReadonlyArray<A>> => {
  const shape = Schema.Record({ key: Schema.String, value: Schema.NullOr(item) })
  const read = (some: ReadonlyArray<Key>): ForgeCall<typeof shape.Type> =>
    inRepository(github, some.map((key, index) => `n${index}: ${field(key)}`).join("\n"), shape)
  return Effect.map(Effect.forEach(Array.chunksOf(keys, BATCH), read), (replies) =>
    replies.flatMap((reply) => Object.values(reply)).filter((one) => one !== null),
  )
}

/** A first page of the node `id`, and all that follow it. */
export const whole = <A, I>(
  github: Connection,
  id: string,
  of: List<A, I>,
  first?: Page<A>,
): ForgeCall<ReadonlyArray<A>> =>
  Effect.gen(function* () {
    const shape = Schema.Struct({ node: Schema.Struct({ page: of.page }) })
    const all = [...(first?.nodes ?? [])]
    for (let page = first; page?.pageInfo.hasNextPage; all.push(...page.nodes)) {
      const text = `query { node(id: ${quote(id)}) { ... on ${of.owner} { page: ${of.select(page.pageInfo.endCursor)} } } }`
      page = (yield* query(github, text, shape)).node.page
    }
    return all
  })

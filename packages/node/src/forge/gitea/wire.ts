import type { ForgeCall } from "@muster/core/forge/Forge"
import type { RawComment } from "@muster/core/forge/ForgeDriver"
import { Effect, Schema } from "effect"
import { listOf, Time } from "../api.ts"
import type { Connection } from "../connection.ts"

export interface Gitea extends Connection {
  /** The token's account. */
  readonly self: string
}

export const User = Schema.Struct({ login: Schema.String })

/** Text that was imported from another forge has the importer's account, and its real author beside that. */
export const Written = Schema.Struct({
  user: Schema.NullOr(User),
  original_author: Schema.optional(Schema.String),
  body: Schema.String,
})

export const authorOf = ({ user, original_author }: typeof Written.Type): string =>
  original_author ? "" : (user?.login ?? "")

export const Comment = Schema.Struct({ ...Written.fields, id: Schema.Int, created_at: Time })

export const commentOf = ({ self }: Gitea, comment: typeof Comment.Type): RawComment => ({
  id: String(comment.id),
  author: authorOf(comment),
  isOwn: authorOf(comment) === self,
  body: comment.body,
  at: comment.created_at,
})

/** This list has no pages. */
export const readComments = (gitea: Gitea, number: number): ForgeCall<ReadonlyArray<RawComment>> =>
  Effect.map(gitea.api.get(`${gitea.path}/issues/${number}/comments`, listOf(Comment)), (comments) =>
    comments.map((comment) => commentOf(gitea, comment)),
  )

/** A server may have smaller pages than were asked for, and not every list has a true count. So only an empty page ends one. */
export const allPages = <A>(
  path: string,
  read: (path: string) => ForgeCall<ReadonlyArray<A>>,
): ForgeCall<ReadonlyArray<A>> =>
  Effect.gen(function* () {
    const all: Array<A> = []
    for (let page = 1; ; page++) {
      const items = yield* read(`${path}${path.includes("?") ? "&" : "?"}limit=50&page=${page}`)
      if (items.length === 0) return all
      all.push(...items)
    }
  })

export const readPages = <A, I>(
  { api }: Connection,
  path: string,
  item: Schema.Schema<A, I>,
): ForgeCall<ReadonlyArray<A>> => allPages(path, (page) => api.get(page, listOf(item)))

/** Empty for a list that is turned off, or isn't for this token. */
export const findPages = <A, I>(
  { api }: Connection,
  path: string,
  item: Schema.Schema<A, I>,
): ForgeCall<ReadonlyArray<A>> =>
  allPages(path, (page) => Effect.map(api.find(page, listOf(item)), (items) => items ?? []))

/** Undefined if there is no such number. It fails if the token has lost sight of them all, which is a 404 too. */
export const findNumbered = <A, I>(
  { api, path }: Connection,
  kind: "issues" | "pulls",
  number: number,
  schema: Schema.Schema<A, I>,
): ForgeCall<A | undefined> =>
  Effect.tap(api.find(`${path}/${kind}/${number}`, schema), (found) =>
    found === undefined ? api.call({ method: "GET", path: `${path}/${kind}?limit=1` }) : Effect.void,
  )

/** Reads several at a time, and leaves out what isn't there. */
export const readEach = <A, B>(
  keys: ReadonlyArray<A>,
  read: (key: A) => ForgeCall<B | undefined>,
): ForgeCall<ReadonlyArray<B>> =>
  Effect.map(Effect.forEach(keys, read, { concurrency: 4 }), (all) => all.filter((one) => one !== undefined))

import type { Authored, RawComment } from "@muster/core/forge/ForgeDriver"
import { Schema } from "effect"
import { Time } from "../api.ts"

export const ACTOR = "{ __typename login }"
export const Actor = Schema.NullOr(Schema.Struct({ __typename: Schema.String, login: Schema.String }))

/** An app, or the stand-in for an imported author, can have the login of some person. */
export const loginOf = (actor: typeof Actor.Type): string => (actor?.__typename === "User" ? actor.login : "")

export const WRITTEN = `author ${ACTOR} editor ${ACTOR} body viewerDidAuthor`
export const Written = Schema.Struct({
  author: Actor,
  editor: Actor,
  body: Schema.String,
  viewerDidAuthor: Schema.Boolean,
})

export const authoredOf = ({ author, editor, body }: typeof Written.Type): Authored => ({
  author: loginOf(author),
  editor: loginOf(editor ?? author),
  body,
})

export const COMMENT = `${WRITTEN} fullDatabaseId createdAt`
export const Comment = Schema.Struct({ ...Written.fields, fullDatabaseId: Schema.String, createdAt: Time })

export const commentOf = (comment: typeof Comment.Type): RawComment => ({
  ...authoredOf(comment),
  id: comment.fullDatabaseId,
  isOwn: comment.viewerDidAuthor,
  at: comment.createdAt,
})

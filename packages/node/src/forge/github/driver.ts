import type { ForgeCall } from "@muster/core/forge/Forge"
import type { ForgeDriver, RawMerge } from "@muster/core/forge/ForgeDriver"
import { Effect, Schema } from "effect"
import { complaintOf, Numbered } from "../api.ts"
import { commonDriver, type Connection, headOf } from "../connection.ts"
import { makeTargets } from "./checks.ts"
import { loginOf, WRITTEN, Written } from "./comments.ts"
import { inRepository, list, query, quote, whole } from "./graph.ts"
import { makeIssues } from "./issues.ts"
import { makeReadPullRequests } from "./pullRequests.ts"

const Permission = Schema.Struct({ permission: Schema.String })

const Candidate = Schema.Struct({
  ...Written.fields,
  number: Schema.Int,
  closed: Schema.Boolean,
  baseRefName: Schema.String,
  headRepository: Schema.NullOr(Schema.Struct({ nameWithOwner: Schema.String })),
})

const Queueing = Schema.Struct({
  pullRequest: Schema.Struct({ id: Schema.String, isMergeQueueEnabled: Schema.Boolean }),
})

/** `authorAssociation` won't do: a member or a collaborator may only read. Only those who can write may ask this. */
const canWrite = Effect.fnUntraced(function* ({ api, path, base }: Connection, login: string) {
  if (base.full_name.startsWith(`${login}/`)) return true
  const request = { method: "GET", path: `${path}/collaborators/${encodeURIComponent(login)}/permission` } as const
  const reply = yield* api.call(request, [403, 404])
  if (reply.status === 403) return undefined
  return reply.status !== 404 && ["write", "admin"].includes((yield* api.decode(Permission, reply)).permission)
})

const candidates = Effect.fnUntraced(function* (github: Connection, branch: string) {
  const fields = `number closed baseRefName headRepository { nameWithOwner } ${WRITTEN}`
  const named = list(["Repository", "pullRequests", `headRefName: ${quote(branch)}`], fields, Candidate)
  const shape = Schema.Struct({ id: Schema.String, pullRequests: named.page })
  const first = yield* inRepository(github, `id ${named.select()}`, shape)
  return (yield* whole(github, first.id, named, first.pullRequests))
    .filter(({ headRepository }) => headRepository?.nameWithOwner === github.pushedTo)
    .map(({ number, closed, baseRefName, author, viewerDidAuthor, body }) => ({
      number,
      isOpen: !closed,
      base: baseRefName,
      author: loginOf(author),
      isOwn: viewerDidAuthor,
      body,
    }))
})

const merge = Effect.fnUntraced(function* (github: Connection, number: number, request: RawMerge) {
  const { head, strategy, title, body } = request
  const fields = `pullRequest(number: ${number}) { id isMergeQueueEnabled }`
  const { id, isMergeQueueEnabled } = (yield* inRepository(github, fields, Queueing)).pullRequest
  if (isMergeQueueEnabled) {
    const input = `{ pullRequestId: ${quote(id)}, expectedHeadOid: ${quote(head)} }`
    return yield* query(
      github,
      `mutation { enqueuePullRequest(input: ${input}) { clientMutationId } }`,
      Schema.Unknown,
    ).pipe(
      Effect.as(undefined),
      Effect.catchIf(
        ({ kind }) => kind === "lasting",
        ({ message }) => Effect.succeed(message),
      ),
    )
  }
  const sent = { sha: head, merge_method: strategy, commit_title: title, commit_message: body }
  const path = `${github.path}/pulls/${number}/merge`
  const reply = yield* github.api.call({ method: "PUT", path, body: sent }, [403, 404, 405, 409, 422])
  return reply.status < 300 ? undefined : complaintOf(reply)
})

/** GitHub, and GitHub Enterprise. */
export const githubDriver = (github: Connection): ForgeCall<ForgeDriver> =>
  Effect.map(makeIssues(github), (issues) => ({
    ...commonDriver(github),
    ...issues,
    ...makeTargets(github),
    pullRequestUrl: (number) => `${github.url}/pull/${number}`,
    canWrite: (login) => canWrite(github, login),
    candidates: (branch) => candidates(github, branch),
    create: Effect.fnUntraced(function* ({ branch, ...fields }) {
      const body = { ...fields, head: headOf(github, branch) }
      const reply = yield* github.api.call({ method: "POST", path: `${github.path}/pulls`, body })
      return (yield* github.api.decode(Numbered, reply)).number
    }),
    pullRequests: makeReadPullRequests(github),
    merge: (number, request) => merge(github, number, request),
  }))

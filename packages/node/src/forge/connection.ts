import { stripVTControlCharacters } from "node:util"
import type { ForgeCall, HostedRepository } from "@muster/core/forge/Forge"
import type { ForgeDriver } from "@muster/core/forge/ForgeDriver"
import { Effect, Schema } from "effect"
import type { Api } from "./api.ts"

/** A repository as both forges' REST APIs describe it. */
export const RepositoryInfo = Schema.Struct({
  full_name: Schema.String,
  parent: Schema.optional(Schema.NullOr(Schema.Struct({ full_name: Schema.String }))),
  permissions: Schema.optional(Schema.Struct({ push: Schema.Boolean })),
  allow_merge_commit: Schema.optional(Schema.Boolean),
  allow_merge_commits: Schema.optional(Schema.Boolean),
  allow_squash_merge: Schema.optional(Schema.Boolean),
  allow_rebase_merge: Schema.optional(Schema.Boolean),
  allow_rebase: Schema.optional(Schema.Boolean),
})
export type RepositoryInfo = typeof RepositoryInfo.Type

/** What a driver starts from. */
export interface Connection {
  readonly api: Api
  /** The repository's page. */
  readonly url: string
  /** The repository in the API, as `repos/OWNER/NAME`. */
  readonly path: string
  readonly base: RepositoryInfo
  /** `OWNER/NAME` of the repository that branches are pushed to. */
  readonly pushedTo: string
  readonly remotes: HostedRepository["remotes"]
}

export const headOf = ({ base, pushedTo }: Connection, branch: string): string =>
  pushedTo === base.full_name ? branch : `${pushedTo.split("/")[0]}:${branch}`

/** A runner's log without its colours and times, up to its last error: what follows that is the runner's tidying up. */
export const tidyLog = (log: string): string => {
  const lastError = log.lastIndexOf("##[error]")
  const end = lastError === -1 ? -1 : log.indexOf("\n", lastError)
  const text = (end === -1 ? log : log.slice(0, end)).slice(-1_000_000)
  return stripVTControlCharacters(text).replace(/^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "")
}

/** The part of a driver in which Gitea's API is GitHub's. */
export const commonDriver = ({
  api,
  url,
  path,
  base,
  remotes,
}: Connection): Pick<
  ForgeDriver,
  "url" | "remotes" | "defaultBranch" | "strategies" | "closeIssue" | "addComment" | "editComment" | "update" | "log"
> => {
  const allowed = {
    merge: base.allow_merge_commit ?? base.allow_merge_commits,
    squash: base.allow_squash_merge,
    rebase: base.allow_rebase_merge ?? base.allow_rebase,
  }
  const write = (method: "POST" | "PATCH", part: string, body: object): ForgeCall<void> =>
    Effect.asVoid(api.call({ method, path: `${path}/${part}`, body }))
  return {
    url,
    remotes,
    strategies: (["merge", "squash", "rebase"] as const).filter((strategy) => allowed[strategy] !== false),
    defaultBranch: Effect.map(
      api.get(path, Schema.Struct({ default_branch: Schema.String })),
      (it) => it.default_branch,
    ),
    closeIssue: (issue) => write("PATCH", `issues/${issue}`, { state: "closed" }),
    addComment: (issue, body) => write("POST", `issues/${issue}/comments`, { body }),
    editComment: (id, body) => write("PATCH", `issues/comments/${id}`, { body }),
    update: (number, fields) => write("PATCH", `pulls/${number}`, fields),
    log: (job) =>
      Effect.map(api.call({ method: "GET", path: `${path}/actions/jobs/${job}/logs` }, [403, 404, 410]), (reply) =>
        reply.status < 300 ? tidyLog(reply.text) : undefined,
      ),
  }
}

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")

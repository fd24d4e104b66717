import type { CheckState, ForgeCall } from "@muster/core/forge/Forge"
import type { RawCheck } from "@muster/core/forge/ForgeDriver"
import { Effect, Schema } from "effect"
import { listOf } from "../api.ts"
import { commonDriver, escapeRegExp, tidyLog } from "../connection.ts"
import { fetchReply } from "./transport.ts"
import { allPages, type Gitea } from "./wire.ts"

const Status = Schema.Struct({
  context: Schema.String,
  status: Schema.String,
  description: Schema.String,
  target_url: Schema.String,
})
const Combined = Schema.Struct({ statuses: listOf(Status) })
const Runs = Schema.Struct({ workflow_runs: listOf(Schema.Struct({ id: Schema.Int })) })
const Jobs = Schema.Struct({ jobs: listOf(Schema.Struct({ id: Schema.Int, html_url: Schema.String })) })

const STATES: Readonly<Record<string, CheckState>> = { success: "passed", skipped: "passed", pending: "pending" }
const JOB_PAGE = /\/actions\/runs\/\d+\/jobs\/\d+$/

const checkOf = (commit: string, { context, status, description, target_url }: typeof Status.Type): RawCheck => {
  const [jobPage] = JOB_PAGE.exec(target_url) ?? []
  return {
    name: context,
    // Gitea's Actions put the event after a job's name.
    key: context.replace(/ \((push|pull_request\w*)\)$/, ""),
    state: STATES[status] ?? "failed",
    summary: description,
    logId: jobPage === undefined ? null : `${commit}${jobPage}`,
  }
}

/** The latest status of each name. */
export const readChecks = ({ api, path }: Gitea, commit: string): ForgeCall<ReadonlyArray<RawCheck>> =>
  allPages(`${path}/commits/${commit}/status`, (page) =>
    Effect.map(api.get(page, Combined), ({ statuses }) => statuses.map((status) => checkOf(commit, status))),
  )

/** A status links to its job's page, whose numbers are not the API's. Only a repository's owners may list its runs. */
const findJob = Effect.fnUntraced(function* ({ api, path }: Gitea, commit: string, page: string) {
  const runs = yield* api.find(`${path}/actions/runs?head_sha=${commit}&limit=50`, Runs)
  for (const run of runs?.workflow_runs ?? []) {
    const jobs = (yield* api.find(`${path}/actions/runs/${run.id}/jobs`, Jobs))?.jobs
    const job = jobs?.find(({ html_url }) => html_url.endsWith(page))
    if (job !== undefined) return job.id
  }
  return undefined
})

/** Others get the page's own download, which takes no token, so only in a public repository. */
export const readLog = (gitea: Gitea, logId: string): ForgeCall<string | undefined> =>
  Effect.gen(function* () {
    const [page = ""] = JOB_PAGE.exec(logId) ?? []
    const job = yield* findJob(gitea, logId.replace(page, ""), page)
    if (job !== undefined) return yield* commonDriver(gitea).log(String(job))
    const { status, headers, text } = yield* fetchReply(`${gitea.url}${page}/logs`)
    return status === 200 && headers.get("content-type")?.startsWith("text/plain") ? tidyLog(text) : undefined
  })

/** A required status is a glob, in which a slash is nothing special. */
export const patternOf = (glob: string): RegExp => {
  const source = glob.replace(/\\(.)|\{([^{}]*)\}|\[(!?)([\w-]+)\]|./gs, (all, escaped, choices, not, set) => {
    if (choices !== undefined)
      return `(?:${choices
        .split(",")
        .map((one: string) => patternOf(one).source.slice(1, -1))
        .join("|")})`
    if (set !== undefined) return `[${not && "^"}${set}]`
    return all === "*" ? ".*" : all === "?" ? "." : escapeRegExp(escaped ?? all)
  })
  return new RegExp(`^${source}$`)
}

import { randomUUID } from "node:crypto"
import { type ForgeServer, type Hand, handOn, restAt } from "../forgeHand.ts"

const EVENTS = { approve: "APPROVE", changes: "REQUEST_CHANGES", comment: "COMMENT" }

/** People on GitHub or on its stand-in, through nothing but the public API. */
export function gitHubServer(
  api: string,
  given: Pick<ForgeServer, "url" | "root" | "tokenOf" | "envOf" | "config">,
): ForgeServer {
  const rest = restAt(api, given.tokenOf)
  return {
    ...given,
    rest,
    protect: (path, branch, { checks = [], approvals = 0, upToDate = false }) =>
      rest("self", "PUT", `${path}/branches/${branch}/protection`, {
        required_status_checks: { strict: upToDate, contexts: checks },
        required_pull_request_reviews: approvals > 0 ? { required_approving_review_count: approvals } : null,
        enforce_admins: false,
        restrictions: null,
      }),
    block: async (path, issue, blocker) => {
      const { id } = await rest("writer", "GET", `${path}/issues/${blocker}`)
      await rest("writer", "POST", `${path}/issues/${issue}/dependencies/blocked_by`, { issue_id: id })
    },
    review: (by, path, number, { verdict, body, lines = [] }) =>
      rest(by, "POST", `${path}/pulls/${number}/reviews`, {
        event: EVENTS[verdict],
        body,
        comments: lines.map((one) => ({ path: one.file, line: one.line, body: one.body })),
      }),
    merge: (path, number) => rest("writer", "PUT", `${path}/pulls/${number}/merge`, { merge_method: "squash" }),
    clearLabel: (path, issue, name) =>
      rest("writer", "DELETE", `${path}/issues/${issue}/labels/${encodeURIComponent(name)}`).catch((error: Error) => {
        if (!error.message.includes(": 404 ")) throw error
      }),
  }
}

/** A hand on a new default branch, so that one repository serves any number of tests, one after the other. */
export const freshHand = (server: ForgeServer, repository: string): Promise<Hand> =>
  handOn(server, repository, `test-${randomUUID().slice(0, 8)}`)

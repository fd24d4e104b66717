import type { Json } from "../forgeHand.ts"
import { type Item, now, Refusal, SHOP, type Shop } from "./Shop.ts"

/** As much of GitHub's REST API as muster and the tests' hand use, by the operations' published ids. */

export interface Call {
  readonly shop: Shop
  readonly viewer: string
  readonly params: Readonly<Record<string, string>>
  readonly body: Json
}

type Answer = readonly [status: number, body: unknown]

export const LOGS = "http://logs.localhost"

const allow = (isAllowed: boolean, message: string = "Must have push access."): void => {
  if (!isAllowed) throw new Refusal(403, message)
}

const repository = ({ shop, viewer }: Call, name: string): object => ({
  full_name: name,
  default_branch: shop.defaultBranch,
  permissions: {
    admin: viewer === "dev",
    push: name === SHOP ? shop.canWrite(viewer) : name.startsWith(viewer),
    pull: true,
  },
  ...(name !== SHOP && { parent: { full_name: SHOP } }),
})

const issue = ({ id, number, title, body, closed }: Item): object => ({
  id,
  number,
  title,
  body,
  state: closed ? "closed" : "open",
})

function edit({ shop, viewer, body }: Call, item: Item): Answer {
  allow(shop.canWrite(viewer) || viewer === item.author)
  if (body.title !== undefined) item.events.push({ actor: viewer, createdAt: now() })
  if (body.body !== undefined) Object.assign(item, { body: body.body, editor: viewer, lastEditedAt: now() })
  if (body.state === "closed") shop.close(item)
  if (item.pull !== undefined) item.pull.base = body.base ?? item.pull.base
  Object.assign(item, { title: body.title ?? item.title, updatedAt: now() })
  return [200, issue(item)]
}

const REVIEW_STATES: Json = { APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED", COMMENT: "COMMENTED" }

export const OPERATIONS: Readonly<Record<string, (call: Call) => Answer>> = {
  "repos/get": (call) => [200, repository(call, `${call.params.owner}/${call.params.repo}`)],
  "repos/update": (call) => {
    call.shop.defaultBranch = call.body.default_branch
    call.shop.git(["symbolic-ref", "HEAD", `refs/heads/${call.body.default_branch}`])
    return [200, repository(call, SHOP)]
  },
  "repos/create-fork": (call) => {
    call.shop.create(`${call.viewer}/shop`)
    return [202, repository(call, `${call.viewer}/shop`)]
  },
  "repos/get-collaborator-permission-level": ({ shop, viewer, params: { username = "" } }) => {
    allow(shop.canWrite(viewer), "Must have push access to view collaborator permission.")
    if (shop.permissions[username] === undefined) throw new Refusal(404, `${username} is not a user`)
    return [200, { permission: shop.permissions[username] }]
  },
  "repos/update-branch-protection": ({ shop, params: { branch = "" }, body }) => {
    const { contexts: checks = [], strict: upToDate = false } = body.required_status_checks ?? {}
    shop.protect(branch, {
      checks,
      upToDate,
      approvals: body.required_pull_request_reviews?.required_approving_review_count ?? 0,
    })
    return [200, {}]
  },
  "repos/get-branch": ({ shop, params: { branch = "" } }) => {
    const [sha, rules] = [shop.tipOf(branch), shop.rules.get(branch)]
    if (sha === undefined) throw new Refusal(404, "Branch not found")
    const contexts = rules === undefined || rules.isRuleset ? [] : rules.checks
    const required_status_checks = { enforcement_level: contexts.length > 0 ? "non_admins" : "off", contexts }
    return [200, { name: branch, commit: { sha }, protection: { required_status_checks } }]
  },
  "repos/get-branch-rules": ({ shop, params: { branch = "" } }) => {
    const rules = shop.rules.get(branch)
    if (!rules?.isRuleset) return [200, []]
    const required_status_checks = rules.checks.map((context) => ({ context }))
    const parameters = { required_status_checks, strict_required_status_checks_policy: rules.upToDate }
    return [200, [{ type: "deletion" }, { type: "required_status_checks", parameters }]]
  },
  "repos/create-commit-status": ({ shop, viewer, params: { sha = "" }, body }) => {
    allow(shop.canWrite(viewer))
    shop.report({ commit: sha, name: body.context, state: body.state.toUpperCase(), description: body.description })
    return [201, {}]
  },
  "actions/download-job-logs-for-workflow-run": ({ shop, params }) => {
    if (shop.checks.find(({ id }) => `${id}` === params.job_id)?.log === undefined) throw new Refusal(404, "Not Found")
    return [302, `${LOGS}/${params.job_id}`]
  },

  "issues/create": ({ shop, viewer, body }) => [201, issue(shop.open(viewer, body.title, body.body))],
  "issues/get": ({ shop, params }) => [200, issue(shop.item(params.issue_number))],
  "issues/update": (call) => edit(call, call.shop.item(call.params.issue_number)),
  "issues/add-labels": ({ shop, viewer, params, body }) => {
    const { labels, events } = shop.item(params.issue_number)
    allow(shop.canWrite(viewer))
    for (const label of body.labels) {
      if (!labels.has(label)) events.push({ actor: viewer, createdAt: now(), label })
      labels.add(label)
    }
    return [200, []]
  },
  "issues/remove-label": ({ shop, params: { issue_number, name = "" } }) => {
    if (!shop.item(issue_number).labels.delete(name)) throw new Refusal(404, "Label does not exist")
    return [200, []]
  },
  "issues/add-blocked-by-dependency": ({ shop, params, body }) => {
    shop.item(params.issue_number).blockedBy.push(...shop.items.filter(({ id }) => id === body.issue_id))
    return [201, issue(shop.item(params.issue_number))]
  },
  "issues/list-comments": ({ shop, params }) => [
    200,
    shop.item(params.issue_number).comments.map(({ id, body }) => ({ id, body })),
  ],
  "issues/create-comment": ({ shop, viewer, params, body }) => {
    const [item, comment] = [shop.item(params.issue_number), shop.write(viewer, body.body)]
    item.comments.push(comment)
    item.updatedAt = now()
    return [201, { id: comment.id }]
  },
  "issues/update-comment": ({ shop, viewer, params, body }) => {
    const comment = shop.items.flatMap(({ comments }) => comments).find(({ id }) => `${id}` === params.comment_id)
    if (comment === undefined) throw new Refusal(404, "Not Found")
    allow(shop.canWrite(viewer) || viewer === comment.author)
    Object.assign(comment, { body: body.body, editor: viewer })
    return [200, { id: comment.id }]
  },

  "pulls/create": ({ shop, viewer, body }) => [201, issue(shop.propose(viewer, body))],
  "pulls/update": (call) => edit(call, call.shop.pull(call.params.pull_number)),
  "pulls/create-review": ({ shop, viewer, params, body }) => {
    const item = shop.pull(params.pull_number)
    if (viewer === item.author && /APPROVE|CHANGES/.test(body.event))
      throw new Refusal(422, "Can not judge your own pull request")
    item.pull.reviews.push({ ...shop.write(viewer, body.body), state: REVIEW_STATES[body.event] ?? "PENDING" })
    for (const { path, line, body: text } of body.comments ?? []) {
      const comments = [{ ...shop.write(viewer, text), state: body.event ? "SUBMITTED" : "PENDING" }]
      item.pull.threads.push({ id: shop.nextId(), path, line, isResolved: false, comments })
    }
    return [200, {}]
  },
  // An administrator passes the rules here without asking to, as on GitHub.
  "pulls/merge": ({ shop, viewer, params, body }) => {
    const item = shop.pull(params.pull_number)
    const state = shop.mergeStateOf(item.pull)
    allow(shop.canWrite(viewer))
    if ((body.sha ?? shop.headOf(item.pull)) !== shop.headOf(item.pull))
      throw new Refusal(409, "Head branch was modified.")
    const isAgainstRules = /BLOCKED|BEHIND/.test(state) || shop.rules.get(item.pull.base)?.hasQueue
    if (item.closed || item.pull.isDraft || state === "DIRTY" || (isAgainstRules && viewer !== "dev"))
      throw new Refusal(405, "Pull Request is not mergeable")
    return [
      200,
      { merged: true, sha: shop.merge(item, body.merge_method ?? "merge", body.commit_title, body.commit_message) },
    ]
  },
}

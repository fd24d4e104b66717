import { execFileSync, spawnSync } from "node:child_process"
import { rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"

/** What GitHub's stand-in holds: the repository dev/shop and its forks, each a bare git repository. */

export const SHOP = "dev/shop"
export const SITE = "http://github.localhost"

/** An answer that is no success. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message)
  }
}

export interface Written {
  readonly id: number
  readonly author: string
  readonly createdAt: string
  body: string
  editor?: string
  lastEditedAt?: string
}

export interface Review extends Written {
  state: string
}

export interface Thread {
  readonly id: number
  readonly path: string
  readonly line: number
  isResolved: boolean
  readonly comments: Array<Review>
}

export interface Pull {
  readonly repository: string
  readonly branch: string
  base: string
  readonly isDraft: boolean
  readonly reviews: Array<Review>
  readonly threads: Array<Thread>
  lastHead?: string
  mergeCommit?: string
  queuedAt?: string
  /** Its head when the queue took it out, and the commit that the queue had tried. */
  dropped?: { readonly head: string; readonly tried: string }
}

export interface Item extends Written {
  readonly number: number
  title: string
  closed: boolean
  updatedAt: string
  readonly labels: Set<string>
  readonly events: Array<{ readonly actor: string; readonly createdAt: string; readonly label?: string }>
  readonly comments: Array<Written>
  readonly blockedBy: Array<Item>
  readonly subIssues: Array<Item>
  readonly pull?: Pull
}

export interface PullItem extends Item {
  readonly pull: Pull
}

/** A commit's status or, with a `workflow`, a job of Actions. `state` is in GraphQL's words, and null while a job runs. */
export interface Check {
  readonly id: number
  readonly commit: string
  readonly name: string
  readonly state: string | null
  readonly description?: string
  readonly workflow?: string
  readonly log?: string
}

export interface Rules {
  readonly checks: ReadonlyArray<string>
  readonly approvals: number
  readonly upToDate: boolean
  readonly hasQueue?: boolean
  /** They are a ruleset's, not a branch's protection. */
  readonly isRuleset?: boolean
}

const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\W*\s(?:#|\S+\/issues\/)(\d+)/gi

export const now = (): string => new Date().toISOString().replace(/\.\d+/, "")

export class Shop {
  readonly items: Array<Item> = []
  readonly checks: Array<Check> = []
  readonly rules = new Map<string, Rules>()
  readonly repositories = new Set<string>()
  /** By login. Each account's token is `token-of-LOGIN`. */
  readonly permissions: Record<string, string> = { dev: "admin", writer: "write", stranger: "read" }
  defaultBranch = "main"
  private lastId = 1000
  private readonly tips = new Map<string, Map<string, string>>()
  private readonly trials = new Map<string, { readonly tree: string | undefined; readonly isBehind: boolean }>()
  readonly env: NodeJS.ProcessEnv

  constructor(readonly root: string) {
    const identity = { NAME: "GitHub", EMAIL: "noreply@example.com" }
    const variables = Object.entries(identity).flatMap(([key, value]) => [
      [`GIT_AUTHOR_${key}`, value],
      [`GIT_COMMITTER_${key}`, value],
    ])
    this.env = { HOME: root, PATH: process.env.PATH, ...Object.fromEntries(variables) }
    this.create(SHOP)
  }

  canWrite(login: string): boolean {
    return ["admin", "write"].includes(this.permissions[login] ?? "")
  }

  pathOf(repository: string): string {
    return join(this.root, `${repository}.git`)
  }

  git(args: ReadonlyArray<string>, repository: string = SHOP): string {
    return execFileSync("git", ["--git-dir", this.pathOf(repository), ...args], {
      env: this.env,
      encoding: "utf8",
    }).trim()
  }

  /** A fork shares the objects, as on GitHub. */
  create(repository: string): void {
    if (this.repositories.has(repository)) return
    this.repositories.add(repository)
    execFileSync("git", ["init", "-q", "--bare", "-b", "main", this.pathOf(repository)], { env: this.env })
    this.git(["config", "receive.autogc", "false"], repository)
    if (repository === SHOP) return
    const objects = join(this.pathOf(repository), "objects")
    rmSync(objects, { recursive: true })
    symlinkSync(join(this.pathOf(SHOP), "objects"), objects)
    this.git(["fetch", "-q", this.pathOf(SHOP), "refs/heads/*:refs/heads/*"], repository)
  }

  /** No push reaches a protected branch. */
  protect(branch: string, rules: Rules): void {
    this.rules.set(branch, rules)
    this.git(["config", "--add", "receive.hideRefs", `refs/heads/${branch}`])
  }

  /** Branches are read once for each request. */
  forgetTips(): void {
    this.tips.clear()
  }

  tipOf(branch: string, repository: string = SHOP): string | undefined {
    if (!this.tips.has(repository)) {
      const lines = this.git(["for-each-ref", "--format=%(refname) %(objectname)"], repository).split("\n")
      this.tips.set(repository, new Map(lines.map((line) => line.split(" ") as [string, string])))
    }
    return this.tips.get(repository)?.get(`refs/heads/${branch}`)
  }

  nextId(): number {
    return ++this.lastId
  }

  write(author: string, body: string): Written {
    return { id: this.nextId(), author, body, createdAt: now() }
  }

  open(author: string, title: string, body: string, pull?: Pull): Item {
    const lists = { labels: new Set<string>(), events: [], comments: [], blockedBy: [], subIssues: [] }
    const number = this.items.length + 1
    const item: Item = { ...this.write(author, body), ...lists, number, title, closed: false, updatedAt: now(), pull }
    this.items.push(item)
    return item
  }

  /** `head` is a branch of dev/shop, or OWNER:BRANCH. */
  propose(author: string, fields: { head: string; base: string; title: string; body?: string; draft?: boolean }): Item {
    const { head, base, title, body = "", draft = false } = fields
    const [branch = "", owner = "dev"] = head.split(":").reverse()
    const repository = `${owner}/shop`
    if (!this.repositories.has(repository) || !this.tipOf(branch, repository) || !this.tipOf(base))
      throw new Refusal(422, "Validation Failed")
    const isSame = ({ closed, pull }: PullItem): boolean =>
      !closed && pull.repository === repository && pull.branch === branch && pull.base === base
    if (this.pulls.some(isSame)) throw new Refusal(422, `A pull request already exists for ${owner}:${branch}.`)
    return this.open(author, title, body, { repository, branch, base, isDraft: draft, reviews: [], threads: [] })
  }

  get pulls(): Array<PullItem> {
    return this.items.filter((item): item is PullItem => item.pull !== undefined)
  }

  item(number: unknown): Item {
    const item = this.items[Number(number) - 1]
    if (item === undefined) throw new Refusal(404, "Not Found")
    return item
  }

  pull(number: unknown): PullItem {
    const item = this.pulls.find((one) => one.number === Number(number))
    if (item === undefined) throw new Refusal(404, "Not Found")
    return item
  }

  report(check: Omit<Check, "id">): void {
    const earlier = this.checks.findIndex(
      (one) => !one.workflow && one.commit === check.commit && one.name === check.name,
    )
    if (earlier !== -1) this.checks.splice(earlier, 1)
    this.checks.push({ ...check, id: this.nextId() })
  }

  headOf(pull: Pull): string {
    return pull.lastHead ?? this.tipOf(pull.branch, pull.repository) ?? ""
  }

  /** GitHub tries a merge only once someone has asked about it. */
  isTried(pull: Pull): boolean {
    const isKnown = this.trials.has(`${this.tipOf(pull.base)} ${this.headOf(pull)}`)
    this.trial(pull)
    return isKnown
  }

  /** `tree` is undefined for a conflict. */
  trial(pull: Pull): { readonly tree: string | undefined; readonly isBehind: boolean } {
    const commits = [this.tipOf(pull.base) ?? "", this.headOf(pull)]
    const known = this.trials.get(commits.join(" "))
    if (known !== undefined) return known
    const argv = ["--git-dir", this.pathOf(SHOP), "merge-tree", "--write-tree", ...commits]
    const { status, stdout } = spawnSync("git", argv, { env: this.env, encoding: "utf8" })
    const trial = {
      tree: status === 0 ? stdout.trim() : undefined,
      isBehind: this.git(["merge-base", ...commits]) !== commits[0],
    }
    this.trials.set(commits.join(" "), trial)
    return trial
  }

  decisionOn(pull: Pull): string | null {
    const needed = this.rules.get(pull.base)?.approvals ?? 0
    const counted = pull.reviews.filter(({ author, state }) => this.canWrite(author) && /APPROVED|CHANGES/.test(state))
    const latest = [...new Map(counted.map(({ author, state }) => [author, state])).values()]
    if (needed === 0) return null
    return latest.includes("CHANGES_REQUESTED")
      ? "CHANGES_REQUESTED"
      : latest.length < needed
        ? "REVIEW_REQUIRED"
        : "APPROVED"
  }

  mergeStateOf(pull: Pull): string {
    const [{ tree, isBehind }, rules] = [this.trial(pull), this.rules.get(pull.base)]
    const checks = new Map(
      this.checks.filter(({ commit }) => commit === this.headOf(pull)).map((one) => [one.name, one.state]),
    )
    if (tree === undefined) return "DIRTY"
    if (isBehind && rules?.upToDate && !rules.hasQueue) return "BEHIND"
    if (
      rules?.checks.some((name) => checks.get(name) !== "SUCCESS") ||
      (this.decisionOn(pull) ?? "APPROVED") !== "APPROVED"
    )
      return "BLOCKED"
    return [...checks.values()].every((state) => state === "SUCCESS") ? "CLEAN" : "UNSTABLE"
  }

  close(item: Item): void {
    item.closed = true
    if (item.pull !== undefined) item.pull.lastHead = this.headOf(item.pull)
  }

  /** Asks no rule. A rebase makes one commit, with all the messages. */
  merge(item: PullItem, method: string = "squash", title: string = item.title, body: string = ""): string {
    const { pull } = item
    this.forgetTips()
    const [onto, head] = [this.tipOf(pull.base) ?? "", this.headOf(pull)]
    const own = this.git(["log", "--format=%B", `${onto}..${head}`])
    const message = method === "rebase" ? own : `${title}\n\n${body}`
    const parents = ["-p", onto, ...(method === "merge" ? ["-p", head] : [])]
    const commit = this.git(["commit-tree", ...parents, "-m", message, this.trial(pull).tree ?? ""])
    this.git(["update-ref", `refs/heads/${pull.base}`, commit, onto])
    Object.assign(pull, { mergeCommit: commit, queuedAt: undefined })
    this.close(item)
    const words = [item.body, message, method === "squash" ? "" : own].join("\n")
    if (pull.base === this.defaultBranch)
      for (const [, number] of words.matchAll(CLOSING))
        for (const closed of this.items.filter((one) => one.number === Number(number))) this.close(closed)
    return commit
  }
}

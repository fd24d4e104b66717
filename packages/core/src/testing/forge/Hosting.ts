import type { CheckState, Obstacle } from "../../forge/Forge.ts"
import type { RawFeedback, RawMerge } from "../../forge/ForgeDriver.ts"
import { MAIN, type Repository } from "../git/Repository.ts"
import type { Person, Protection } from "./ForgeHand.ts"

/** What the in-memory forge knows of a repository. Its branches are the `origin/` ones of `MemoryGit`. */

export interface Pull {
  /** The name that `MemoryGit` has for its branch. */
  readonly ref: string
  /** Its head when it was closed. */
  closedAt?: string
  base: string
  readonly isDraft: boolean
  mergeCommit?: string
  /** The head with which it entered the queue, and the one with which it was taken out. */
  queuedAt?: string
  droppedAt?: string
}

/** An issue or a pull request. */
export interface Item {
  readonly number: number
  readonly author: Person
  title: string
  body: string
  isOpen: boolean
  editedAt: number
  readonly openedAt: number
  readonly labels: Map<string, number>
  readonly blockers: Array<number>
  readonly comments: Array<Omit<RawFeedback, "isOwn">>
  readonly pull?: Pull
}

export interface PullItem extends Item {
  readonly pull: Pull
}

export const canWrite = (login: string): boolean => login === "self" || login === "writer"

export const refOf = (branch: string, fork?: Person): string => `${fork ?? "origin"}/${branch}`

const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi

export class Hosting {
  readonly items: Array<Item> = []
  /** By commit and name. */
  readonly checks = new Map<string, Map<string, { readonly state: CheckState; readonly log: string }>>()
  protection: Protection = {}
  hasQueue: boolean = false
  time: number = 0
  private lastId: number = 0

  constructor(readonly git: Repository) {
    if (!git.branches.has(refOf(MAIN))) git.branches.set(refOf(MAIN), git.resolve(MAIN) ?? "")
  }

  /** No two things happen at once, though the tests' clock stands still. */
  tick(now: number): void {
    this.time = Math.max(now, this.time + 1)
  }

  open(author: Person, title: string, body: string, pull?: Pull): number {
    const number = this.items.length + 1
    const lists = { labels: new Map(), blockers: [], comments: [] }
    this.items.push({ number, author, title, body, isOpen: true, editedAt: 0, openedAt: this.time, ...lists, pull })
    return number
  }

  item(number: number): Item {
    const item = this.items[number - 1]
    if (item === undefined) throw new Error(`The forge has no #${number}.`)
    return item
  }

  get pulls(): ReadonlyArray<PullItem> {
    return this.items.filter((item): item is PullItem => item.pull !== undefined)
  }

  pull(number: number): PullItem {
    const item = this.pulls.find((one) => one.number === number)
    if (item === undefined) throw new Error(`The forge has no pull request #${number}.`)
    return item
  }

  say(number: number, comment: Omit<RawFeedback, "id" | "at" | "isOwn">): void {
    this.item(number).comments.push({ ...comment, id: String(++this.lastId), at: this.time })
  }

  tipOf(branch: string): string {
    return this.git.resolve(refOf(branch)) ?? ""
  }

  headOf({ ref, closedAt }: Pull): string {
    return closedAt ?? this.git.resolve(ref) ?? ""
  }

  rulesOf(branch: string): Protection {
    return branch === MAIN ? this.protection : {}
  }

  obstaclesOf({ pull, comments }: PullItem): ReadonlyArray<Obstacle> {
    const [head, onto, rules] = [this.headOf(pull), this.tipOf(pull.base), this.rulesOf(pull.base)]
    const verdicts = new Map(
      comments.filter((one) => one.verdict && canWrite(one.author)).map((one) => [one.author, one.verdict]),
    )
    const obstacles: Array<Obstacle> = []
    if (this.git.merge(onto, head).conflicts.length > 0) obstacles.push("conflict")
    else if (rules.upToDate && !this.hasQueue && !this.git.contains(head, onto)) obstacles.push("behind")
    if ([...verdicts.values()].filter((one) => one === "approve").length < (rules.approvals ?? 0))
      obstacles.push("approval")
    if (pull.isDraft) obstacles.push("draft")
    if (pull.droppedAt === head) obstacles.push("dequeued")
    return obstacles
  }

  close(number: number): void {
    const item = this.item(number)
    item.isOpen = false
    if (item.pull !== undefined) item.pull.closedAt = this.headOf(item.pull)
  }

  /** As for an administrator of GitHub, no rule stops it. Closing words act as they do there. */
  merge(number: number, request: Partial<RawMerge> = {}): void {
    const { git } = this
    const { pull, title, body } = this.pull(number)
    const [head, onto] = [this.headOf(pull), this.tipOf(pull.base)]
    const { files, conflicts } = git.merge(onto, head)
    if (conflicts.length > 0) throw new Error(`#${number} has conflicts.`)
    const own = git.log(head, onto).map(({ message }) => message)
    const given = [request.title ?? title, request.body ?? ""].join("\n\n").trim()
    const message = request.strategy === "rebase" ? own.join("\n\n") : given
    pull.mergeCommit = git.commit(files, message, onto, ...(request.strategy === "merge" ? [head] : []))
    git.branches.set(refOf(pull.base), pull.mergeCommit)
    this.close(number)
    if (pull.base !== MAIN) return
    for (const [, closed] of [body, message, ...own].join("\n").matchAll(CLOSING))
      if (Number(closed) <= this.items.length && Number(closed) > 0) this.close(Number(closed))
  }
}

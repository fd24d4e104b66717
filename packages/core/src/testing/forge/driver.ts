import type { ForgeCall } from "../../forge/Forge.ts"
import type { ForgeDriver, RawCheck, RawFeedback, RawPullRequest } from "../../forge/ForgeDriver.ts"
import { MAIN } from "../git/Repository.ts"
import type { Person } from "./ForgeHand.ts"
import { canWrite, type Hosting, type Item, type PullItem, refOf } from "./Hosting.ts"

const URL = "https://forge.example/dev/shop"

/** Makes one request of the forge, which may be in trouble. */
export type Serve = <A>(kind: "read" | "write", answer: () => A) => ForgeCall<A>

export const memoryDriver = (hosting: Hosting, serve: Serve, self: Person, fork?: Person): ForgeDriver => {
  const issuesIn = (numbers: ReadonlyArray<number>): ReadonlyArray<Item> =>
    hosting.items.filter(({ number, pull }) => pull === undefined && numbers.includes(number))
  const commentsOf = ({ comments }: Item): ReadonlyArray<RawFeedback> =>
    comments.map((comment) => ({ ...comment, isOwn: comment.author === self }))
  const checksOf = (commit: string = ""): ReadonlyArray<RawCheck> =>
    [...(hosting.checks.get(commit) ?? [])].map(([name, { state }]) => ({
      name,
      key: name,
      state,
      summary: "",
      logId: `${commit} ${name}`,
    }))

  const pullRequestOf = (item: PullItem): RawPullRequest => {
    const { number, isOpen, pull, openedAt } = item
    const head = hosting.headOf(pull)
    return {
      number,
      state: pull.mergeCommit ? "merged" : !isOpen ? "closed" : pull.queuedAt === head ? "queued" : "open",
      head,
      base: pull.base,
      mergeCommit: pull.mergeCommit ?? null,
      updatedAt: openedAt,
      checks: checksOf(head),
      feedback: commentsOf(item),
      obstacles: [...hosting.obstaclesOf(item), ...(canWrite(self) ? [] : (["rules"] as const))],
    }
  }

  return {
    url: URL,
    remotes: { base: fork === undefined ? "origin" : "upstream", push: "origin" },
    pullRequestUrl: (number) => `${URL}/pull/${number}`,
    defaultBranch: serve("read", () => MAIN),
    strategies: ["merge", "squash", "rebase"],
    canWrite: (login) => serve("read", () => canWrite(login)),
    labelled: (label) =>
      serve("read", () =>
        hosting.items
          .filter(({ isOpen, pull }) => isOpen && pull === undefined)
          .filter(({ labels }) => [...labels.keys()].some((name) => name.toLowerCase() === label.toLowerCase()))
          .map(({ number }) => number),
      ),
    issues: (numbers) =>
      serve("read", () =>
        issuesIn(numbers).map((item) => ({
          ...item,
          comments: commentsOf(item),
          dependencies: item.blockers.map((number) => ({
            number,
            url: `${URL}/issues/${number}`,
            isOpen: hosting.item(number).isOpen,
          })),
        })),
      ),
    histories: (numbers) =>
      serve("read", () =>
        issuesIn(numbers).map(({ number, labels, editedAt }) => ({
          number,
          labels: [...labels].map(([name, at]) => ({ name, by: "writer", at })),
          editedAt,
          hidesEdits: false,
        })),
      ),
    closeIssue: (issue) => serve("write", () => hosting.close(issue)),
    addComment: (issue, body) => serve("write", () => hosting.say(issue, { author: self, body })),
    editComment: (id, body) =>
      serve("write", () => {
        for (const { comments } of hosting.items)
          for (const [index, comment] of comments.entries())
            if (comment.id === id) comments[index] = { ...comment, body }
      }),
    candidates: (branch) =>
      serve("read", () =>
        hosting.pulls
          .filter(({ pull }) => pull.ref === refOf(branch, fork))
          .map((item) => ({ ...item, base: item.pull.base, isOwn: item.author === self })),
      ),
    create: ({ branch, base, title, body, draft }) =>
      serve("write", () => {
        for (const ref of [refOf(branch, fork), refOf(base)])
          if (!hosting.git.branches.has(ref)) throw new Error(`The forge has no branch ${ref}.`)
        return hosting.open(self, title, body, { ref: refOf(branch, fork), base, isDraft: draft })
      }),
    update: (number, fields) =>
      serve("write", () => {
        if ("state" in fields) return hosting.close(number)
        hosting.pull(number).body = fields.body
        hosting.pull(number).pull.base = fields.base
      }),
    pullRequests: (numbers) =>
      serve("read", () => hosting.pulls.filter(({ number }) => numbers.includes(number)).map(pullRequestOf)),
    targets: (names) =>
      serve("read", () =>
        names.map((name) => ({
          name,
          required: (hosting.rulesOf(name).checks ?? []).map((check) => ({ test: (other) => other === check })),
          checks: checksOf(hosting.tipOf(name)),
        })),
      ),
    precedents: (branch) =>
      serve("read", () =>
        hosting.pulls
          .filter(({ pull }) => pull.base === branch && pull.mergeCommit !== undefined)
          .slice(-5)
          .map(({ pull }) => ({
            onHead: checksOf(pull.closedAt).length > 0,
            onMerge: checksOf(pull.mergeCommit).length > 0,
          })),
      ),
    log: (logId) =>
      serve("read", () => {
        const [commit = "", ...name] = logId.split(" ")
        return hosting.checks.get(commit)?.get(name.join(" "))?.log
      }),
    merge: (number, request) =>
      serve("write", () => {
        const { pull } = hosting.pull(number)
        if (hosting.headOf(pull) !== request.head) return "Its head has moved."
        if (hosting.hasQueue) pull.queuedAt = request.head
        else hosting.merge(number, request)
        return undefined
      }),
  }
}

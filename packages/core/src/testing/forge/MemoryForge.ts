import { ForgeError } from "@muster/contracts"
import { Clock, Context, Effect, Layer } from "effect"
import { Forge, type ForgeCall } from "../../forge/Forge.ts"
import type { ForgeDriver } from "../../forge/ForgeDriver.ts"
import { makeForge } from "../../forge/make.ts"
import { Host } from "../../system/Host.ts"
import { isoTime } from "../../time.ts"
import { dependencies } from "../../tracing.ts"
import { findCheckout, type GitNeeds, type GitState, requireCheckout } from "../git/MemoryGit.ts"
import { MAIN } from "../git/Repository.ts"
import { memoryDriver, type Serve } from "./driver.ts"
import type { ForgeActions, ForgeHandService, Person } from "./ForgeHand.ts"
import { Hosting, refOf } from "./Hosting.ts"

/** `lost-replies`: writes are made, and fail as in an outage. A rate limit ends by itself, at that epoch millisecond. */
export type ForgeTrouble = "none" | "outage" | "lost-replies" | "refused-token" | { readonly limitedUntil: number }

/** The forge of the host's repository. Its merges move `origin/main` of `MemoryGit`. */
export class MemoryForge extends Context.Tag("muster/MemoryForge")<
  MemoryForge,
  ForgeHandService & {
    readonly setTrouble: (trouble: ForgeTrouble) => Effect.Effect<void>
    /** How many writes muster has made. */
    readonly writes: Effect.Effect<number>
    /** From now on, muster's merges wait in a queue. */
    readonly useQueue: Effect.Effect<void>
    /** Takes it out of the queue unmerged. `merge` lets it through. */
    readonly dequeue: (pullRequest: number) => Effect.Effect<void>
  }
>() {}

const PEOPLE: ReadonlyArray<Person> = ["self", "writer", "stranger"]
const forkOf = (person: Person): string => `/forks/${person}`

const failureIn = (trouble: ForgeTrouble, now: number): ForgeError | undefined => {
  if (trouble === "outage") return new ForgeError({ kind: "passing", message: "Can't reach forge.example." })
  if (trouble === "refused-token") return new ForgeError({ kind: "token", message: "forge.example refused the token." })
  if (typeof trouble === "string" || now >= trouble.limitedUntil) return undefined
  const retryAt = isoTime(trouble.limitedUntil)
  return new ForgeError({ kind: "passing", retryAt, message: `forge.example's rate limit holds until ${retryAt}.` })
}

type Act = <A>(action: (hosting: Hosting) => A) => Effect.Effect<A>

const actionsOn = (act: Act): ForgeActions => ({
  openIssue: (by, title, body) => act((hosting) => hosting.open(by, title, body)),
  editIssue: (_, issue, text) =>
    act((hosting) => void Object.assign(hosting.item(issue), text, { editedAt: hosting.time })),
  label: (issue, name) => act((hosting) => void hosting.item(issue).labels.set(name, hosting.time)),
  block: (issue, blocker) => act((hosting) => void hosting.item(issue).blockers.push(blocker)),
  comment: (author, number, body) => act((hosting) => hosting.say(number, { author, body })),
  close: (number) => act((hosting) => hosting.close(number)),
  read: (number) =>
    act((hosting) => {
      const { title, body, comments } = hosting.item(number)
      return { title, body, comments: comments.map((comment) => comment.body) }
    }),
  fork: (by) => Effect.succeed(forkOf(by)),
  push: (branch, files, { from = MAIN, fork } = {}) =>
    act(({ git }) => {
      const parent = git.resolve(refOf(branch, fork)) ?? git.resolve(refOf(from)) ?? ""
      const id = git.commit(new Map([...git.filesAt(parent), ...Object.entries(files)]), `Change ${branch}`, parent)
      git.branches.set(refOf(branch, fork), id)
      return id
    }),
  tipOf: (branch) =>
    act((hosting) => ({
      id: hosting.tipOf(branch),
      message: hosting.git.log(hosting.tipOf(branch))[0]?.message ?? "",
    })),
  protect: (protection) => act((hosting) => void Object.assign(hosting, { protection })),
  report: (commit, name, state, log = "") =>
    act(({ checks }) => void checks.set(commit, new Map(checks.get(commit)).set(name, { state, log }))),
  review: (author, number, { verdict, body, lines = [] }) =>
    act((hosting) => {
      for (const line of lines) hosting.say(number, { author, ...line })
      hosting.say(number, { author, body, verdict: verdict === "comment" ? undefined : verdict })
    }),
  merge: (number) => act((hosting) => hosting.merge(number)),
})

const make = Effect.gen(function* () {
  const context = yield* dependencies<GitNeeds | GitState>()
  const { cwd } = yield* Host
  // Not yet: a repository begins with the files that it has when it is first seen.
  const hosted = yield* Effect.cached(
    Effect.map(
      Effect.orDie(Effect.provide(requireCheckout(cwd), context)),
      ({ repository }) => new Hosting(repository),
    ),
  )
  const act: Act = (action) =>
    Effect.zipWith(hosted, Clock.currentTimeMillis, (hosting, now) => {
      hosting.tick(now)
      return action(hosting)
    })
  let trouble: ForgeTrouble = "none"
  let writes = 0

  const serve: Serve = (kind, answer) =>
    Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      yield* failureIn(trouble, now) ?? Effect.void
      yield* Effect.map(hosted, (hosting) => hosting.tick(now))
      const result = yield* Effect.try({
        try: answer,
        catch: (cause) => new ForgeError({ kind: "lasting", message: String(cause) }),
      })
      if (kind === "write") writes++
      if (kind === "write" && trouble === "lost-replies") yield* failureIn("outage", now) ?? Effect.void
      return result
    })

  const forgeOf = (person: Person | "nobody"): Context.Tag.Service<Forge> => {
    const drivers = new Map<Person | undefined, ForgeDriver>()
    const connect = (dir: string): ForgeCall<ForgeDriver> =>
      Effect.gen(function* () {
        if (person === "nobody") return yield* new ForgeError({ kind: "token", message: "No such token." })
        const [hosting, fork] = [yield* hosted, PEOPLE.find((one) => forkOf(one) === dir)]
        const checkout = yield* Effect.orDie(Effect.provide(findCheckout(dir), context))
        if (fork === undefined && checkout?.repository !== hosting.git)
          return yield* new ForgeError({ kind: "lasting", message: `${dir} is on no forge.` })
        const driver = drivers.get(fork) ?? (yield* serve("read", () => memoryDriver(hosting, serve, person, fork)))
        drivers.set(fork, driver)
        return driver
      })
    return makeForge(connect)
  }

  return Context.make(Forge, forgeOf("self")).pipe(
    Context.add(MemoryForge, {
      ...actionsOn(act),
      dir: cwd,
      target: MAIN,
      forgeOf: (person) => Effect.sync(() => forgeOf(person)),
      setTrouble: (next) => Effect.sync(() => void (trouble = next)),
      writes: Effect.sync(() => writes),
      useQueue: act((hosting) => void (hosting.hasQueue = true)),
      dequeue: (number) =>
        act((hosting) => {
          const { pull } = hosting.pull(number)
          pull.droppedAt = pull.queuedAt
          pull.queuedAt = undefined
        }),
    }),
  )
})

/** A forge for the repository in which the host sits, on the commits and branches of `layerWorktreesMemory`. */
export const layerForgeMemory: Layer.Layer<Forge | MemoryForge, never, GitNeeds | GitState | Host> =
  Layer.effectContext(make)

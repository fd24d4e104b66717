import { Effect, Random, Record } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import type { Report } from "../Branches.ts"
import { blockedBy, type Outcome } from "../source.ts"
import { chainOf, extend, type Linked, tell } from "./chain.ts"
import { check, failedCheck, keyOf, runsIn } from "./checks.ts"
import {
  changeState,
  dismiss,
  entriesIn,
  type Entry,
  isAttended,
  isWaiting,
  type Line,
  readState,
  removeTicket,
  type Run,
  send,
  ticketsIn,
  watching,
} from "./files.ts"
import { type Chain, nextMove } from "./policy.ts"

/** Carries out the policy for all that wait. It keeps nothing between rounds that another process couldn't read. */

/** An owner has only to look at its worker and its task. One that takes longer has been suspended. */
const ANSWER_WITHIN = "2 minutes"
/** Of a check's output, those who watch are sent this much as it comes. The result has its end. */
const MOST_SHOWN = 1024 * 1024
/** The share of bad changes is taken from about this many. */
const MEMORY = 200

const untilOneLeaves = Effect.fnUntraced(function* (folder: string, entries: ReadonlyArray<Entry>) {
  const pause = yield* watching(entries.map(({ ticket }) => `${folder}/${ticket}.entry`))
  while (yield* Effect.every(entries, ({ ticket }) => isWaiting(folder, ticket))) yield* pause
}, Effect.scoped)

/** Asks each owner whether its change may still land. False if one has left, or doesn't answer. */
const areAllowed = Effect.fnUntraced(function* (folder: string, links: ReadonlyArray<Linked>) {
  const [reader, id, pause] = [yield* FileReader, String(yield* Random.nextInt), yield* watching([folder])]
  for (const { entry, commit, base } of links) yield* send(folder, entry.ticket, { kind: "ask", id, commit, base })
  for (const { entry } of links) {
    const answer = Effect.gen(function* () {
      while ((yield* reader.readText(`${folder}/${entry.ticket}.yes`)) !== id) {
        if (!(yield* isWaiting(folder, entry.ticket))) return false
        yield* pause
      }
      return true
    })
    const allowed = yield* Effect.timeoutOption(answer, ANSWER_WITHIN)
    const message = `The command that is merging ${entry.name} didn't answer within ${ANSWER_WITHIN}.`
    if (allowed._tag === "None") yield* dismiss(folder, entry.ticket, blockedBy({ message }))
    if (allowed._tag === "None" || !allowed.value) return false
  }
  return true
}, Effect.scoped)

const tally = (folder: string, landed: number, blamed: number): ReturnType<typeof changeState> =>
  changeState(folder, (state) => {
    const kept = state.landed + state.blamed > MEMORY ? 0.5 : 1
    return { landed: state.landed * kept + landed, blamed: state.blamed * kept + blamed, most: undefined }
  })

/** Moves the target once, to the end of a chain that passed. */
const land = Effect.fnUntraced(function* (
  line: Line,
  onto: string,
  links: ReadonlyArray<Linked>,
  runs: ReadonlyArray<Run>,
) {
  const { folder, repo, target } = line
  const last = links.at(-1)
  if (last === undefined || !(yield* areAllowed(folder, links))) return
  yield* repo.lock
  // Whoever withdraws a change takes that lock too.
  if (!(yield* Effect.every(links, ({ entry }) => isWaiting(folder, entry.ticket)))) return
  yield* Effect.uninterruptible(
    Effect.gen(function* () {
      const moved = yield* Effect.catchTag(
        repo.advance(target, onto, last.commit, last.entry),
        "Blocked",
        Effect.succeed,
      )
      if (moved === false)
        return yield* Effect.forEach(links, ({ entry }) => send(folder, entry.ticket, { kind: "overtaken" }))
      if (moved !== true) {
        // It may be refused for the sake of one of them.
        yield* changeState(folder, () => ({ most: links.length > 1 ? Math.floor(links.length / 2) : undefined }))
        return links.length > 1 ? undefined : yield* dismiss(folder, last.entry.ticket, blockedBy(moved))
      }
      const followed = target.push
        ? yield* Effect.either(repo.catchUp(target.into, last.commit, last.entry))
        : undefined
      const outcome: Outcome = {
        status: "merged",
        output: runs.findLast(({ passed }) => passed)?.output ?? null,
        ...(runs.some(({ passed }) => !passed) && { because: "flaky" }),
        ...(followed?._tag === "Left" && { reason: `The remote has it, but ${followed.left.message}` }),
      }
      for (const { entry, commit, base } of links) yield* dismiss(folder, entry.ticket, { ...outcome, commit, base })
      yield* tally(folder, links.length, 0)
    }),
  )
}, Effect.scoped)

/** Builds as far as the policy needs, and then lands, blames or checks once. */
const round = Effect.fnUntraced(function* (line: Line, all: ReadonlyArray<Entry>) {
  const { folder, repo, target } = line
  const [oldest] = all
  if (oldest === undefined) return
  const onto = yield* repo.tipOf(target, { fetch: true })
  if (onto === undefined) {
    const message = `${target.push ? "The remote" : repo.root} no longer has the branch ${target.into}.`
    return yield* Effect.forEach(all, ({ ticket }) => dismiss(folder, ticket, blockedBy({ message })))
  }
  const { checks, sandbox } = oldest
  const entries = new Map(
    all.flatMap((one) =>
      one.sandbox === sandbox && keyOf("", one.checks) === keyOf("", checks) ? [[one.ticket, one]] : [],
    ),
  )
  const entriesOf = (chain: Chain): ReadonlyArray<Entry> => chain.flatMap((ticket) => entries.get(ticket) ?? [])
  const waiting = [...entries.keys()]
  const [targetTree, { worktrees }] = [yield* repo.treeOf(onto), yield* Settings.current]
  let isOpened = false
  const scratch = yield* Effect.cached(Effect.tap(repo.scratch(onto, sandbox), () => (isOpened = true)))

  for (;;) {
    const state = yield* readState(folder)
    const runsBy = yield* runsIn(state, waiting)
    const linksOf = (chain: Chain): ReturnType<typeof chainOf> => chainOf(state, onto, entriesOf(chain))
    const runsOf = (chain: Chain): ReadonlyArray<Run> => {
      const { links, next } = linksOf(chain)
      if (next !== undefined) return []
      const key = keyOf(links.at(-1)?.tree ?? targetTree, checks)
      return checks.length === 0 ? [{ key, round: 0, at: 0, passed: true, tickets: [], edited: [] }] : runsBy(key)
    }
    const batch = Math.min(worktrees.batch, state.most ?? Infinity)
    const move = nextMove({ ...state, waiting, runsOf, slots: worktrees.checks_at_once, batch })
    if (move.kind === "land") return yield* land(line, onto, linksOf(move.chain).links, runsOf(move.chain))
    if (move.kind !== "check") {
      yield* dismiss(folder, oldest.ticket, failedCheck(line, onto, move.kind, runsOf([oldest.ticket])))
      return yield* tally(folder, 0, move.kind === "blame" ? 1 : 0)
    }

    // What is built anew may have files that a check has seen already, so the policy is asked again.
    const unbuilt = move.chains.find((chain) => linksOf(chain).next !== undefined)
    if (unbuilt !== undefined) {
      if (yield* extend(line, scratch, { state, onto }, entriesOf(unbuilt))) continue
      return
    }
    const chains = [...new Map(move.chains.map(linksOf).map(({ links }) => [links.at(-1)?.tree, links])).values()]
    const checking = [...new Set(chains.flat().map(({ entry }) => entry.ticket))]
    const started = yield* changeState(folder, (now) => ({
      round: now.round + 1,
      checking,
      built: Record.filter(now.built, (_, key) => all.some(({ ticket }) => key.startsWith(`${ticket} `))),
    }))
    yield* Effect.addFinalizer(() => Effect.ignoreLogged(changeState(folder, () => ({ checking: [] }))))
    const context = yield* Effect.context<Effect.Effect.Context<ReturnType<typeof tell>>>()
    const checkOne = Effect.fnUntraced(function* (links: ReadonlyArray<Linked>, slot: number) {
      const covered = links.length === 0 ? [oldest] : links.map(({ entry }) => entry)
      const last = links.at(-1)
      let shown = 0
      const report: Report = (step, text) =>
        (shown += text.length) > MOST_SHOWN || slot > 0
          ? Effect.void
          : tell(folder, covered, step, last || step === "output" ? text : `${text} (on ${target.into} alone)`).pipe(
              Effect.provide(context),
              Effect.ignoreLogged,
            )
      const tickets = last ? [last.entry.ticket] : waiting
      const occasion = {
        round: started.round,
        tickets,
        report,
        scratch: slot === 0 && isOpened ? yield* scratch : undefined,
      }
      yield* Effect.raceFirst(
        check(line, { commit: last?.commit ?? onto, onto, checks, sandbox }, occasion),
        untilOneLeaves(folder, covered),
      )
    })
    return yield* Effect.forEach(chains, checkOne, { concurrency: "unbounded" })
  }
}, Effect.scoped)

/** Drives the line until this ticket has left it. The caller is the only driver. */
export const drive = Effect.fnUntraced(function* (line: Line, ticket: string) {
  const { folder, repo } = line
  // A driver that was killed may have left a git that is still moving the target.
  yield* Effect.scoped(repo.lock)
  for (const other of yield* ticketsIn(folder, ".mail"))
    if (!(yield* isAttended(folder, other))) yield* removeTicket(folder, other)
  while (yield* isWaiting(folder, ticket)) yield* round(line, yield* entriesIn(folder))
})

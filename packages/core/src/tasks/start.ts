import { Path } from "@effect/platform"
import type { SpawnRequest, Worker } from "@muster/contracts"
import { Effect, Struct } from "effect"
import { Conversations } from "../history/Conversations.ts"
import { Blocked, Branches, type Repo } from "../merging/Branches.ts"
import { amendReceipt, amendTerms, readReceipt, type Terms, terms } from "../merging/receipts.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isOpen } from "../registry/states.ts"
import { someOf } from "../someOf.ts"
import { randomHex, TASK_KEY } from "../workers/names.ts"
import { Workers } from "../workers/Workers.ts"
import { ofRepository } from "../settings/repository.ts"
import { Settings } from "../settings/Settings.ts"
import { firstFree } from "../worktrees/naming.ts"
import type { Moment, Sighting } from "./sighting.ts"
import { firstMessage, handOver } from "./briefing.ts"
import { advance, change } from "./change.ts"
import { costOfTask, spentOf } from "./cost.ts"
import { earlierOf } from "./earlier.ts"
import { letsStart, type TaskRecord, type Work } from "./record.ts"
import { becomes, leaving, merged, newWork, UNCLAIMED } from "./transitions.ts"
import { firstFooting } from "./stack.ts"
import { noticeLosses, startingPoint, targetOf } from "./targets.ts"
import { agentFor } from "./trouble.ts"

/** Gives a task a worker: its first, or one that takes over from another. Each is spawned under a key that is stored first. */

/** From here on the task's check applies to every merge of that worker's work, by whomever. */
export const setTerms = Effect.fnUntraced(function* ({ check }: TaskRecord, key: string, more: Terms = {}) {
  if ((yield* terms.read(key))?.check !== check || Object.keys(more).length > 0)
    yield* amendTerms(key, { ...more, check })
})

/** The name, or the first like it that no open worker has but the one with this key. */
export const freeName = Effect.fnUntraced(function* (name: string, key: string) {
  const others = (yield* (yield* SessionRegistry).list).filter((other) => isOpen(other) && other.spawn_key !== key)
  const taken = others.map((other) => other.name)
  const isFree = name.length <= 64 && !taken.some((other) => other.toLowerCase() === name.toLowerCase())
  return isFree ? name : firstFree(name.slice(0, 60), [name, ...taken])
})

/** A forge takes an empty token for none. Only the task's own `env` gives its workers one. */
const NO_TOKENS = {
  GITEA_TOKEN: "",
  GH_TOKEN: "",
  GITHUB_TOKEN: "",
  GH_ENTERPRISE_TOKEN: "",
  GITHUB_ENTERPRISE_TOKEN: "",
}

/** What was given for the task's own agent goes to no other. */
export const optionsFor = ({ spawn, agent: own }: TaskRecord, agent: string): SpawnRequest => ({
  ...(agent === own ? spawn : Struct.omit(spawn, "args", "model", "plugins", "ask")),
  env: { ...NO_TOKENS, ...spawn.env },
  agent,
})

const briefed = Effect.fnUntraced(function* (task: TaskRecord, repo: Repo, note: string | undefined) {
  const instructions = yield* ofRepository((yield* Settings.current).tasks.instructions, [repo.root])
  return firstMessage(task, {
    checks: yield* repo.checksFor(task.check),
    sandbox: task.work?.sandbox === true,
    instructions,
    earlier: yield* earlierOf(task),
    note,
  })
})

const workerOf = ({ id, name, worktree }: Worker): Work["worker"] => ({ id, name, branch: worktree?.branch ?? null })

/** Another attempt's commit that the target holds, in a shared backlog. */
export const otherLanding = Effect.fnUntraced(function* (task: TaskRecord, repo: Repo, tip: string, except?: string) {
  const others = task.landings.filter((commit) => commit !== except)
  const lacking = yield* repo.lacks(tip, others)
  const commit = others.find((one) => !lacking.includes(one))
  return commit === undefined ? undefined : { commit, base: task.bases?.[commit] ?? null }
})

/** `clone` is where a shared backlog's tasks run. */
export const start = Effect.fnUntraced(function* ({ task }: Sighting, moment: Moment, clone: string | undefined) {
  const root = clone ?? task.project
  const repo = yield* (yield* Branches).repo(root)
  const earlier = yield* earlierOf(task)
  const { tip, missing } = yield* startingPoint(repo, task, earlier)
  const landed = yield* otherLanding(task, repo, tip)
  if (landed !== undefined) return yield* change(task, (stored) => Effect.succeed(merged(stored, landed)))
  if (missing.length > 0)
    yield* noticeLosses(
      repo,
      yield* targetOf({ into: task.into }),
      missing.filter(({ into }) => into === task.into),
    )
  const isBegun = task.work !== null && task.work.worker === undefined
  const agent =
    (isBegun ? task.work.agent : undefined) ?? agentFor(task.agent, moment.settings.fallback, moment.outages)
  if (!isBegun && (agent === undefined || (yield* earlierOf(task)).some((one) => !letsStart(one, task, task.holder))))
    return yield* advance(task, { ...UNCLAIMED, attempts: task.attempts - 1 })
  if (missing.length > 0) {
    const message = `It would start without the work of ${someOf(missing.map(({ name }) => name))}, which it comes after.`
    return yield* new Blocked({ message: `${message} Bring that into ${task.spawn.base ?? task.into}.` })
  }

  const footing = task.stack ? yield* firstFooting(task, repo, earlier) : undefined
  const sandbox = task.spawn.sandbox ?? (yield* Settings.current).sandbox.enabled
  const fresh = {
    ...newWork({ key: `${TASK_KEY}${task.id}:${yield* randomHex}`, repo: root, sandbox }),
    agent,
    costBefore: costOfTask(task).costUsd,
  }
  const ours = yield* advance(task, isBegun ? {} : { replaceWork: fresh })
  if (!ours?.work) return undefined
  const { key } = ours.work
  const hasOwnStart = (task.spawn.base ?? task.spawn.from ?? task.spawn.checkout) !== undefined
  // A repeat finds the worker that began from the earlier tip.
  const began = (yield* terms.read(key))?.start ?? footing?.at ?? tip
  yield* setTerms(task, key, hasOwnStart ? {} : { start: began, after: footing?.after })
  const { worker, warnings } = yield* (yield* Workers).spawn(
    {
      ...optionsFor(task, agent ?? task.agent),
      ...(!hasOwnStart && { base: began }),
      name: yield* freeName(task.name, key),
      prompt: yield* briefed(ours, repo, task.message),
      dir: (yield* Path.Path).resolve(root, task.dir),
      into: task.into,
      worktree: true,
      sandbox: ours.work.sandbox === true,
      outside: true,
    },
    { key },
  )
  for (const warning of warnings) yield* Effect.logWarning(`${task.name}: ${warning}`)
  // Nobody may be watching the run, and some warnings are given only once.
  const note = {
    what: "started",
    detail: [`With ${worker.agent}, as the worker ${worker.name}.`, ...warnings].join(" "),
  }
  return yield* advance(ours, { ...becomes("running"), work: { worker: workerOf(worker) }, message: undefined, note })
})

/** What the agent last said before its trouble. A note is never worth a failure. */
const lastWordsOf = Effect.fnUntraced(
  function* ({ sessionId }: Worker) {
    const { messages } = yield* (yield* Conversations).read(sessionId ?? "", { last: 30 })
    return messages.findLast(({ role, content }) => role === "assistant" && content !== "")?.content
  },
  Effect.orElseSucceed(() => undefined),
)

export const replace = Effect.fnUntraced(function* ({ task }: Sighting, work: Work) {
  const [workers, branches] = [yield* Workers, yield* Branches]
  const { heir, sessions = 1 } = work
  if (heir === undefined || work.worker === undefined) return undefined
  const before = yield* workers.get(work.worker.id)
  const key = heir.key ?? `${TASK_KEY}${task.id}:${yield* randomHex}`
  const ours = yield* advance(task, { work: { heir: { ...heir, key } } })
  if (ours === undefined) return undefined
  const changed = yield* Effect.orElseSucceed(Effect.flatMap(workers.diff(before.id), branches.filesOf), () => [])
  const note = handOver(
    heir.why,
    yield* lastWordsOf(before),
    changed.map(({ path }) => path),
    work.handedBack?.said,
  )
  yield* setTerms(task, key, yield* terms.read(work.key))
  const { worker } = yield* workers.spawn(
    {
      ...Struct.omit(optionsFor(task, heir.agent), "base", "branch", "from", "checkout"),
      budget: before.budgetUsd && Math.max(before.budgetUsd - spentOf(task), Number.EPSILON),
      name: yield* freeName(`${task.name}-${heir.agent}`, key),
      prompt: yield* briefed(task, yield* branches.repo(work.repo), note),
      takeOver: before.id,
      sandbox: work.sandbox === true,
    },
    { key },
  )
  const receipt = yield* readReceipt(before.id)
  if (receipt !== undefined) yield* amendReceipt({ id: worker.id, worktree: receipt.worktree }, receipt)
  return yield* advance(ours, (stored) => ({
    ...becomes("running"),
    replaceWork: {
      ...newWork({ ...work, key }),
      ...Struct.pick(work, "handBacks", "handedBack", "mends", "toldOf", "remarks", "queuedAt", "offer", "proposal"),
      worker: workerOf(worker),
      agent: heir.agent,
      sessions: heir.agent === before.agent ? sessions + 1 : sessions,
      costBefore: costOfTask(stored).costUsd,
    },
    leftovers: leaving(stored, key),
    note: {
      what: "moved on",
      detail: `From ${before.agent} to ${heir.agent}, as the worker ${worker.name}. ${heir.why}`,
    },
  }))
})

import { dollars, InvalidInputError, type TaskPlan, TaskStateError, type Worker } from "@muster/contracts"
import { Effect, Either } from "effect"
import { Conversations } from "../history/Conversations.ts"
import { plain } from "../merging/handBack.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { Settings } from "../settings/Settings.ts"
import { elapsedMs } from "../time.ts"
import { spentBy } from "../workers/budget.ts"
import { randomHex } from "../workers/names.ts"
import { hasFinished } from "../workers/view.ts"
import { Workers } from "../workers/Workers.ts"
import { makePlaces, type Places, prepare } from "./add.ts"
import { fenced } from "./briefing.ts"
import { type Draft, type Problem, refusal } from "./file/Draft.ts"
import type { TaskPlanOptions } from "./Tasks.ts"
import { readVerdict } from "./verdict.ts"

/** A worker that can't write reads the repository, and answers with a task file. Nothing is added. */

const WATCH_EVERY = "500 millis"
const LAST_WORDS = 600
/** The model chooses no command, folder or permission. */
const KEYS = ["name", "prompt", "criteria", "after", "priority"]

const HOW_TO_PLAN = `Nobody will answer a question, so decide for yourself. Read the repository first, and change nothing.

Each task goes to a coding agent of its own, which sees only that task's prompt and the repository, and is merged and checked on its own. So make each one small, whole and able to pass the tests. Give it "after" only for tasks whose work it needs or whose files it changes too, as the others run side by side.

Answer with one YAML code block in this form, with no other keys. If it can't be planned, end with a line BLOCKED: and the reason.

\`\`\`yaml
tasks:
  - name: short-name
    prompt: |
      What to do and where, in full.
    criteria:
      - "What a reviewer can see to be true once it is done"
    after: [other-name]
\`\`\``

const requestFor = ({ goal, file }: TaskPlanOptions): string =>
  plain(
    [
      goal === undefined ? [] : `Plan this as a backlog of tasks:\n${goal}`,
      file === undefined
        ? []
        : `Write this plan as a backlog of tasks. Keep its order, and leave out what it has done or rules out.\n${fenced(file)}`,
      HOW_TO_PLAN,
    ]
      .flat()
      .join("\n\n"),
  )

/** The last YAML block. A fence within a prompt is indented, and so ends nothing. */
const fileIn = (reply: string): string | undefined =>
  [...reply.replaceAll("\r\n", "\n").matchAll(/^(`{3,})ya?ml *\n(.*?)^\1 *$/gims)].at(-1)?.[2]

const gapsIn = ({ request, lineOf }: Draft): ReadonlyArray<Problem> =>
  [request.name ? [] : "name", request.criteria?.length ? [] : "criteria"]
    .flat()
    .map((key) => ({ line: lineOf?.(), message: `This task has no "${key}".` }))

/** Fails as adding it would. */
const validate = Effect.fnUntraced(function* (reply: string, { dir, agent }: TaskPlanOptions, places: Places) {
  const text = fileIn(plain(reply))
  if (text === undefined) return yield* new InvalidInputError({ message: "The answer has no YAML code block." })
  const { readTaskFile } = yield* Effect.promise(() => import("./file/read.ts"))
  const { drafts, problems } = readTaskFile({ text, name: "plan.yaml", defaults: { dir, agent }, allowedKeys: KEYS })
  const all = [...problems, ...drafts.flatMap(gapsIn)]
  if (all.length > 0) return yield* refusal(all)
  return { text, names: (yield* prepare(drafts, places)).map(({ name }) => name) }
})

/** What it said or did last. Progress is never worth a failure. */
const doingOf = Effect.fnUntraced(
  function* ({ sessionId }: Worker) {
    const { messages } = yield* (yield* Conversations).read(sessionId ?? "", { last: 1 })
    const said = messages.findLast(({ role }) => role === "assistant")
    const call = said?.toolCalls?.at(-1)
    return call ? `${call.name} ${JSON.stringify(call.input).slice(0, 200)}` : said?.content.trim().split("\n", 1)[0]
  },
  Effect.orElseSucceed(() => undefined),
)

const costOf = Effect.fnUntraced(function* (id: string) {
  const spent = yield* Effect.option(Effect.flatMap((yield* SessionRegistry).resolve(id), spentBy))
  return spent._tag === "Some" ? (spent.value.costUsd ?? null) : null
})

const noPlan = (why: string): TaskStateError => new TaskStateError({ message: `No plan was made. ${why}` })

const answerOf = Effect.fnUntraced(function* (worker: Worker, { budget, onProgress }: TaskPlanOptions) {
  const [workers, { turn_minutes }, began] = [yield* Workers, (yield* Settings.current).tasks, yield* elapsedMs]
  for (let told: string | undefined; ;) {
    const waited = yield* workers.wait([worker.id], { timeout: WATCH_EVERY })
    const [now = worker] = waited.workers
    const reply = hasFinished(now) ? waited.replies[worker.id] : undefined
    if (reply?.outcome === "completed") return reply.text
    if (budget !== undefined && ((yield* costOf(worker.id)) ?? 0) >= budget)
      return yield* noPlan(`The budget of ${dollars(budget)} is spent.`)
    if (hasFinished(now) || now.state === "waiting" || now.stuck)
      return yield* noPlan(`Its agent didn't end its turn: ${(reply?.text ?? now.lastError) || `it is ${now.state}`}`)
    if ((yield* elapsedMs) - began > turn_minutes * 60_000)
      return yield* noPlan(`Its turn took over ${turn_minutes} min (tasks.turn_minutes).`)
    const doing = onProgress && (yield* doingOf(now))
    if (onProgress && doing && doing !== told) yield* onProgress((told = doing))
  }
})

export const plan = Effect.fnUntraced(function* (options: TaskPlanOptions) {
  const { goal, file, dir, agent, model, budget, onProgress = (): Effect.Effect<void> => Effect.void } = options
  if (!goal?.trim() && !file?.trim()) return yield* new InvalidInputError({ message: "Give a goal, or a file." })
  const [workers, places, { hand_backs }] = [yield* Workers, yield* makePlaces, (yield* Settings.current).tasks]
  yield* places({ dir })
  const request = { name: `plan-${yield* randomHex}`, prompt: requestFor(options), dir, agent, model, budget }
  const { worker } = yield* Effect.acquireRelease(
    workers.spawn({ ...request, worktree: false, headless: true, readOnly: true }),
    ({ worker: { id } }) => Effect.ignoreLogged(workers.close(id, { force: true })),
  )
  yield* onProgress(`${worker.agent} is reading the repository, as the worker ${worker.name}.`)

  for (let handBacks = 0; ; handBacks++) {
    const reply = yield* answerOf(worker, options)
    const verdict = readVerdict(reply)
    if (verdict.said === "blocked") return yield* noPlan(`Its agent is blocked: ${verdict.reason}`)
    const [checked, costUsd] = [yield* Effect.either(validate(reply, options, places)), yield* costOf(worker.id)]
    if (Either.isRight(checked)) return { ...checked.right, costUsd } satisfies TaskPlan
    if (checked.left._tag !== "InvalidInputError") return yield* checked.left
    const faults = checked.left.message
    if (budget !== undefined && (costUsd ?? 0) >= budget)
      return yield* noPlan(`The budget of ${dollars(budget)} is spent, and the last answer has faults:\n${faults}`)
    if (handBacks >= hand_backs)
      return yield* noPlan(`It was handed back ${hand_backs} times.\n${faults}\nIt said: ${reply.slice(-LAST_WORDS)}`)
    yield* onProgress(`Handed back: ${faults}`)
    yield* workers.send(
      worker.id,
      plain(`That plan can't be used:\n${faults}\n\nAnswer with the whole YAML block again.`),
    )
  }
}, Effect.scoped)

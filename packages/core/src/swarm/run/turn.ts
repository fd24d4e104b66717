import { type Reply, type SendResult, SwarmTaskError, type ToolRequest } from "@muster/contracts"
import { Cause, Effect, Exit } from "effect"
import { elapsedMs } from "../../time.ts"
import { Workers } from "../../workers/Workers.ts"
import { prepareLaunch, resumable } from "./launch.ts"
import { logRequest, logResult, logText, type TaskRecord } from "./log.ts"
import { type Call, type Member, readMembers, readState, rememberSession } from "./members.ts"
import type { Run } from "./Run.ts"
import { countSpending } from "./spending.ts"
import { closeWorker, openWorkers } from "./teardown.ts"

export const MAX_RUNNING_INSTANCES = 200
const DENIAL_WIDTH = 300

export interface Task {
  readonly prompt: string
  readonly newSession?: boolean
  /** Replaces the instance's prompt for this task. */
  readonly systemPrompt?: string
}

export interface Answer {
  readonly text: string
  readonly denials: ReadonlyArray<ToolRequest>
  /** What the caller should know besides: a lost conversation, and each denial. */
  readonly notes: ReadonlyArray<string>
}

/** Ends the running turns of a member and of all below it. Their conversations stay. */
const interruptFrom = Effect.fnUntraced(function* (run: Run, root: Member) {
  const workers = yield* Workers
  const ids = new Set([root.id])
  const members = yield* readMembers(run)
  for (const id of ids) for (const member of members) if (member.caller === id) ids.add(member.id)
  const below = (yield* openWorkers(run)).filter(({ swarm }) => swarm !== null && ids.has(swarm.instanceId))
  yield* Effect.forEach(below, ({ session_id }) => Effect.ignoreLogged(workers.interrupt(session_id)), {
    concurrency: "unbounded",
  })
})

/** Sends the task to the member's worker, which it makes if there is none or the last was killed. */
const deliver = Effect.fnUntraced(function* (run: Run, member: Member, task: Task, notes: Array<string>) {
  const workers = yield* Workers
  const open = yield* openWorkers(run)
  if (open.filter(({ worker_state }) => worker_state === "busy").length >= MAX_RUNNING_INSTANCES) {
    const message = `${MAX_RUNNING_INSTANCES} instances are running, which is the limit. Ask again when some have answered.`
    return yield* new SwarmTaskError({ message })
  }
  const { request, preamble } = yield* prepareLaunch(run, member, { headless: true, systemPrompt: task.systemPrompt })
  const own = open.find(({ swarm }) => swarm?.instanceId === member.id)
  let worker = own?.worker_state === "stopped" ? undefined : own?.session_id
  if (worker === undefined) {
    if (own !== undefined) yield* closeWorker(run, own)
    const saved = task.newSession ? undefined : (yield* readState(run, member.id))?.session
    const { resume, note } = yield* resumable(member, saved)
    if (note !== undefined) {
      notes.push(note)
      yield* logText(run, note, "WARN")
    }
    worker = (yield* workers.spawn({ ...request, resume })).worker.id
  }
  const sent = yield* workers.send(worker, preamble + task.prompt, { args: request.args, newSession: task.newSession })
  return yield* workers.awaitReply(worker, sent.messageId)
})

const replyOf = (exit: Exit.Exit<SendResult, { readonly message: string }>): Reply => {
  const failed = (text: string): Reply => ({ outcome: "failed", text, denials: [] })
  if (Exit.isFailure(exit)) {
    if (Cause.isInterruptedOnly(exit.cause)) return { outcome: "interrupted", text: "", denials: [] }
    const [failure] = Cause.failures(exit.cause)
    return failed(failure?.message ?? String(Cause.squash(exit.cause)))
  }
  const { reply, worker } = exit.value
  if (reply === undefined) return failed(worker.lastError ?? `It is ${worker.state}, and gave no answer.`)
  return reply.outcome === "failed" ? { ...reply, text: worker.lastError ?? reply.text } : reply
}

const describeDenial = (member: Member, { tool, input }: ToolRequest): string =>
  `${member.name} was denied ${tool} ${JSON.stringify(input ?? {}).slice(0, DENIAL_WIDTH)}`

/** One headless turn of a member, logged and counted however it ends. Interrupting it cancels the work below it too. */
export const runTask = Effect.fn("runTask")(function* (run: Run, call: Call, task: Task) {
  const { member } = call
  const started = yield* elapsedMs
  const notes: Array<string> = []

  const record = Effect.fnUntraced(function* (exit: Exit.Exit<SendResult, { readonly message: string }>) {
    const { outcome, text, denials, sessionCostUsd, sessionTokens } = replyOf(exit)
    if (outcome !== "completed") yield* interruptFrom(run, member)
    const own = (yield* openWorkers(run)).find(({ swarm }) => swarm?.instanceId === member.id)
    const session_id = Exit.isSuccess(exit) ? exit.value.worker.sessionId : (own?.agent_session_id ?? null)
    yield* rememberSession(run, member, session_id)
    const spent = yield* countSpending(run, member, { cost_usd: sessionCostUsd, tokens: sessionTokens })
    const duration_ms = (yield* elapsedMs) - started
    const result: TaskRecord = { outcome, result: text, denials, session_id, duration_ms, ...spent }
    yield* logResult(run, call, result)
    return result
  })

  yield* logRequest(run, call, task.prompt)
  const { outcome, result, denials } = yield* Effect.uninterruptibleMask((restore) =>
    Effect.flatMap(Effect.exit(restore(deliver(run, member, task, notes))), record),
  )
  notes.push(...denials.map((denial) => describeDenial(member, denial)))
  if (outcome === "completed") return { text: result, denials, notes } satisfies Answer
  const cause = outcome === "failed" ? `${member.name} failed: ${result}` : `${member.name} was interrupted.`
  return yield* new SwarmTaskError({ message: [cause, ...notes].join("\n") })
})

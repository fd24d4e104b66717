import { InvalidInputError, ProcessError } from "@muster/contracts"
import { Clock, Effect, Schedule } from "effect"
import { agentNamed } from "../agents/Agents.ts"
import { priceOf } from "../history/spending/prices.ts"
import { requireSandbox } from "../sandbox/contain.ts"
import { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { makeResolvePath } from "../system/Host.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"
import { Sandbox } from "../system/Sandbox.ts"
import { checkAmount, checkBudget } from "../workers/budget.ts"
import { randomHex } from "../workers/names.ts"
import { commandOf } from "../workers/runtimes/launch.ts"
import { slugOf } from "../worktrees/naming.ts"
import { tasksFolder, ThisMachine } from "./machine.ts"
import { isContained } from "./record.ts"
import { locate } from "./targets.ts"
import type { TaskStartOptions } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"

/** The runs of this machine. One at a time leads, by holding a lock; for a shared backlog, one for each project. */

const DEFAULT_JOBS = 4
const LOCK = /^run.*\.lock$/
/** For a run to see a request to stop, and to end the steps that it has under way. */
const STOP_WITHIN = "60 seconds"

/** What a run works on. A backlog that isn't shared is run whole. */
export const scopeOf = Effect.fnUntraced(function* ({ jobs = DEFAULT_JOBS, budget, dir = "." }: TaskStartOptions) {
  if (!Number.isInteger(jobs) || jobs < 1) return yield* new InvalidInputError({ message: "Jobs must be 1 or more." })
  yield* checkAmount(budget)
  const [folder, { isShared }] = [yield* tasksFolder, yield* ThisMachine]
  const place = isShared ? yield* locate((yield* makeResolvePath)(dir), true) : undefined
  yield* makePrivateFolder(folder)
  const lock = `${folder}/run${place ? `-${slugOf(place.project.slice(-60))}` : ""}.lock`
  return { jobs, project: place?.project, clone: place?.top, lock }
})

export type RunScope = Effect.Effect.Success<ReturnType<typeof scopeOf>>

const ESTIMATED =
  "A model without a price counts against the budget at what its agent reports, or else at its maker's dearest rate."

/** Refuses what could only fail, or overspend, once nobody is watching. */
export const checkRun = Effect.fnUntraced(function* ({ project }: RunScope, { budget, follow }: TaskStartOptions) {
  const { tasks, prices, sandbox } = yield* Settings.current
  const { fallback, reviewer } = tasks
  if ((yield* (yield* Sandbox).obstacle) !== undefined) {
    const all = yield* (yield* TaskStore).list({ project, open: true })
    if (all.some((task) => isContained(task, sandbox.enabled)) || (follow && sandbox.enabled)) yield* requireSandbox()
  }
  const open = budget === undefined ? [] : yield* (yield* TaskStore).list({ project, open: true })
  const own = open.flatMap(({ agent, reviewer, isDamaged }) => (isDamaged ? [] : [agent, reviewer ?? agent]))
  for (const name of new Set([...fallback, reviewer ?? "none", ...own])) {
    if (name === "none") continue
    const agent = yield* agentNamed(name)
    yield* checkBudget(budget, agent)
    if (fallback.includes(name))
      yield* Effect.mapError(
        commandOf(agent),
        ({ message }) => new InvalidInputError({ message: `tasks.fallback: ${message}` }),
      )
  }
  // An agent's default model isn't known before it has answered.
  if (open.some(({ spawn: { model } }) => model === undefined || priceOf(model, prices) === undefined))
    yield* Effect.logWarning(ESTIMATED)
})

export const isHeld = Effect.fnUntraced(function* (lock: string) {
  return !(yield* (yield* FileLock).tryAcquire(lock))
}, Effect.scoped)

export const isRunning = Effect.gen(function* () {
  const folder = yield* tasksFolder
  const locks = (yield* (yield* FileReader).list(folder)).filter(({ name }) => LOCK.test(name))
  return yield* Effect.exists(locks, ({ name }) => isHeld(`${folder}/${name}`))
})

/** A run ends when this is no longer what it was at its start. No process is signalled. */
export const stopMark = Effect.gen(function* () {
  return yield* (yield* FileReader).readText(`${yield* tasksFolder}/stop`)
})

export const stop = Effect.gen(function* () {
  if (!(yield* isRunning)) return false
  yield* writePrivate(`${yield* tasksFolder}/stop`, `${yield* Clock.currentTimeMillis} ${yield* randomHex}\n`)
  yield* Effect.timeoutFail(Effect.repeat(isRunning, { while: Boolean, schedule: Schedule.spaced(100) }), {
    duration: STOP_WITHIN,
    onTimeout: () => new ProcessError({ message: `A run was asked to stop, and has not within ${STOP_WITHIN}.` }),
  })
  return true
})

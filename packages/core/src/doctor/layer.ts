import type { Finding } from "@muster/contracts"
import { Array, Effect, Either, Layer } from "effect"
import type { Agent } from "../agents/Agent.ts"
import { allAgents } from "../agents/Agents.ts"
import { dependencies } from "../tracing.ts"
import { checkBacklog } from "./backlog.ts"
import { type Check, type Diagnosis, type DoctorDependencies, problem } from "./diagnosis.ts"
import { Doctor } from "./Doctor.ts"
import { checkConfig, checkLog } from "./home.ts"
import { checkProcesses } from "./leftovers.ts"
import { checkAgent, checkGit, checkTmux } from "./programs.ts"
import { checkSandbox } from "./sandbox.ts"
import { checkFiles, checkWorkers } from "./unfinished.ts"
import { checkWorktrees } from "./worktrees.ts"

/** Each is repaired before the next runs: a worktree or a folder goes only after the processes that used it. */
const checksOf = (agents: ReadonlyArray<Agent>): ReadonlyArray<readonly [name: string, check: Check]> => [
  ["config", checkConfig],
  ...agents.map((agent) => [agent.name, checkAgent(agent)] as const),
  ["tmux", checkTmux],
  ["git", checkGit],
  ["sandbox", checkSandbox],
  ["log", checkLog],
  ["backlog", checkBacklog],
  ["processes", checkProcesses],
  ["worktrees", checkWorktrees],
  ["workers", checkWorkers],
  ["files", checkFiles],
]

type Examining<A> = Effect.Effect<A, never, DoctorDependencies>

const subjectOf = ({ subject, message }: Diagnosis): string => subject ?? message

const asFound = (check: string, { status, message, repair }: Diagnosis): Finding => ({
  check,
  status,
  message,
  fixable: repair !== undefined,
})

/** A repair counts only once the check, run again, no longer finds what it was for. */
const repairAll = (
  name: string,
  check: Check,
  diagnoses: ReadonlyArray<Diagnosis>,
): Examining<ReadonlyArray<Finding>> =>
  Effect.gen(function* () {
    const attempts = yield* Effect.forEach(diagnoses, ({ repair }) => Effect.either(repair ?? Effect.void))
    const after = yield* Effect.either(check)
    return Array.zipWith(diagnoses, attempts, (diagnosis, attempt): Finding => {
      if (diagnosis.repair === undefined) return asFound(name, diagnosis)
      const failed = (why: string): Finding => asFound(name, problem(`${diagnosis.message} ${why}`))
      if (Either.isLeft(attempt)) return failed(`The repair failed: ${attempt.left.message}`)
      if (Either.isLeft(after)) return failed(`The repair couldn't be checked: ${after.left.message}`)
      const left = after.right.find((other) => subjectOf(other) === subjectOf(diagnosis))
      if (left === undefined) return { check: name, status: "fixed", message: diagnosis.message, fixable: false }
      return failed(
        left.message === diagnosis.message ? "The repair changed nothing." : `After the repair: ${left.message}`,
      )
    })
  })

const runChecks = (fix: boolean): Examining<ReadonlyArray<Finding>> =>
  Effect.gen(function* () {
    const findings: Array<Finding> = []
    for (const [name, check] of checksOf(yield* allAgents)) {
      const diagnoses = yield* Effect.catchAll(check, ({ message }) => {
        const cause = findings.find((finding) => finding.message === message)
        return Effect.succeed([problem(cause ? `Not checked: see ${cause.check}.` : message)])
      })
      if (fix && diagnoses.some(({ repair }) => repair)) findings.push(...(yield* repairAll(name, check, diagnoses)))
      else findings.push(...diagnoses.map((diagnosis) => asFound(name, diagnosis)))
    }
    return findings
  })

/** Checks the machine through the services that `Workers` uses, and the backlog. */
export const layerDoctor: Layer.Layer<Doctor, never, DoctorDependencies> = Layer.effect(
  Doctor,
  Effect.map(dependencies<DoctorDependencies>(), (context) => ({
    examine: ({ fix = false } = {}) =>
      runChecks(fix).pipe(
        Effect.map((findings) => ({ healthy: findings.every(({ status }) => status !== "problem"), findings })),
        Effect.provide(context),
        Effect.withSpan("Doctor.examine"),
      ),
  })),
)

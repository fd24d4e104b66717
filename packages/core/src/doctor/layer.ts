import type { Finding } from "@muster/contracts"
import { Effect, Layer } from "effect"
import type { Agent } from "../agents/Agent.ts"
import { allAgents } from "../agents/Agents.ts"
import { dependencies } from "../tracing.ts"
import type { WorkersDependencies } from "../workers/needs.ts"
import { type Check, type Diagnosis, problem } from "./diagnosis.ts"
import { Doctor } from "./Doctor.ts"
import { checkConfig, checkLog } from "./home.ts"
import { checkProcesses } from "./leftovers.ts"
import { checkAgent, checkGit, checkTmux } from "./programs.ts"
import { checkFiles, checkWorkers } from "./unfinished.ts"

/** Each is repaired before the next runs: a worktree or a folder goes only after the processes that used it. */
const checksOf = (agents: ReadonlyArray<Agent>): ReadonlyArray<readonly [name: string, check: Check]> => [
  ["config", checkConfig],
  ...agents.map((agent) => [agent.name, checkAgent(agent)] as const),
  ["tmux", checkTmux],
  ["git", checkGit],
  ["log", checkLog],
  ["processes", checkProcesses],
  ["workers", checkWorkers],
  ["files", checkFiles],
]

type Examining<A> = Effect.Effect<A, never, WorkersDependencies>

const settle = (check: string, { status, message, repair }: Diagnosis, fix: boolean): Examining<Finding> =>
  repair === undefined || !fix
    ? Effect.succeed({ check, status, message, fixable: repair !== undefined })
    : Effect.match(repair, {
        onSuccess: (): Finding => ({ check, status: "fixed", message, fixable: false }),
        onFailure: (error): Finding => ({
          check,
          status: "problem",
          message: `${message} The repair failed: ${error.message}`,
          fixable: false,
        }),
      })

const runChecks = (fix: boolean): Examining<ReadonlyArray<Finding>> =>
  Effect.gen(function* () {
    const findings: Array<Finding> = []
    for (const [name, check] of checksOf(yield* allAgents)) {
      const diagnoses = yield* Effect.catchAll(check, ({ message }) => {
        const cause = findings.find((finding) => finding.message === message)
        return Effect.succeed([problem(cause ? `Not checked: see ${cause.check}.` : message)])
      })
      for (const diagnosis of diagnoses) findings.push(yield* settle(name, diagnosis, fix))
    }
    return findings
  })

/** Checks the machine through the services that `Workers` uses. */
export const layerDoctor: Layer.Layer<Doctor, never, WorkersDependencies> = Layer.effect(
  Doctor,
  Effect.map(dependencies<WorkersDependencies>(), (context) => ({
    examine: ({ fix = false } = {}) =>
      runChecks(fix).pipe(
        Effect.map((findings) => ({ healthy: findings.every(({ status }) => status !== "problem"), findings })),
        Effect.provide(context),
        Effect.withSpan("Doctor.examine"),
      ),
  })),
)

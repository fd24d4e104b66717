import { availableParallelism } from "node:os"
import { defaultExclude, defineConfig } from "vitest/config"
import { BaseSequencer, type TestSpecification } from "vitest/node"
import type { Reporter } from "vitest/reporters"

/** A test that CI skips is a test that nobody runs. */
const failOnSkip: Reporter = {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [
      ...module.children.allTests("skipped"),
      ...[...module.children.allSuites()].filter((suite) => suite.state() === "skipped"),
    ])
    for (const { fullName } of skipped) console.error(`Skipped, which is a failure under CI: ${fullName}`)
    if (skipped.length > 0) process.exitCode = 1
  },
}

/** Files that take long for their size, which is all that vitest goes by in a fresh clone. */
const LONG = [
  /e2e\/(conformance|dashboard|sandbox|tasks)\//,
  /e2e\/(acp|addedAgent|swarmRun|tutorial)\.test/,
  /e2e\/workers\/(causes|copilot|denials|headless|kills|opencode|recovery|text|unattended)\.test/,
  /(worktrees|worktrees\.property|merging|bash|night|life|once)\.test/,
]

/** A long file that starts last would run alone, with the other cores idle. */
class LongFirst extends BaseSequencer {
  override async sort(files: Array<TestSpecification>): Promise<Array<TestSpecification>> {
    const rank = ({ moduleId }: TestSpecification): number => (LONG.some((long) => long.test(moduleId)) ? 0 : 1)
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b))
  }
}

/** Two for each core, as a file that drives agents spends much of its time waiting for them. */
const WORKERS = Math.min(availableParallelism() * 2, 8)

/** These run real git, tmux, bash and other processes. */
const ADAPTERS = ["packages/node/**/*.test.ts", "packages/core/src/swarm/permissions/bash.test.ts"]

const within = (ms: number): object => ({ testTimeout: ms, hookTimeout: ms })

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["packages/**/*.test.{ts,tsx}"],
          exclude: [...defaultExclude, ...ADAPTERS],
          ...within(60_000),
        },
      },
      { test: { name: "adapters", include: ADAPTERS, ...within(120_000) } },
      { test: { name: "e2e", include: ["e2e/**/*.test.ts"], ...within(180_000) } },
    ],
    maxWorkers: WORKERS,
    // With fewer, vitest 3.2 ends an idle worker that it isn't isolating, and crashes on that.
    minWorkers: WORKERS,
    // Loading Effect anew for each file would take a quarter of the run. So no test may leave a module changed.
    isolate: false,
    // Effects die young, so a larger young generation spares most of the garbage collector's work.
    poolOptions: { forks: { execArgv: ["--max-semi-space-size=64"] } },
    sequence: { sequencer: LongFirst },
    reporters: process.env.CI === "true" ? ["default", failOnSkip] : ["default"],
  },
})

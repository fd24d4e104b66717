import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"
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

/** One more than the cores, as a file that drives agents spends part of its time waiting for them. */
const WORKERS = Math.min(availableParallelism() + 1, 8)

export default defineConfig({
  test: {
    maxWorkers: WORKERS,
    // With fewer, vitest 3.2 ends an idle worker that it isn't isolating, and crashes on that.
    minWorkers: WORKERS,
    // Loading Effect anew for each file would take a quarter of the run. So no test may leave a module changed.
    isolate: false,
    reporters: process.env.CI === "true" ? ["default", failOnSkip] : ["default"],
  },
})

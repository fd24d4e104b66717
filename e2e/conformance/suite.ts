import { agentConformance, type ConformanceSubject, directorOf } from "@muster/node/testing/index"
import { ManagedRuntime } from "effect"
import { afterAll, describe, test } from "vitest"
import { layerIn } from "../support/layers.ts"
import { describeWithTmux, sharedSandbox } from "../support/suite.ts"

/** The conformance suite for one real agent, in each of these modes. Each agent has a file, so they run side by side. */
export function describeConformance(agent: string, modes: ReadonlyArray<Omit<ConformanceSubject, "agent">>): void {
  describeWithTmux(`the real ${agent}`, async () => {
    const box = await sharedSandbox({ agents: [agent], codexModel: null })
    const runtime = ManagedRuntime.make(layerIn(box))
    afterAll(() => runtime.dispose())

    for (const subject of modes)
      describe([subject.mode, ...(subject.args ?? [])].join(" "), () => {
        for (const { name, run } of agentConformance({ agent, ...subject }, directorOf(box.model)))
          test(name, ({ signal }) => runtime.runPromise(run, { signal }))
      })
  })
}

import { readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { holdLock, withoutWrites } from "../support/faults.ts"
import { eventually, say, spawnWorker, succeeded } from "../support/index.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"

describeWithTmux("a failing machine", () => {
  it("a worker is seen while the log is locked or nothing can be written, and is ended too", async () => {
    const box = await testSandbox()
    const worker = await spawnWorker(box, "claude")
    const { release } = await worker.holdTurn([], [say("all done")])
    const { id, transcriptPath } = await worker.status()
    release()
    await eventually(() => readFileSync(transcriptPath!, "utf8").includes("all done"))

    const free = await holdLock(`${box.musterHome}/events.lock`)
    const waited = succeeded(await worker.run("wait").finally(free))
    expect([waited.json.replies[id].text, waited.stderr]).toEqual(["all done", expect.stringContaining("events.lock")])

    const unwritten = (...args: Array<string>) => box.run(...withoutWrites, "muster", ...args)
    expect(succeeded(await unwritten("screen", worker.name)).stdout).toContain("all done")
    expect(await unwritten("close", worker.name)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("were ended"),
    })
    expect(await worker.status()).toMatchObject({ state: "stopped", lastError: null })
  })
})

import { afterAll, afterEach, beforeEach, describe, onTestFinished } from "vitest"
import type { Agent } from "./agents.ts"
import { folderOf, type Sandbox, sandbox, type SandboxOptions } from "./sandbox.ts"
import { succeeded, unique, WorkerHandle } from "./WorkerHandle.ts"

/** `describe` for tests that need tmux. Without it they are skipped with a warning, which under CI fails the run. */
export function describeWithTmux(name: string, body: () => void | Promise<void>): void {
  if (folderOf("tmux") !== undefined) return void describe(name, body)
  process.stderr.write(`SKIPPED, because tmux is not installed: ${name}\n`)
  describe.skip(name, () => {})
}

/** A sandbox for the tests of one file or `describe`, which is disposed of after the last of them. */
export async function sharedSandbox(options?: SandboxOptions): Promise<Sandbox> {
  const box = sandbox(options)
  afterAll(async () => (await box).dispose())
  return box
}

/** A sandbox for the running test alone. */
export async function testSandbox(options?: SandboxOptions): Promise<Sandbox> {
  const box = await sandbox(options)
  onTestFinished(box.dispose)
  return box
}

/**
 * One worker for the tests of a `describe`, each of which must leave it idle. After a test that failed, its screen
 * is printed and the next test gets a new worker of the same name.
 */
export function sharedWorker(box: Sandbox, agent: Agent, ...args: Array<string>): WorkerHandle {
  const worker = new WorkerHandle(box, unique(agent))
  let open = false
  const close = async (): Promise<void> => {
    if (open) await worker.run("close", "--force")
    open = false
  }
  beforeEach(async () => {
    if (!open) succeeded(await box.muster("spawn", "--name", worker.name, "--agent", agent, "--no-worktree", ...args))
    open = true
  })
  afterEach(async ({ task }) => {
    if (task.result?.state !== "fail") return
    console.error((await box.muster("screen", worker.name)).stdout)
    await close()
  })
  afterAll(close)
  return worker
}

import { afterAll, describe, onTestFinished } from "vitest"
import { folderOf, type Sandbox, sandbox, type SandboxOptions } from "./sandbox.ts"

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

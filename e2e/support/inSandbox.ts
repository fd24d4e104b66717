import { type Sandbox, sandbox, type SandboxOptions } from "./sandbox.ts"

/** Runs `use` in a new sandbox, and leaves no agent running afterwards, even after Ctrl-C. */
export async function inSandbox(use: (box: Sandbox) => Promise<void>, options?: SandboxOptions): Promise<void> {
  const box = await sandbox(options)
  const interrupted = (): void => void box.dispose().then(() => process.exit(130))
  process.once("SIGINT", interrupted)
  try {
    await use(box)
  } finally {
    await box.dispose()
    process.off("SIGINT", interrupted)
  }
}

import pc from "picocolors"
import { quote } from "shell-quote"
import type { Sandbox } from "../../e2e/support/index.ts"

export const heading = (text: string): void => console.log(`\n${pc.bold(`# ${text}`)}`)

/** Prints a command, and runs it with its output in view. Any exit code but the one expected ends the demo. */
export async function show(box: Sandbox, argv: ReadonlyArray<string>, expected = 0): Promise<void> {
  console.log(pc.cyan(`\n$ ${quote(argv)}`))
  // One pipe for both streams keeps their lines in order.
  const { child, exited } = box.start("sh", "-c", '"$@" 2>&1 </dev/null', "sh", ...argv)
  child.stdout.pipe(process.stdout, { end: false })
  const { code } = await exited
  if (code !== expected) throw new Error(`The command exited ${code}, where ${expected} was expected.`)
}

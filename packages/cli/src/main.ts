import { CommanderError } from "commander"
import { toJson } from "./output/safe.ts"
import { makeProgram } from "./program.ts"

export const main = async (): Promise<void> => {
  // A reader that has seen enough, such as `head`, is no failure.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1))

  try {
    await makeProgram().parseAsync()
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    process.exitCode = error.exitCode === 0 ? 0 : 2
    if (error.exitCode !== 0 && process.argv.includes("--json")) {
      const message = error.message.replace(/^Error: /, "")
      process.stdout.write(`${toJson({ error: { _tag: "InvalidInputError", message } })}\n`)
    }
  }
}

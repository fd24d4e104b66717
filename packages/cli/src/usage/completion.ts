import { Argument, type Command } from "commander"
import type { Shell } from "../completion/scripts.ts"
import { declare } from "./declare.ts"

export const declareCompletion = (program: Command): void => {
  declare(program, "completion", "print a shell's completion script", 'eval "$(muster completion bash)"')
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"] satisfies Array<Shell>))
    .action(async (shell, options) => (await import("../commands/completion.ts")).printScript(shell, options))

  program
    .command("__complete [words...]", { hidden: true })
    .action(async (words) => (await import("../commands/completion.ts")).printCandidates(program, words))
}

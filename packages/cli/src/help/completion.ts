import { Argument, type Command } from "commander"
import type { Shell } from "../completion/scripts.ts"
import { declare } from "./declare.ts"

const PLACES = `
Where it goes:
  bash  in ~/.bashrc:                eval "$(muster completion bash)"
  zsh   in ~/.zshrc, after compinit: eval "$(muster completion zsh)"
  fish  once:                        muster completion fish > ~/.config/fish/completions/muster.fish`

export const declareCompletion = (program: Command): void => {
  declare(program, "completion", "print a shell's completion script", 'eval "$(muster completion bash)"')
    .addHelpText("after", PLACES)
    .addArgument(
      new Argument("<shell>", "the shell to complete in").choices(["bash", "zsh", "fish"] satisfies Array<Shell>),
    )
    .action(async (shell, options) => (await import("../commands/completion.ts")).printScript(shell, options))

  program
    .command("__complete [words...]", { hidden: true })
    .action(async (words) => (await import("../commands/completion.ts")).printCandidates(program, words))
}

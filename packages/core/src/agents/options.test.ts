import { expect, it } from "vitest"
import { BUILT_IN } from "./builtIn.ts"

it.each([
  ["claude", "claude|fix it|--model|opus|--resume|6b1f", "--model|opus"],
  [
    "claude",
    "claude|--disallowedTools|Edit|Bash(rm:*)|-c|--permission-mode=plan|go",
    "--disallowedTools|Edit|Bash(rm:*)|--permission-mode=plan",
  ],
  ["claude", "claude|--append-system-prompt|--be brief|--tools||-w|cart", "--append-system-prompt|--be brief|--tools|"],
  ["claude", "claude|--restricted|--|--dangerously-skip-permissions", "--restricted"],
  ["codex", "codex|resume|--last|--no-daemon|-s|read-only|-mgpt|-c|a=1|go on", "-s|read-only|-mgpt|-c|a=1"],
  ["codex", "codex|-i|shot.png|--cd|/elsewhere|--search|hello", "--search"],
] as const)("%s keeps of %s the options that last: %s", (agent, line, kept) => {
  expect(BUILT_IN.find(({ name }) => name === agent)!.terminal!.lastingOptions(line.split("|"))).toEqual(
    kept.split("|"),
  )
})

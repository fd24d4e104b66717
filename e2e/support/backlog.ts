import type { Agent } from "./agents.ts"

/** A task that lets its agent write in its worktree unasked, as an entry of a task file. */
export function writingTask(name: string, prompt: string, agent: Agent, more: object = {}): object {
  const args = agent === "claude" ? ["--permission-mode", "acceptEdits"] : ["--sandbox", "workspace-write"]
  return { name, prompt, agent, args, autoMerge: true, check: "", strategy: "squash", ...more }
}

/** What `task run` says to a worker whose turn was cut off or limited. */
export const GO_ON = "Your last turn ended before you had finished"

/** Claude Code tells of limits only with a subscription. */
export const SUBSCRIPTION = { ANTHROPIC_AUTH_TOKEN: "", CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-scripted" }

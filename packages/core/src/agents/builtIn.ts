import { gemini, qwen } from "./acp/presets.ts"
import type { Agent } from "./Agent.ts"
import { claude } from "./claude/agent.ts"
import { claudeWorktrees } from "./claude/home.ts"
import { codex } from "./codex/agent.ts"

/** The agents that ship with muster. */
export const BUILT_IN: ReadonlyArray<Agent> = [claude, codex, gemini, qwen]

/** The folders of a repository in which agents keep worktrees of their own. */
export const AGENT_WORKTREES: ReadonlyArray<string> = [claudeWorktrees]

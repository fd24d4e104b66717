import type { DatabaseFolder } from "../system/DatabaseFolder.ts"
import { gemini, qwen } from "./acp/presets.ts"
import type { Agent } from "./Agent.ts"
import { claude } from "./claude/agent.ts"
import { claudeWorktrees } from "./claude/home.ts"
import { codex } from "./codex/agent.ts"
import { copilot } from "./copilot/agent.ts"
import { opencode } from "./opencode/agent.ts"
import { opencodeDatabase } from "./opencode/database.ts"

/** The agents that ship with muster. */
export const BUILT_IN: ReadonlyArray<Agent> = [claude, codex, opencode, copilot, gemini, qwen]

/** The databases in which agents keep their transcripts. */
export const DATABASE_FOLDERS: ReadonlyArray<DatabaseFolder> = [opencodeDatabase]

/** The folders of a repository in which agents keep worktrees of their own. */
export const AGENT_WORKTREES: ReadonlyArray<string> = [claudeWorktrees]

export const claudeHome = { variable: "CLAUDE_CONFIG_DIR", fallback: "~/.claude" } as const

/** Where `claude --worktree` checks out, from the top of a repository. */
export const claudeWorktrees = ".claude/worktrees"

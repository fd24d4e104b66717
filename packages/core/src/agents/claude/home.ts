/** Some versions of 1.0 kept their sessions under `~/.config`. */
export const claudeHome = { variable: "CLAUDE_CONFIG_DIR", fallback: "~/.claude", former: "~/.config/claude" } as const

/** Where `claude --worktree` checks out, from the top of a repository. */
export const claudeWorktrees = ".claude/worktrees"

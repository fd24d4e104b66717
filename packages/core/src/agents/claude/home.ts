export const claudeHome = { variable: "CLAUDE_CONFIG_DIR", fallback: "~/.claude" } as const

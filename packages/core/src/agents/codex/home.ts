export const codexHome = { variable: "CODEX_HOME", fallback: "~/.codex" } as const

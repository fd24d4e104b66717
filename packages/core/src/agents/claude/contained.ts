import type { AgentSandbox } from "../AgentSandbox.ts"
import { optionValue } from "../options.ts"
import { SLUG_LENGTH, slugOf } from "./live.ts"

/** Claude Code 2.1 writes these as it runs. Some hold other sessions' words, and some shell code that later ones run. */
const STATE = [
  ...["projects", "sessions", "session-env", "shell-snapshots", "file-history", "history.jsonl", "todos", "tasks"],
  ...["teams", "plans", "debug", "backups", "cache", "paste-cache", "statsig", "telemetry", "ide", "jobs", "daemon*"],
  "*.lock",
]

export const claudeContained: AgentSandbox = {
  hosts: ["api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"],
  variables: /^(ANTHROPIC|CLAUDE)_/,
  places: (home) => [home, "~/.claude.json", "~/.claude.json.backup"],
  settings: ({ home }) => [`${home}/settings.json`],
  folders: ({ home }) => [{ path: home, without: STATE, logins: [".credentials.json"] }],
  sessions: ({ home, cwd }) => ({
    all: `${home}/projects`,
    // A longer name ends in a hash that only Claude Code knows.
    own: [slugOf(cwd).length > SLUG_LENGTH ? `${home}/projects` : `${home}/projects/${slugOf(cwd)}`],
  }),
  // Without IS_SANDBOX it won't skip permissions for root.
  env: { IS_SANDBOX: "1", CLAUDE_CODE_TMPDIR: "/tmp", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
  adapt: (args) => ({
    args,
    keepsPermissions: /^(default|manual|plan|dontAsk)$/.test(optionValue(args, /^--permission-mode$/) ?? ""),
  }),
}

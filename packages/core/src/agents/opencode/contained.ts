import type { AgentSandbox, ContainedLaunch } from "../AgentSandbox.ts"

const settingsOf = ({ env }: ContainedLaunch): string => `${env.XDG_CONFIG_HOME || "~/.config"}/opencode`

/** It works with any maker's models. These are the most used. */
export const opencodeContained: AgentSandbox = {
  hosts: [
    ...["opencode.ai", "*.opencode.ai", "models.dev", "openrouter.ai", "api.anthropic.com", "*.githubcopilot.com"],
    ...["api.openai.com", "auth.openai.com", "chatgpt.com", "generativelanguage.googleapis.com"],
  ],
  variables: /^(OPENCODE|MUSTER_OPENCODE|ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI)_/,
  places: (home) => [`${home}/opencode`, "~/.config/opencode"],
  settings: (launch) => [
    `${settingsOf(launch)}/*.json*`,
    ...(launch.env.OPENCODE_CONFIG ? [launch.env.OPENCODE_CONFIG] : []),
  ],
  folders: (launch) => [
    {
      path: `${launch.home}/opencode`,
      // A snapshot is a git folder, whose settings an OpenCode outside would obey.
      without: ["bin", "log", "snapshot", "storage", "tool-output", "worktree", "repos", "plans"],
      logins: ["auth.json", "mcp-auth.json"],
      database: "opencode",
    },
    { path: settingsOf(launch), without: [] },
  ],
  env: { OPENCODE_DISABLE_AUTOUPDATE: "1" },
}

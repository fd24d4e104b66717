import type { AgentSandbox } from "../AgentSandbox.ts"

export const copilotContained: AgentSandbox = {
  hosts: ["api.github.com", "*.githubcopilot.com"],
  // It would also take GH_TOKEN, but with that a worker could push.
  variables: /^COPILOT_/,
  places: (home) => [home],
  settings: () => [],
  folders: ({ home }) => [
    { path: home, without: ["session-state", "logs", "ide", "command-history*", "*.db*", "*.lock"] },
  ],
  sessions: ({ home }) => ({ all: `${home}/session-state`, own: [`${home}/session-state`] }),
  env: { COPILOT_AUTO_UPDATE: "false" },
}

import type { AgentSandbox } from "../AgentSandbox.ts"
import { optionValue, withoutOptions } from "../options.ts"

/** Codex 0.177 writes these as it runs. It makes its databases again from the sessions that it sees. */
const STATE = [
  ...["sessions", "archived_sessions", "history.jsonl", "session_index.jsonl", "shell_snapshots", "*.sqlite*"],
  ...["log", "tmp", ".tmp", "cache", "app-server-*", "*-locks", "*.lock"],
]

const DAY_MS = 24 * 3_600_000

const dayOf = (time: Date): string =>
  [time.getFullYear(), time.getMonth() + 1, time.getDate()].map((part) => String(part).padStart(2, "0")).join("/")

/** Its own sandbox would keep its commands from the network. It refuses these beside the option that turns that off. */
const withoutOwnSandbox = withoutOptions({
  none: /^--(full-auto|yolo|dangerously-bypass-approvals-and-sandbox)$/,
  one: /^(-s|--sandbox)$/,
})

export const codexContained: AgentSandbox = {
  hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com", "*.chatgpt.com"],
  variables: /^(OPENAI|CODEX)_/,
  places: (home) => [home],
  settings: ({ home }) => ["/etc/codex/config.toml", `${home}/config.toml`, `${home}/*.config.toml`],
  folders: ({ home }) => [{ path: home, without: STATE, logins: ["auth.json"] }],
  sessions: ({ home, now }) => ({
    all: `${home}/sessions`,
    own: [now, new Date(now.getTime() + DAY_MS)].map((day) => `${home}/sessions/${dayOf(day)}`),
  }),
  adapt: (args, asks) => ({
    // It asks only for what its own sandbox would stop.
    args: asks ? args : withoutOwnSandbox(args),
    isReadOnly: optionValue(args, /^(-s|--sandbox)$/) === "read-only",
  }),
}

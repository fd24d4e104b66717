import { Effect } from "effect"
import type { Agent } from "../Agent.ts"
import { opencodeContained } from "./contained.ts"
import { opencodeHistory } from "./history.ts"
import { acpArguments, lastingOptions, launchArguments, launchEnvironment } from "./launch.ts"
import { locate, sense } from "./live.ts"
import { remote } from "./remote.ts"
import { findTranscript, opencodeHome, subagentTranscripts } from "./sessions.ts"
import { signals } from "./signals.ts"

export const opencode: Agent = {
  name: "opencode",
  label: "OpenCode",
  home: opencodeHome,
  projectSettings: [".opencode", "opencode.{json,jsonc}"],
  npmPackage: "opencode-ai",
  testedVersion: "1.19.5",
  sessionVariables: /^OPENCODE(_PID|_CLIENT|_SERVER_PASSWORD)?$/,
  launchEnvironment,
  turns: {
    takesSessionId: () => false,
    findTranscript: (home, _cwd, sessionId) => findTranscript(home, sessionId),
    subagentTranscripts,
    signals,
  },
  sandbox: opencodeContained,
  history: opencodeHistory,
  terminal: {
    launchArguments,
    promptArguments: (prompt) => [`--prompt=${prompt}`],
    lastingOptions,
    locate,
    sense,
    laterSessions: () => Effect.succeed([]),
    // Its server answers before its box is drawn, and until then can't be told which session to show.
    isLoading: ({ lines }) => !lines.some((line) => line.includes("┃")),
    remote,
    inputBox: () => undefined,
    dialog: () => Effect.succeed(undefined),
    compose: () => undefined,
  },
  protocol: { wire: "acp", launchArguments: acpArguments, startSeconds: 60 },
}

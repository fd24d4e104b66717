import { Effect } from "effect"
import type { Agent } from "../Agent.ts"
import { copilotContained } from "./contained.ts"
import { dialog } from "./dialog.ts"
import { copilotHome, FILTERED } from "./events.ts"
import { headlessOutput } from "./headless.ts"
import { copilotHistory } from "./history.ts"
import { acpArguments, lastingOptions, launchArguments, takesSessionId } from "./launch.ts"
import { findTranscript, holderOf, locate, sense } from "./live.ts"
import { inputBox, isLoading } from "./screen.ts"
import { signals } from "./signals.ts"
import { asText, compose, controls } from "./typing.ts"

export const copilot: Agent = {
  name: "copilot",
  label: "Copilot CLI",
  home: copilotHome,
  projectSettings: [
    ".copilot",
    ".mcp.json",
    ".vscode/mcp.json",
    ".github/{copilot,hooks,agents,skills,extensions}",
    ".github/{mcp,lsp}.json",
  ],
  npmPackage: "@github/copilot",
  testedVersion: "1.0.102",
  sessionVariables: /^COPILOT_(CLI|AGENT_SESSION_ID|LOADER_PID|RUN_APP)$/,
  turns: {
    takesSessionId,
    findTranscript: (home, _cwd, sessionId) => findTranscript(home, sessionId),
    isOpen: (home, sessionId) => Effect.map(holderOf(home, sessionId), Boolean),
    signals,
  },
  sandbox: copilotContained,
  history: copilotHistory,
  terminal: {
    launchArguments,
    promptArguments: (prompt) => [`--interactive=${asText(prompt)}`],
    lastingOptions,
    locate,
    sense,
    laterSessions: () => Effect.succeed([]),
    isLoading,
    // Enter would approve a request that has just opened, and no other key sends.
    steers: false,
    inputBox,
    dialog,
    controls,
    compose,
  },
  // Over ACP it asks even for what only reads, and a refusal ends its turn. On its own it does neither.
  headless: { launchArguments, output: headlessOutput, heartbeat: /^\{"type":"session\.background_tasks_changed"/ },
  // Copilot CLI 1.0 passes an API error on as the model's own words.
  protocol: {
    wire: "acp",
    launchArguments: acpArguments,
    namesModel: true,
    errorMark: new RegExp(`Error: |${FILTERED}`),
    startSeconds: 60,
  },
}

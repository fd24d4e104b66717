import type { Agent } from "../Agent.ts"
import { claudeContained } from "./contained.ts"
import { dialog } from "./dialog.ts"
import { headlessInput, headlessOutput, heartbeat } from "./headless.ts"
import { claudeHistory } from "./history.ts"
import { claudeHome } from "./home.ts"
import { laterSessions } from "./hooks.ts"
import { lastingOptions, launchArguments, launchVariables, takesSessionId } from "./launch.ts"
import { findTranscript, isOpen, locate, sense, subagentTranscripts } from "./live.ts"
import { enteredWorktree } from "./ownWorktree.ts"
import { signals } from "./signals.ts"
import { claudeInSwarms } from "./swarmArgs.ts"
import { compose, controls, inputBox } from "./typing.ts"
import { claudeProtocol } from "./wire.ts"

export const claude: Agent = {
  name: "claude",
  label: "Claude Code",
  home: claudeHome,
  projectSettings: [".claude", ".mcp.json"],
  npmPackage: "@anthropic-ai/claude-code",
  testedVersion: "2.1.358",
  sessionVariables:
    /^(CLAUDECODE|CLAUDE_(PID|PROJECT_DIR|ENV_FILE|EFFORT)|CLAUDE_CODE_(SESSION_\w+|CHILD_SESSION|ENTRYPOINT|EXECPATH|SSE_PORT|MESSAGING_\w+))$/,
  launchVariables,
  sharedService: /claude\S* (daemon run --origin|(--)?bg-pty-host) /,
  readOnlyArguments: ["--permission-mode", "default", "--disallowedTools=Edit,Write,NotebookEdit"],
  pluginArguments: (folder) => ["--plugin-dir", folder],
  turns: { takesSessionId, findTranscript, subagentTranscripts, isOpen, signals, enteredWorktree },
  sandbox: claudeContained,
  history: claudeHistory,
  terminal: { launchArguments, lastingOptions, locate, sense, laterSessions, inputBox, dialog, controls, compose },
  headless: { launchArguments, takesCommands: true, input: headlessInput, output: headlessOutput, heartbeat },
  protocol: claudeProtocol,
  swarm: claudeInSwarms,
}

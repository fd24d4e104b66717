import { Effect } from "effect"
import type { AgentDriver } from "../AgentDriver.ts"
import { dialog } from "./dialog.ts"
import { headlessInput, headlessOutput } from "./headless.ts"
import { laterSessions } from "./hooks.ts"
import { lastingOptions, launchArguments, takesSessionId } from "./launch.ts"
import { findTranscript, isOpen, locate, sense, subagentTranscripts } from "./live.ts"
import { signals } from "./signals.ts"
import { compose, inputBox } from "./typing.ts"

export const claudeDriver: AgentDriver = {
  label: "Claude Code",
  npmPackage: "@anthropic-ai/claude-code",
  testedVersion: "2.1.358",
  pluginArguments: (folder) => ["--plugin-dir", folder],
  sessionVariables:
    /^(CLAUDECODE|CLAUDE_(PID|PROJECT_DIR|ENV_FILE|EFFORT)|CLAUDE_CODE_(SESSION_\w+|CHILD_SESSION|ENTRYPOINT|EXECPATH|SSE_PORT|MESSAGING_\w+))$/,
  takesSessionId,
  lastingOptions,
  launchArguments,
  locate,
  sense,
  findTranscript,
  laterSessions,
  // The status file stays `busy` while a background subagent runs.
  hasBackgroundWork: () => Effect.succeed(false),
  subagentTranscripts,
  isOpen,
  signals,
  inputBox,
  dialog,
  compose,
  takesHeadlessCommands: true,
  headlessInput,
  headlessOutput,
}

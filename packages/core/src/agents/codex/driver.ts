import type { AgentDriver } from "../AgentDriver.ts"
import { dialog } from "./dialog.ts"
import { headlessOutput } from "./headless.ts"
import { lastingOptions, launchArguments } from "./launch.ts"
import { sense } from "./live.ts"
import { findRollout } from "./rollouts.ts"
import { signals } from "./signals.ts"
import { hasBackgroundWork, isOpen, laterSessions, locate, subagentTranscripts } from "./threads.ts"
import { compose, inputBox } from "./typing.ts"

export const codexDriver: AgentDriver = {
  label: "Codex",
  npmPackage: "@openai/codex",
  testedVersion: "0.177.3",
  sessionVariables: /^CODEX_(THREAD_ID|SESSION_ID|CI|SANDBOX\w*|MANAGED_\w+|INTERNAL_ORIGINATOR_OVERRIDE)$/,
  takesSessionId: () => false,
  lastingOptions,
  launchArguments,
  locate,
  sense,
  findTranscript: (home, _cwd, sessionId) => findRollout(home, sessionId),
  laterSessions,
  hasBackgroundWork,
  subagentTranscripts,
  isOpen,
  signals,
  inputBox,
  dialog,
  compose,
  takesHeadlessCommands: false,
  headlessInput: (text) => text,
  headlessOutput,
}

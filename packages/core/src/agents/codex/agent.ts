import type { Agent } from "../Agent.ts"
import { codexContained } from "./contained.ts"
import { dialog } from "./dialog.ts"
import { headlessOutput } from "./headless.ts"
import { codexHistory } from "./history.ts"
import { codexHome } from "./home.ts"
import { lastingOptions, launchArguments } from "./launch.ts"
import { sense } from "./live.ts"
import { findRollout } from "./rollouts.ts"
import { withWritable } from "./sandbox.ts"
import { signals } from "./signals.ts"
import { codexInSwarms } from "./swarmArgs.ts"
import { hasBackgroundWork, isOpen, laterSessions, locate, subagentTranscripts } from "./threads.ts"
import { compose, controls, inputBox } from "./typing.ts"
import { codexProtocol } from "./wire.ts"

export const codex: Agent = {
  name: "codex",
  label: "Codex",
  home: codexHome,
  projectSettings: [".codex", ".agents"],
  npmPackage: "@openai/codex",
  testedVersion: "0.177.3",
  sessionVariables: /^CODEX_(THREAD_ID|SESSION_ID|CI|SANDBOX\w*|MANAGED_\w+|INTERNAL_ORIGINATOR_OVERRIDE)$/,
  sharedService: /codex\S* app-server .*(--managed-daemon|pid-update-loop)/,
  turns: {
    takesSessionId: () => false,
    findTranscript: (home, _cwd, sessionId) => findRollout(home, sessionId),
    subagentTranscripts,
    isOpen,
    signals,
  },
  readOnlyArguments: ["--sandbox", "read-only"],
  withWritable,
  sandbox: codexContained,
  history: codexHistory,
  terminal: {
    launchArguments,
    lastingOptions,
    locate,
    sense,
    laterSessions,
    hasBackgroundWork,
    inputBox,
    dialog,
    controls,
    compose,
  },
  headless: { launchArguments, output: headlessOutput, hidesStream: true },
  protocol: codexProtocol,
  swarm: codexInSwarms,
}

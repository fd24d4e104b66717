import type { Hand } from "./forgeHand.ts"
import { REPOSITORY, type Sandbox } from "./sandbox.ts"

/** Settings for a backlog whose agent has no model: it runs the line of each message that begins with `$ `. */
export const SHELL_BACKLOG = {
  agents: { shell: { acp: `node ${REPOSITORY}/e2e/fixtures/shellAgent.mjs` } },
  defaults: { agent_type: "shell" },
  tasks: { reviewer: "none", poll_seconds: 1 },
}

/** Makes the sandbox's project a clone of the hand's repository, which pushes as `writer`. */
export async function cloneInto(box: Sandbox, { remoteOf, target }: Hand): Promise<void> {
  await box.git("remote", "add", "origin", remoteOf("writer"))
  await box.git("fetch", "-q", "origin")
  await box.git("reset", "-q", "--hard", `origin/${target}`)
}

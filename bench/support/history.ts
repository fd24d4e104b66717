import { fileURLToPath } from "node:url"
import { MUSTER, type Program } from "./index.ts"

/** muster on a made-up home. */
export const musterIn = (home: string, ...args: Array<string>): Program => ({
  args: [MUSTER, ...args],
  env: { HOME: home },
})

/** One of the loops in baselines.cjs. */
export const baseline = (loop: "heads" | "parse", ...paths: Array<string>): Program => ({
  args: [fileURLToPath(new URL("baselines.cjs", import.meta.url)), loop, ...paths],
})

export const agentFolders = (home: string): Array<string> => [`${home}/.claude`, `${home}/.codex`]

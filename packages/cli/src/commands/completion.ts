import type { Command } from "commander"
import { complete } from "../completion/candidates.ts"
import { SCRIPTS, type Shell } from "../completion/scripts.ts"
import { oneLine } from "../output/text.ts"

export const printScript = (shell: Shell, options: { readonly json?: boolean }): void => {
  process.stdout.write(`${options.json ? JSON.stringify({ script: SCRIPTS[shell] }) : SCRIPTS[shell]}\n`)
}

/** Loads Effect and the log only where a worker or an agent can stand. */
export const printCandidates = async (program: Command, words: ReadonlyArray<string>): Promise<void> => {
  const { candidates, workers, agents } = complete(program, words)
  const source = workers || agents ? await import("../completion/workerNames.ts") : undefined
  const names = (await (agents ? source?.agentNames() : source?.workerNames(words[0] === "resume"))) ?? []
  const lines = [...candidates, ...names]
    .filter(({ word }) => word.startsWith(words.at(-1) ?? ""))
    .map(({ word, description }) => `${oneLine(word)}\t${oneLine(description)}\n`)
  process.stdout.write(lines.join(""))
}

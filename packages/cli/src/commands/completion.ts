import type { Command } from "commander"
import { complete } from "../completion/candidates.ts"
import { SCRIPTS, type Shell } from "../completion/scripts.ts"
import { oneLine } from "../output/text.ts"

export const printScript = (shell: Shell, options: { readonly json?: boolean }): void => {
  process.stdout.write(`${options.json ? JSON.stringify({ script: SCRIPTS[shell] }) : SCRIPTS[shell]}\n`)
}

/** Loads Effect and the log only where a name can stand. */
export const printCandidates = async (program: Command, words: ReadonlyArray<string>): Promise<void> => {
  const { candidates, names: kind } = complete(program, words)
  const names = kind ? await (await import("../completion/names.ts")).namesOf(kind, words[0] === "resume") : []
  const lines = [...candidates, ...names]
    .filter(({ word }) => word.startsWith(words.at(-1) ?? ""))
    .map(({ word, description }) => `${oneLine(word)}\t${oneLine(description)}\n`)
  process.stdout.write(lines.join(""))
}

import { newRecord } from "@muster/core"
import { describe, expect, it } from "vitest"
import { folderOf } from "./support/sandbox.ts"
import { sharedSandbox } from "./support/suite.ts"

const box = await sharedSandbox()
const ts = new Date().toISOString()
const started = ["ada", "ann $(touch ran)", "bo"].map((name, at) => {
  const data = newRecord({ session_id: `0000000${at}`, name, created_at: ts, project_path: box.project })
  return `${JSON.stringify({ seq: at + 1, ts, type: "worker_started", worker_id: data.session_id, data })}\n`
})
box.write(`${box.musterHome}/events.jsonl`, started.join(""))

/** Each prints what the shell would offer for the words in its arguments. */
const PROBES = {
  bash: `eval "$(muster completion bash)"; COMP_WORDS=(muster "$@"); COMP_CWORD=$#; _muster
    eval "printf '%s\\n' \${COMPREPLY[*]}"`,
  zsh: `compdef() { :; }; _describe() { print -rl -- \${found%%:*}; }; eval "$(muster completion zsh)"
    words=(muster "$@"); CURRENT=$#words; _muster`,
  fish: `muster completion fish | source; complete -C "muster $argv" | cut -f1`,
}

for (const [shell, probe] of Object.entries(PROBES)) {
  const folder = folderOf(shell)
  describe.skipIf(folder === undefined)(`completion in ${shell}`, () => {
    const offered = async (...words: Array<string>) => {
      const { stdout } = await box.run(`${folder}/${shell}`, "-c", probe, shell === "fish" ? "--" : shell, ...words)
      return stdout.trimEnd().split("\n")
    }

    it("offers commands, options and choices", async () => {
      expect(await offered("compl")).toEqual(["completion"])
      expect(await offered("completion", "--j")).toEqual(["--json"])
      expect((await offered("completion", "")).sort()).toEqual(["bash", "fish", "zsh"])
    })

    it("offers workers' names, as text", async () => {
      expect(await offered("send", "a")).toEqual(["ada", "ann $(touch ran)"])
    })
  })
}

import { Effect } from "effect"
import type { AgentTerminal, LaunchArguments } from "../abilities.ts"
import { pickOptions } from "../options.ts"
import { readKeymap, withSpareKeys } from "./keymap.ts"

const TERMINAL = [
  // Under the shared daemon, turns outlive their pane and get another session's environment.
  "--no-daemon",
  // The title is the only place where Codex 0.177 says that it waits for approval.
  ...["-c", 'tui.terminal_title=["activity","status","session-id"]'],
]

export const lastingOptions: AgentTerminal["lastingOptions"] = pickOptions({
  none: /^--(dangerously-bypass-[a-z-]+|yolo|approve-for-me|strict-config|oss|search|no-alt-screen)$/,
  one: /^(-[cmpsa]|--(config|enable|disable|model|local-provider|profile|sandbox|ask-for-approval|add-dir))$/,
})

export const launchArguments: LaunchArguments = (spec) => {
  const resume = spec.resumes && spec.sessionId !== null ? ["resume", spec.sessionId] : []
  const options = [
    ...(spec.model === undefined ? [] : ["--model", spec.model]),
    ...(spec.skipPermissions ? ["--dangerously-bypass-approvals-and-sandbox"] : []),
    ...spec.args,
  ]
  if (spec.mode === "headless") return ["exec", "--json", "--skip-git-repo-check", ...options, ...resume, "-"]
  // Naming the directory spares the question of where to resume.
  const directory = resume.length > 0 && !spec.args.some((arg) => /^(-C|--cd)/.test(arg)) ? ["--cd", spec.cwd] : []
  const end = options.includes("--") ? options.indexOf("--") : options.length
  // The keys come last, as they add to any that the options bind.
  return Effect.map(readKeymap(spec.home, spec.cwd, spec.args), (keymap) => [
    ...[...resume, ...TERMINAL, ...directory],
    ...options.toSpliced(end, 0, ...withSpareKeys(keymap)),
  ])
}

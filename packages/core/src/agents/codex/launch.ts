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

/** `codex app-server` takes settings, but not the options that stand for them. */
const SETTINGS: ReadonlyArray<readonly [RegExp, string]> = [
  [/^(?:-m|--model)(?:$|=?(.+))/s, "model"],
  [/^(?:-s|--sandbox)(?:$|=?(.+))/s, "sandbox_mode"],
  [/^(?:-a|--ask-for-approval)(?:$|=?(.+))/s, "approval_policy"],
]
const BYPASS = ["--sandbox", "danger-full-access", "--ask-for-approval", "never"]

export const serverArguments: LaunchArguments = ({ model, skipPermissions, args }) => {
  const words = [
    ...(model === undefined ? [] : ["--model", model]),
    ...(skipPermissions ? BYPASS : []),
    ...args,
  ].flatMap((word) => (/^--(yolo|dangerously-bypass-approvals-and-sandbox)$/.test(word) ? BYPASS : [word]))
  const translated = ["app-server"]
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [option, key] = SETTINGS.find(([pattern]) => pattern.test(word)) ?? []
    if (option === undefined) translated.push(word)
    else translated.push("-c", `${key}=${JSON.stringify(option.exec(word)?.[1] ?? words.shift() ?? "")}`)
  }
  return translated
}
